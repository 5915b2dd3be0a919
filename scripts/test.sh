#!/bin/sh
# Runs the tests in each build variant. Tests that need a program this machine lacks are skipped.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh

if on_debian_12 && ! { has git-lfs && has ssh-keygen && has zsh && has fish && [ -f /usr/share/bash-completion/bash_completion ]; }; then
	apt_install git-lfs openssh-client zsh fish bash-completion || true
fi
for tags in $(variants); do
	echo "Testing the $tags variant."
	go test -timeout 30m -tags "$tags" ./...
done
