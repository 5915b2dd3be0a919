#!/bin/sh
# Prepares a checkout for building. On Debian 12 it installs libgit2 1.5.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh

has go || die "git-ddx needs Go $(sed -n 's/^go //p' go.mod) or later: https://go.dev/dl/"
if ! has_libgit2 && on_debian_12; then
	apt_install libgit2-dev pkg-config gcc libc6-dev || true
fi
mkdir -p build
if ! has_libgit2; then
	[ "${CI:-}" != true ] || missing "libgit2 1.5"
	echo "libgit2 1.5 is not installed here, so this is the git-only variant, which has the same features." >&2
fi
