#!/bin/sh
# Installs git-ddx by each route into a scratch folder, and runs the main job with that copy alone.
# The routes from source use a clone, and so test the last commit.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh
top=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if ! has man && on_debian_12; then apt_install man-db || true; fi
mkdir "$scratch/tools"
for tool in git sh cat grep find; do ln -s "$(command -v $tool)" "$scratch/tools"; done
ln -s "$top/cmd/git-ddx/testdata/scripted-agent" "$scratch/tools"

# main_job ROUTE PREFIX VERSION_PATTERN
main_job() {
	work=$scratch/$1-job
	mkdir -p "$work/home" "$work/app"
	cp cmd/git-ddx/testdata/config.yaml "$work"
	env -i HOME="$work/home" PATH="$2/bin:$scratch/tools" WORK="$work" PATTERN="$3" GIT_CONFIG_NOSYSTEM=1 sh -ex >"$work/log" 2>&1 <<-'END' ||
		cd "$WORK/app"
		git init -q
		git config user.name Ann
		git config user.email ann@example.com
		git commit -q --allow-empty -m Start
		git-ddx version | grep "$PATTERN"
		git ddx init
		cat ../config.yaml >.ddx/config.yaml
		id=$(git ddx bead create "Add a file" --acceptance "The file exists")
		git ddx doctor
		git ddx work --local </dev/null
		git log -1 --format=%B | grep -x "Closes: $id"
		git cat-file -e "HEAD:$id.txt"
		test -z "$(find "$HOME" -type f ! -path "$HOME/.cache/git-ddx/worktrees/*")"
	END
		{ cat "$work/log" && die "the main job failed from the $1"; }
	echo "ok: the main job from the $1"
}

# check_extras ROUTE PREFIX
check_extras() {
	[ -x "$2/bin/ddx" ] || die "the $1 has no alias"
	for file in bash-completion/completions/ddx fish/vendor_completions.d/ddx.fish; do
		[ -s "$2/share/$file" ] || die "the $1 has no $file"
	done
	# Some container images replace man with a notice.
	if man --version 2>/dev/null | grep -q '^man '; then
		for words in 'help ddx' 'ddx --help'; do
			env -i HOME="$scratch" PATH="$2/bin:/usr/bin:/bin" git $words | grep -q 'git-ddx-work(1)' || die "'git $words' shows no manual from the $1"
		done
	else
		missing man
	fi
}

make -s dist PLATFORMS="$(go env GOOS)/$(go env GOARCH)" >/dev/null
mkdir "$scratch/archive"
tar -xzf dist/*.tar.gz -C "$scratch/archive" --strip-components=1
main_job archive "$scratch/archive" 'git plumbing only'
check_extras archive "$scratch/archive"

if has dpkg-deb && has_libgit2; then
	dpkg-deb --extract dist/*.deb "$scratch/deb"
	main_job package "$scratch/deb/usr" libgit2
	check_extras package "$scratch/deb/usr"
else
	missing "dpkg-deb or libgit2 1.5"
fi

git clone -q "file://$top" "$scratch/source"

# Go fetches the module from the clone, and its dependencies from this machine's module cache, with no network.
module=$(go list -m)
cache=$(go env GOMODCACHE)
go mod download
git -C "$scratch/source" tag v0.99.0
GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$scratch/source.insteadOf" GIT_CONFIG_VALUE_0="https://$module" \
	GOPROXY="file://$cache/cache/download" GONOPROXY="$module" GOSUMDB=off GOMODCACHE="$scratch/modules" GOBIN="$scratch/go/bin" \
	go install -modcacherw -trimpath "$module/cmd/git-ddx@v0.99.0" 2>"$scratch/go.log" || { cat "$scratch/go.log" && die "go install failed"; }
main_job module "$scratch/go" '^git-ddx v0.99.0 (git plumbing only)$'

make -s -C "$scratch/source" install PREFIX="$scratch/my prefix" >/dev/null
rm -rf "$scratch/source"
main_job clone "$scratch/my prefix" git-ddx
check_extras clone "$scratch/my prefix"
make -s uninstall PREFIX="$scratch/my prefix"
left=$(find "$scratch/my prefix" ! -type d)
[ -z "$left" ] || die "make uninstall left $left"
echo "ok: make uninstall"
