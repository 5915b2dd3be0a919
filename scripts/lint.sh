#!/bin/sh
# Type-checks and lints all of the code, tests included, in each build variant.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh
trim_paths

go_tool github.com/golangci/golangci-lint/v2/cmd/golangci-lint v2.15.0
for tags in $(variants); do
	echo "Linting the $tags variant."
	go vet -tags "$tags,agents,fleet" ./...
	build/tools/golangci-lint run --build-tags "$tags,agents,fleet" ./...
done
go mod tidy -diff
go run ./cmd/git-ddx manual | diff -u docs/commands.md - || die "docs/commands.md is out of date; run 'make docs'"
