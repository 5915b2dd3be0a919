#!/bin/sh
# Runs the tests in each build variant. Tests that need a program this machine lacks are skipped.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh

if on_debian_12 && ! { has git-lfs && has ssh-keygen && has zsh && has fish && [ -f /usr/share/bash-completion/bash_completion ]; }; then
	apt_install git-lfs openssh-client zsh fish bash-completion || true
fi
if has npm && [ ! -d build/husky/node_modules/husky ]; then
	npm install --silent --no-save --no-package-lock --ignore-scripts --prefix build/husky husky@9.1.7 || true
fi
for tags in $(variants); do
	echo "Testing the $tags variant."
	go test -count=1 -trimpath -timeout 30m -tags "$tags" ./...
done

# Debian's git is too old for reftable and relative worktrees, so the newest is tested as well.
if [ ! -x build/git-new/bin/git ] && has micromamba; then
	echo "Installing a recent git from conda-forge into build/git-new." >&2
	micromamba create --quiet --yes --prefix "$PWD/build/git-new" --channel conda-forge git >/dev/null || true
fi
if [ -x build/git-new/bin/git ]; then
	echo "Testing with $(build/git-new/bin/git --version)."
	DDX_TEST_GIT=$PWD/build/git-new/bin/git go test -count=1 -trimpath -timeout 30m -tags "$(variants | head -n 1)" ./gitstore ./cmd/git-ddx \
		-run 'Store|Move|Scripts/(repository|hooks|team|work)_'
fi
