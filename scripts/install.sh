#!/bin/sh
# Installs a git-ddx binary, its alias, manual pages and completions under a prefix.
# Usage: install.sh BINARY PREFIX. The pages and completions come from bin/git-ddx, which runs here.
set -eu
top=$(dirname "$0")/..
binary=$1 prefix=$2
umask 022
share=$prefix/share
bash=$share/bash-completion/completions fish=$share/fish/vendor_completions.d zsh=$share/zsh/${ZSH_FOLDER:-site-functions}

mkdir -p "$prefix/bin" "$share/man/man1" "$bash" "$fish" "$share/fish/vendor_conf.d" "$zsh"
install -m 755 "$binary" "$prefix/bin/git-ddx"
rm -f "$share"/man/man1/git-ddx-*.1
"$top/bin/git-ddx" manual "$share/man/man1"
"$top/bin/git-ddx" completion bash >"$bash/git-ddx"
"$top/bin/git-ddx" completion fish >"$fish/git-ddx.fish"
tail -n 1 "$fish/git-ddx.fish" >"$share/fish/vendor_conf.d/git-ddx.fish"
"$top/bin/git-ddx" completion zsh >"$zsh/_git-ddx"

if [ -e "$prefix/bin/ddx" ] && [ "$(readlink "$prefix/bin/ddx")" != git-ddx ]; then
	echo "warning: $prefix/bin/ddx is another program, so it stays; use 'git ddx'" >&2
else
	ln -sf git-ddx "$prefix/bin/ddx"
	ln -sf git-ddx.1 "$share/man/man1/ddx.1"
	ln -sf git-ddx "$bash/ddx"
	ln -sf git-ddx.fish "$fish/ddx.fish"
fi
