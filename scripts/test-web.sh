#!/bin/sh
# Drives Chromium through the board of 'git ddx web'. Arguments go to node, as in --test-name-pattern=approv.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh

driver=1.64.1
if ! has chromium && on_debian_12; then
	apt_install chromium fonts-dejavu-core || true
fi
has_driver() { grep -qs "\"version\": \"$driver\"" build/web/node_modules/playwright-core/package.json; }
if has npm && ! has_driver; then
	npm install --silent --no-save --no-package-lock --ignore-scripts --prefix build/web "playwright-core@$driver" || true
fi
if ! has chromium || ! has_driver; then
	missing "Chromium, or Node.js 20 with npm,"
	exit 0
fi
CHROMIUM=$(command -v chromium) exec node --test-reporter=spec --test --test-concurrency=1 "$@" scripts/web/*.test.mjs
