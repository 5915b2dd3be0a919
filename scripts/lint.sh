#!/bin/sh
# Type-checks and lints all of the code, tests included, in each build variant.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh
version=2.15.0

if ! build/tools/golangci-lint version 2>/dev/null | grep -q "version v\{0,1\}$version "; then
	echo "Installing golangci-lint $version into build/tools." >&2
	GOBIN=$PWD/build/tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version
fi
for tags in $(variants); do
	echo "Linting the $tags variant."
	go vet -tags "$tags,agents" ./...
	build/tools/golangci-lint run --build-tags "$tags,agents" ./...
done
[ ! -e build/git2go/go.mod ] || go mod tidy -diff
go run -trimpath ./cmd/git-ddx manual | diff -u docs/commands.md - || die "docs/commands.md is out of date; run 'make docs'"
