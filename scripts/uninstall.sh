#!/bin/sh
# Removes what install.sh put under a prefix. Usage: uninstall.sh PREFIX
set -eu
prefix=$1

rm -f "$prefix/share/zsh/site-functions/_git-ddx" "$prefix/share/fish/vendor_conf.d/git-ddx.fish" "$prefix"/share/man/man1/git-ddx-*.1
for file in bin/git-ddx share/man/man1/git-ddx.1 share/bash-completion/completions/git-ddx share/fish/vendor_completions.d/git-ddx.fish; do
	name=${file##*/}
	alias=$prefix/${file%/*}/${name#git-}
	[ "$(readlink "$alias")" != "$name" ] || rm "$alias"
	rm -f "$prefix/$file"
done
