version: "2"

run:
  timeout: 20m
  tests: true

linters:
  default: standard
  enable: [depguard, errorlint, exhaustive, forbidigo, gochecksumtype, misspell, revive, unconvert, unparam]
  exclusions:
    rules:
      # A bead's life is pure, and leaves out no case. Elsewhere a switch may pick out the few values that matter.
      - {linters: [forbidigo], path-except: ^refs/life/}
      - {linters: [exhaustive], path-except: '^(refs/life/|refs/result.go|refs/queue/state.go|exec/report/need.go|exec/simulation/)'}
  settings:
    gochecksumtype:
      default-signifies-exhaustive: false
    forbidigo:
      forbid:
        - {pattern: '^time\.(Now|Since|Until|Sleep|After|Local)$', msg: the time is an argument}
        - {pattern: '^gitstore\.(Repo|Open)$', msg: the facts are arguments}
    misspell:
      mode: restricted
    # Imports point downwards: cmd, hooks, exec, personas and refs, gitstore.
    depguard:
      rules:
        git2go:
          files: ["$all", "!**/gitstore/*.go"]
          deny:
            - {pkg: github.com/libgit2/git2go, desc: only gitstore calls libgit2}
        life:
          files: ["${base-path}/refs/life/*.go", "!$test"]
          allow: [cmp$, errors$, fmt$, maps$, reflect$, slices$, strings$, time$, github.com/git-ddx/git-ddx/gitstore]
        app:
          files: ["${base-path}/cmd/git-ddx/internal/app/**"]
          list-mode: lax
          allow: [github.com/git-ddx/git-ddx/cmd/git-ddx/internal/planner]
          deny:
            - {pkg: github.com/spf13, desc: use cases parse no flags}
            - {pkg: golang.org/x/term, desc: use cases print nothing}
            - {pkg: github.com/git-ddx/git-ddx/cmd, desc: use cases know no front end}
        gitstore:
          files: ["${base-path}/gitstore/**"]
          deny:
            - {pkg: github.com/git-ddx/git-ddx/refs, desc: imports point downwards}
            - {pkg: github.com/git-ddx/git-ddx/personas, desc: imports point downwards}
            - {pkg: github.com/git-ddx/git-ddx/exec, desc: imports point downwards}
            - {pkg: github.com/git-ddx/git-ddx/hooks, desc: imports point downwards}
        refs:
          files: ["${base-path}/refs/**"]
          deny:
            - {pkg: github.com/git-ddx/git-ddx/personas, desc: imports point downwards}
            - {pkg: github.com/git-ddx/git-ddx/exec, desc: imports point downwards}
            - {pkg: github.com/git-ddx/git-ddx/hooks, desc: imports point downwards}
        personas:
          files: ["${base-path}/personas/**"]
          deny:
            - {pkg: github.com/git-ddx/git-ddx/exec, desc: imports point downwards}
            - {pkg: github.com/git-ddx/git-ddx/hooks, desc: imports point downwards}
        exec:
          files: ["${base-path}/exec/**"]
          deny:
            - {pkg: github.com/git-ddx/git-ddx/hooks, desc: imports point downwards}

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/git-ddx/git-ddx]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
