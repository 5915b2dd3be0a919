#!/bin/sh
# Checks the files in scripts/fleet: the workflow, the Job, and the entry script as eight workers.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh
trim_paths

has_tools() { (cd build/fleet/bin && ls actionlint shellcheck etcd kube-apiserver kubectl) >/dev/null 2>&1; }

if ! has_tools && has micromamba; then
	echo "Installing actionlint, shellcheck, etcd and Kubernetes from conda-forge into build/fleet." >&2
	micromamba create --quiet --yes --prefix "$PWD/build/fleet" --channel conda-forge --no-deps \
		actionlint=1.7.12 shellcheck etcd kubernetes-server=1.34.3 kubernetes-client=1.34.3 >/dev/null || true
fi
skip=
if ! has_tools; then
	missing "one of actionlint, shellcheck, etcd and Kubernetes, which micromamba installs,"
	skip='Actionlint|Shellcheck|APIServer'
fi
go test -count=1 -timeout 15m -tags fleet -skip "$skip" ./scripts/fleet/test
