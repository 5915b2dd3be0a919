#!/bin/sh
# Runs the pinned agent CLIs and the built-in agent against a scripted model server, with no network
# but loopback and none of the caller's environment. Arguments go to the test, as in -test.run=/codex.
# With SANDBOX=landlock, the tests in the sandbox use Landlock.
set -eu
cd "$(dirname "$0")/.."
. scripts/lib.sh

on_debian_12 && ! has ip && apt_install iproute2
on_debian_12 && ! has bwrap && apt_install bubblewrap
has bwrap || die "the tests in the sandbox need bubblewrap"
has npm || die "the agent CLIs need Node.js 20 or later, and npm"
{ has unshare && has ip; } || die "cutting the agents off from the network needs Linux, with unshare and ip"

dir=$PWD/build/agents
if ! cmp -s scripts/agents/package.json "$dir/installed.json"; then
	echo "Installing the agent CLIs of scripts/agents/package.json into build/agents." >&2
	mkdir -p "$dir"
	cp scripts/agents/package.json "$dir/"
	(cd "$dir" && npm install --no-audit --no-fund --no-package-lock --loglevel=error)
	cp scripts/agents/package.json "$dir/installed.json"
fi

tags=$(variants | head -n 1)
go build -trimpath -tags "$tags" -o "$dir/git-ddx" ./cmd/git-ddx
go test -trimpath -tags agents -c -o "$dir/e2e.test" ./exec/internal/harness/e2e

user=
[ "$(id -u)" = 0 ] || user=--map-root-user

# sealed COMMAND... runs it as root, with loopback only.
sealed() {
	unshare $user --net sh -c 'ip link set lo up && exec env -i "$@"' sh \
		PATH="$PATH" DDX_TEST_SANDBOX="${SANDBOX-}" DDX_TEST_BINARY="$dir/git-ddx" DDX_TEST_AGENTS="$dir/node_modules/.bin" "$@"
}

# Most of these tests' time is spent waiting, so more run at once than there may be cores.
sealed "$dir/e2e.test" -test.parallel=4 -test.timeout=20m "$@"
[ $# = 0 ] || exit 0
echo "Testing the sandbox again as an ordinary user."
sealed unshare --map-user=1000 --map-group=1000 "$dir/e2e.test" -test.parallel=4 -test.timeout=20m -test.run=InTheSandboxAnAgent
echo "Testing the sandbox again with Landlock."
SANDBOX=landlock
sealed "$dir/e2e.test" -test.parallel=4 -test.timeout=20m -test.run=InTheSandbox
