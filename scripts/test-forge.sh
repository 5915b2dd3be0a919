#!/bin/sh
# Runs the contract test, and one story from an issue to a revert, against a real Gitea on loopback.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh
trim_paths

DDX_TEST_GITEA=$PWD/build/gitea/bin/gitea
export DDX_TEST_GITEA
if [ ! -x "$DDX_TEST_GITEA" ] && has micromamba; then
	echo "Installing Gitea from conda-forge into build/gitea." >&2
	micromamba create --quiet --yes --prefix "$PWD/build/gitea" --channel conda-forge --no-deps gitea=1.25.5 >/dev/null
fi
if [ ! -x "$DDX_TEST_GITEA" ]; then
	missing "Gitea, which micromamba installs,"
	exit
fi
go test -count=1 -timeout 20m -tags "$(variants | head -n 1)" ./exec/internal/forge ./cmd/git-ddx -run '^Test(Contract|ForgeStory)$/gitea'
