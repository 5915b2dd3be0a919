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

# missing reports a tool that could not be installed. In CI that is a failure; elsewhere its tests are skipped.
missing() {
	[ "${CI:-}" != true ] || die "$1 is missing, and CI skips no test"
	echo "$1 is missing, so what needs it is skipped." >&2
}

# has_libgit2 succeeds if git2go can be built here. It compiles against libgit2 1.5 and no other version.
has_libgit2() { has cc && pkg-config --atleast-version=1.5 --max-version=1.5.99 libgit2 2>/dev/null; }

# variants prints the build tags of each variant that can be built here, the default first; "git" is a tag that nothing uses.
variants() {
	! has_libgit2 || echo libgit2
	echo git
}

# trim_paths gives -trimpath to every go command, those that tests and tools start included.
# Without it they would compile all dependencies a second time.
trim_paths() {
	GOFLAGS="$(go env GOFLAGS) -trimpath"
	export GOFLAGS
}

# go_tool PACKAGE VERSION installs a program in build/tools, unless it is there in that version.
go_tool() {
	go version -m "build/tools/${1##*/}" 2>/dev/null | grep -q "^.mod.*[[:space:]]$2[[:space:]]" && return
	echo "Installing ${1##*/} $2 into build/tools." >&2
	GOBIN=$PWD/build/tools go install "$1@$2"
}

# install_test_tools installs the programs that script tests use besides git.
install_test_tools() {
	if ! has_test_tools && on_debian_12; then
		apt_install bubblewrap git-crypt git-lfs openssh-client procps lsof zsh fish bash-completion || true
	fi
	has_test_tools || missing "one of bubblewrap, git-crypt, git-lfs, ssh-keygen, ps, lsof, zsh, fish and bash-completion"
	if has npm && [ ! -d build/husky/node_modules/husky ]; then
		npm install --silent --no-save --no-package-lock --ignore-scripts --prefix build/husky husky@9.1.7 || true
	fi
	[ -d build/husky/node_modules/husky ] || missing husky
}

has_test_tools() { has bwrap && has git-crypt && has git-lfs && has ssh-keygen && has ps && has lsof && has zsh && has fish && [ -f /usr/share/bash-completion/bash_completion ]; }

# script_jobs prints how many tests to run at once. Script tests spend much of their time waiting, so it is more than the cores.
script_jobs() { echo $((3 * $(getconf _NPROCESSORS_ONLN))); }
