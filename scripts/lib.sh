# Shared by the scripts in this folder.

has() { command -v "$1" >/dev/null 2>&1; }

die() {
	echo "error: $*" >&2
	exit 1
}

on_debian_12() { [ -r /etc/os-release ] && (. /etc/os-release && [ "$ID-${VERSION_ID:-}" = debian-12 ]); }

# apt_install says what it is about to install, then installs it, through sudo if need be.
apt_install() {
	sudo=
	if [ "$(id -u)" != 0 ]; then
		has sudo || return 1
		sudo=sudo
	fi
	echo "Installing Debian packages${sudo:+ with sudo}: $*" >&2
	$sudo apt-get update -qq &&
		$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "$@" >/dev/null
}

# variants prints the build tags of each variant that can be built here; "git" is a tag that nothing uses.
variants() {
	[ ! -e build/git2go/go.mod ] || echo libgit2
	echo git
}
