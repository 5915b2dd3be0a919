#!/bin/sh
# Prepares a checkout for building. On Debian 12 it installs libgit2 1.5 and its Go binding, which
# compiles against no other version, and links the binding to where go.mod expects it.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh
binding=/usr/share/gocode/src/github.com/libgit2/git2go/v34

usable() { [ -f $binding/go.mod ] && has cc && pkg-config --atleast-version=1.5 --max-version=1.5.99 libgit2 2>/dev/null; }

has go || die "git-ddx needs Go $(sed -n 's/^go //p' go.mod) or later: https://go.dev/dl/"
if ! usable && on_debian_12; then
	apt_install libgit2-dev golang-github-libgit2-git2go-v34-dev pkg-config gcc libc6-dev || true
fi
mkdir -p build
rm -f build/git2go
if usable; then
	ln -s $binding build/git2go
else
	echo "libgit2 1.5 is not installed here, so this is the git-only variant, which has the same features." >&2
fi
