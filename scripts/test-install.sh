#!/bin/sh
# Installs git-ddx by each route into a scratch folder, and runs the main job with that copy alone.
# The route from source uses a clone, and so tests the last commit.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh
top=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir "$scratch/tools"
for tool in git sh cat grep ls; do ln -s "$(command -v $tool)" "$scratch/tools"; done
ln -s "$top/cmd/git-ddx/testdata/scripted-agent" "$scratch/tools"

# main_job ROUTE PREFIX BACKEND
main_job() {
	work=$scratch/$1-job
	mkdir -p "$work/home" "$work/app"
	cp cmd/git-ddx/testdata/config.yaml "$work"
	env -i HOME="$work/home" PATH="$2/bin:$scratch/tools" WORK="$work" BACKEND="$3" GIT_CONFIG_NOSYSTEM=1 sh -ex >"$work/log" 2>&1 <<-'END' ||
		cd "$WORK/app"
		git init -q
		git config user.name Ann
		git config user.email ann@example.com
		git commit -q --allow-empty -m Start
		ddx version | grep "$BACKEND"
		git ddx init
		cat ../config.yaml >.ddx/config.yaml
		id=$(git ddx bead create "Add a file" --acceptance "The file exists")
		git ddx doctor
		git ddx work --local </dev/null
		git log -1 --format=%B | grep -x "Closes: $id"
		git cat-file -e "HEAD:$id.txt"
		test -z "$(ls -A "$HOME")"
	END
		{ cat "$work/log" && die "the main job failed from the $1"; }
	for file in bash-completion/completions/ddx fish/vendor_completions.d/ddx.fish; do
		[ -s "$2/share/$file" ] || die "the $1 has no $file"
	done
	# Some container images replace man with a notice.
	if man --version 2>/dev/null | grep -q '^man '; then
		for words in 'help ddx' 'ddx --help'; do
			env -i HOME="$work/home" PATH="$2/bin:/usr/bin:/bin" git $words | grep -q 'git-ddx-work(1)' || die "'git $words' shows no manual from the $1"
		done
	fi
	echo "ok: the $1"
}

make -s dist PLATFORMS="$(go env GOOS)/$(go env GOARCH)" >/dev/null
mkdir "$scratch/archive"
tar -xzf dist/*.tar.gz -C "$scratch/archive" --strip-components=1
main_job archive "$scratch/archive" 'git plumbing only'

if has dpkg-deb && [ -e build/git2go ]; then
	dpkg-deb --extract dist/*.deb "$scratch/deb"
	main_job package "$scratch/deb/usr" libgit2
fi

git clone -q "file://$top" "$scratch/source"
make -s -C "$scratch/source" install PREFIX="$scratch/my prefix" >/dev/null
rm -rf "$scratch/source"
main_job clone "$scratch/my prefix" git-ddx
make -s uninstall PREFIX="$scratch/my prefix"
left=$(find "$scratch/my prefix" ! -type d)
[ -z "$left" ] || die "make uninstall left $left"
echo "ok: make uninstall"
