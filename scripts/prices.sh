#!/bin/sh
# Rewrites the built-in prices from the latest release of @pydantic/genai-prices (MIT). It needs Node.js and npm.
set -eu
cd "$(dirname "$0")/.."
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --loglevel=error @pydantic/genai-prices >&2

cat >"$dir/list.mjs" <<'END'
import fs from 'node:fs'
import {findProvider} from '@pydantic/genai-prices'

const {name, version} = JSON.parse(fs.readFileSync(new URL('node_modules/@pydantic/genai-prices/package.json', import.meta.url)))
const families = {anthropic: /^claude-(fable|mythos|haiku|opus|sonnet|3-[57])/, openai: /^(gpt-(4\.1|4o|[5-9])|o[3-9]|codex)/, google: /^gemini-[2-9]/}
const notForCode = /audio|image|realtime|tts|transcribe|search|live|:|\.ft|\d{4}-\d\d-\d\d/
const base = price => price?.base ?? price
const names = match => match.or?.flatMap(names) ?? [match.equals ?? match.starts_with ?? []].flat()
const today = new Date().toISOString().slice(0, 10)

console.log(`# ${today}, from ${name} ${version} (MIT), by scripts/prices.sh.`)
console.log('# Dollars for a million tokens: input, cache read, cache write, output (0: as input). Then the names of the model.')
for (const [providerId, family] of Object.entries(families)) {
	for (const model of findProvider({providerId}).models.filter(m => family.test(m.id) && !notForCode.test(m.id))) {
		const p = Array.isArray(model.prices) ? model.prices.findLast(p => (p.constraint?.start_date ?? '') <= today).prices : model.prices
		const prices = [p.input_mtok, p.cache_read_mtok, p.cache_write_mtok, p.output_mtok].map(price => base(price) ?? 0)
		const all = [model.id, ...names(model.match)].map(n => n.replaceAll('.', '-').replace(/-(latest|\d{8}|\d{4}-\d\d-\d\d)$/, ''))
		if (prices[0] > 0 && prices[3] > 0) console.log(...prices.map(String), ...new Set(all.filter(n => /^[\w-]+$/.test(n))))
	}
}
END
node "$dir/list.mjs" >"$dir/prices.txt"
mv "$dir/prices.txt" exec/internal/harness/prices.txt
