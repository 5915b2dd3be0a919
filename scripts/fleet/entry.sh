#!/bin/sh
# One worker of a fleet: clones the project, runs 'git ddx work' with this script's arguments, and
# leaves nothing on its own disk that another machine needs. See docs/fleet.md for the variables.
set -eu

if [ -z "${DDX_REPOSITORY:-}" ]; then
	echo "error: DDX_REPOSITORY is not set" >&2
	echo "hint: set it to the URL of the project's git repository" >&2
	exit 2
fi
export GIT_TERMINAL_PROMPT=0
scratch=$(mktemp -d "$HOME/ddx.XXXXXX")
clone=$scratch/project

# The settings below go into a file of this worker's own, which includes the machine's.
git config --file "$scratch/gitconfig" include.path "${GIT_CONFIG_GLOBAL:-$HOME/.gitconfig}"
export GIT_CONFIG_GLOBAL="$scratch/gitconfig"

clone_project() {
	git clone --quiet --depth=50 ${DDX_BRANCH:+"--branch=$DDX_BRANCH"} -- "$DDX_REPOSITORY" "$clone"
}

if [ -n "${DDX_GIT_TOKEN:-}" ]; then
	host=$(printf '%s\n' "$DDX_REPOSITORY" | cut -d/ -f1-3)
	# shellcheck disable=SC2016 # git's shell expands these, so the token is in no file and no command line
	git config --global "credential.$host.helper" '!f() { printf "username=%s\npassword=%s\n" "${DDX_GIT_USER:-x-access-token}" "$DDX_GIT_TOKEN"; }; f'
	export GH_TOKEN="${GH_TOKEN:-$DDX_GIT_TOKEN}" GITLAB_TOKEN="${GITLAB_TOKEN:-$DDX_GIT_TOKEN}" GITEA_TOKEN="${GITEA_TOKEN:-$DDX_GIT_TOKEN}"
fi
git config user.name >/dev/null || git config --global user.name "git-ddx worker"
git config user.email >/dev/null || git config --global user.email "git-ddx@fleet.invalid"

# Many workers start at once, and the host may turn some away.
clone_project || { sleep 5 && clone_project; } || { sleep 30 && clone_project; }
cd "$clone"
[ -z "${DDX_REMOTE_PREFIX:-}" ] || git config ddx.remotePrefix "$DDX_REMOTE_PREFIX"
[ -z "${DDX_FORGE:-}" ] || git config ddx.forge "$DDX_FORGE"
[ -z "${DDX_FORGE_URL:-}" ] || git config ddx.forgeUrl "$DDX_FORGE_URL"

git-ddx work --local "$@" &
worker=$!
# Only the first signal is passed on, since a second would kill the worker before it has handed over.
trap 'trap "" INT TERM; kill -TERM $worker 2>/dev/null || true' INT TERM
while :; do
	status=0
	wait $worker || status=$?
	kill -0 $worker 2>/dev/null || break
done

# A worker that was told to stop has pushed its work and its evidence already.
[ "$status" = 2 ] || [ "$status" = 130 ] || git-ddx sync

# A bead that is left unfinished, or a limit that is reached, is no reason for the scheduler to run this again.
case $status in
3 | 4) exit 0 ;;
*) exit "$status" ;;
esac
