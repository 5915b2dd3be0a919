#!/bin/sh
# Checks this working tree against the released commit: its exported API, its script tests (but for
# compat/exceptions.txt), and the stories in compat/script, in which both programs take part.
# Usage: test-compat.sh [api | build | PATTERN], where the pattern chooses scripts by name, and 'build' only builds the release.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh
release=ff6d162
only=${1:-}
top=$PWD
module=$(go list -m)
released=$top/build/compat/$release
scratch=$(mktemp -d)
out=$released.$$
trap 'rm -rf "$scratch" "$out"' EXIT
trim_paths

# build_release makes the released program, its API and its test runner.
build_release() {
	echo "Building $release into build/compat." >&2
	mkdir -p "$out"
	(
		cd "$scratch/source"
		# The release expects a link to git2go in its own build folder; the module has the same source.
		go mod edit -dropreplace github.com/libgit2/git2go/v34
		go mod download github.com/libgit2/git2go/v34
		go build -ldflags "-X main.version=$release" -o "$out/git-ddx-released" ./cmd/git-ddx
		"$top/build/tools/apidiff" -m -w "$out/api" "$module"
		# The runner takes the program that it is given, and does not build its own.
		sed 's|exec.Command("go", "build", .*|exec.Command("cp", os.Getenv("DDX_TEST_BINARY"), binary)|' cmd/git-ddx/script_test.go >"$scratch/runner.go"
		grep -q DDX_TEST_BINARY "$scratch/runner.go"
		mv "$scratch/runner.go" cmd/git-ddx/script_test.go
		go test -c -o "$out/runner" ./cmd/git-ddx
	)
	mv "$out" "$released"
}

# apidiff does not follow an alias into another package, so an exported type must stay defined where it was.
compare_api() {
	build/tools/apidiff -m -incompatible "$released/api" "$module" >"$scratch/changes" 2>"$scratch/log" || { cat "$scratch/log" && die "apidiff failed"; }
	[ ! -s "$scratch/changes" ] || { cat "$scratch/changes" && die "the API is not compatible with that of $release"; }
	echo "ok: the API is compatible with that of $release"
}

run_scripts() {
	install_test_tools
	stories=$scratch/source/cmd/git-ddx/testdata/script
	go run ./scripts/compat scripts/compat/exceptions.txt "$stories"
	cp scripts/compat/script/*.txtar "$stories"
	ls "$stories" | sed 's/\.txtar$//' | grep -qE "^(${only:-.*})\$" || die "no script is called '$only'"
	ln -s "$top/build" "$scratch/source/build"
	go build -tags "$(variants | head -n 1)" -o "$scratch/git-ddx" ./cmd/git-ddx
	cd "$scratch/source/cmd/git-ddx"
	PATH=$released:$PATH DDX_TEST_BINARY=$scratch/git-ddx "$released/runner" \
		-test.timeout 30m -test.parallel "$(script_jobs)" -test.run "${only:+Scripts/^($only)\$}"
}

git cat-file -e "$release^{commit}" 2>/dev/null || die "this clone lacks the released commit $release; run 'git fetch --unshallow'"
mkdir "$scratch/source"
git archive $release | tar -x -C "$scratch/source"
go_tool golang.org/x/exp/cmd/apidiff v0.0.0-20261121134650-e1094eeca1b5
[ -d "$released" ] || build_release
case $only in '' | api) compare_api ;; esac
case $only in api | build) ;; *) run_scripts ;; esac
