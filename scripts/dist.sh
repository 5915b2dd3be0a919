#!/bin/sh
# Builds the release files in dist/: a cgo-free archive for each platform and, where libgit2 and dpkg
# are installed, a Debian package on libgit2. Usage: dist.sh VERSION OS/ARCH...
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh
version=$1
shift
umask 022
stage=build/dist
rm -rf dist $stage
mkdir -p dist $stage

archive() {
	name=git-ddx-$version-${1%/*}-${1#*/}
	CGO_ENABLED=0 GOOS=${1%/*} GOARCH=${1#*/} go build -trimpath -ldflags "-s -w -X main.version=$version" -o $stage/git-ddx ./cmd/git-ddx
	scripts/install.sh $stage/git-ddx "$stage/$name"
	install -d "$stage/$name/share/doc/git-ddx"
	cp LICENSE "$stage/$name/share/doc/git-ddx"
	tar -C $stage --owner=0 --group=0 --numeric-owner -czf "dist/$name.tar.gz" "$name"
}

debian() {
	root=$stage/debian arch=$(dpkg --print-architecture)
	# A Debian version begins with a digit, and a build without a tag must sort before any release.
	case $version in
	v[0-9]* | [0-9]*.*) number=$(echo "${version#v}" | tr - +) ;;
	*) number=0~$(echo "$version" | tr - +) ;;
	esac
	ZSH_FOLDER=vendor-completions scripts/install.sh bin/git-ddx $root/usr
	rm $root/usr/share/man/man1/ddx.1
	gzip -9n $root/usr/share/man/man1/*
	ln -s git-ddx.1.gz $root/usr/share/man/man1/ddx.1.gz
	install -D -m 644 LICENSE $root/usr/share/doc/git-ddx/copyright
	mkdir $root/DEBIAN
	cat >$root/DEBIAN/control <<-END
		Package: git-ddx
		Version: $number
		Architecture: $arch
		Maintainer: ${MAINTAINER:-$(git log -1 --format='%an <%ae>')}
		Installed-Size: $(du -sk $root/usr | cut -f1)
		Depends: git (>= 1:2.38), libgit2-1.5, libc6 (>= 2.34)
		Recommends: bubblewrap
		Section: vcs
		Priority: optional
		Description: work through a repository's tasks with coding agents
		 Each task is claimed, implemented by an agent in a linked worktree, checked,
		 reviewed by a stronger model, and landed as one commit that closes it.
	END
	dpkg-deb --root-owner-group --build $root "dist/git-ddx_${number}_$arch.deb" >/dev/null
}

for platform; do archive "$platform"; done
if has dpkg-deb && bin/git-ddx version | grep -q 'libgit2 1\.5'; then
	debian
else
	echo "No Debian package: that needs dpkg and libgit2 1.5, as on Debian 12." >&2
fi
sum=sha256sum
has $sum || sum='shasum -a 256'
(cd dist && $sum git-ddx* >SHA256SUMS)
ls dist/*
