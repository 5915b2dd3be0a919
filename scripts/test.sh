#!/bin/sh
# Runs the tests in each of the named ways: default, git-only, new-git or race.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh
trim_paths
default=$(variants | head -n 1)

# The packages that start goroutines or are called from several, and the scripts that run attempts side by side.
race_packages=$(go list ./exec/... ./refs/... ./gitstore/... | grep -v -e /e2e -e /simulation -e /life -e /plan)
race_scripts='.*parallel.*|work_(conflict|hangs|interrupt|pool)|team_(drain|fence|race)|request_epic|server.*'
# The scripts that read or write objects and refs in ways of their own, which is all that the git-only variant changes.
store_scripts='(repository|refs|upgrade)_.*|formats|gc|log|bead_merge|hooks_closing|team_(claims|offline|race)|queue_parallel|work_(lands|changes|text)|request_pending'
# The scripts that rest on how git itself behaves.
git_scripts='(repository|hooks)_.*|isolation_(index|hooks)|team_(hosts|offline|race|remotes)|work_(lands|changes|git_settings|locked_index|users_files|worktree)'

# go_test TAGS ARGUMENT...
go_test() { go test -count=1 -timeout 30m -parallel "$(script_jobs)" -tags "$@"; }

# Debian's git is too old for reftable and relative worktrees, so the newest is tested as well.
test_new_git() {
	git=$PWD/build/git-new/bin/git
	if [ ! -x "$git" ] && has micromamba; then
		echo "Installing a recent git from conda-forge into build/git-new." >&2
		micromamba create --quiet --yes --prefix "$PWD/build/git-new" --channel conda-forge git >/dev/null || true
	fi
	if [ ! -x "$git" ]; then
		missing "a recent git, which micromamba installs,"
		return
	fi
	echo "Testing with $("$git" --version)."
	DDX_TEST_GIT=$git go_test "$default" ./gitstore ./cmd/git-ddx -run "Store|Move|^TestScripts\$/^($git_scripts)\$"
}

install_test_tools
for way; do
	case $way in
	default)
		echo "Testing the $default variant."
		go_test "$default" ./...
		;;
	git-only)
		echo "Testing the git variant."
		go_test git ./gitstore/... ./refs/...
		go_test git ./cmd/git-ddx -run "^TestScripts\$/^($store_scripts)\$"
		;;
	new-git) test_new_git ;;
	race)
		echo "Testing under the race detector."
		go_test "$default" -race $race_packages
		go_test "$default" -race ./cmd/git-ddx -run "Routes|Scripts/^($race_scripts)\$"
		;;
	*) die "there is no way to test called '$way'" ;;
	esac
done
