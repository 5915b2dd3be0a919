id_prefix: app
tiers:
  - {power: 3, harness: scripted, model: small}
  - {power: 6, harness: scripted, model: medium}
  - {power: 9, harness: scripted, model: large}
harnesses:
  scripted: {command: scripted-agent}
sandbox: {mode: off}
