#!/bin/sh
# Has a released git-ddx leave a bead in each state that it knows, and prints that repository as a
# fast-import stream, for cmd/git-ddx/testdata/releases.   Usage: release-fixture.sh PROGRAM
set -eu
S=$(mktemp -d)
trap 'rm -rf "$S"' EXIT
mkdir "$S/bin"
ln -s "$1" "$S/bin/git-ddx"
export S HOME="$S" XDG_CACHE_HOME="$S/cache" XDG_RUNTIME_DIR="$S" PATH="$S/bin:/usr/bin:/bin"
exec 3>&1 >&2
git config --global user.name Ann
git config --global user.email ann@example.com

cat >"$S/bin/scripted-agent" <<'AGENT'
#!/bin/sh
cat >/dev/null
echo '{"cost_usd":0.25}' >"$DDX_USAGE_FILE"
if [ "$DDX_ROLE" = code-reviewer ]; then
	case $DDX_BEAD_ID in
	parked | budget) echo '{"verdict":"REQUEST_CHANGES","summary":"No.","findings":[{"severity":"high","summary":"Still wrong"}]}' ;;
	unreviewed) echo 'No verdict.' ;;
	*) echo '{"verdict":"APPROVE","summary":"Fine.","findings":[]}' ;;
	esac
	exit
fi
[ "$DDX_BEAD_ID" = cooling ] || echo "$DDX_ATTEMPT_ID" >"$DDX_BEAD_ID.txt"
case $DDX_BEAD_ID in
asked) git ddx ask 'Which one?' ;;
split) git ddx bead create Part --id part --parent split ;;
held | stopped) touch "$S/running"; sleep 60 ;;
declined) unset GIT_DIR GIT_WORK_TREE; cd "$S/app"; date +%N >declined.txt; git add declined.txt; git commit -qm 'Get in the way' ;;
esac
AGENT
chmod +x "$S/bin/scripted-agent"

# settings LINE... replaces the config.
settings() {
	printf '%s\n' 'tiers: [{power: 3, harness: scripted}, {power: 9, harness: scripted}]' \
		'harnesses: {scripted: {command: scripted-agent}}' 'lease: 876000h' 'cooldown: 876000h' 'max_attempts: 2' "$@" >.ddx/config.yaml
}
# try BEAD [TIMES] writes a bead down and attempts it.
try() {
	git ddx bead create "The bead that is $1" --id "$1" --acceptance 'It is done'
	for _ in $(seq "${2:-1}"); do git ddx try "$1" || true; done
}
# start BEAD leaves a worker running.
start() {
	rm -f "$S/running"
	git ddx bead create "The bead that is $1" --id "$1"
	git-ddx try "$1" &
	until [ -e "$S/running" ]; do sleep 0.1; done
}

git init -qb main "$S/app"
cd "$S/app"
git commit -q --allow-empty -m Start
git ddx init
settings
try archived
git ddx gc
try landed
try parked 2
try cooling
try unreviewed
try declined 3
echo mine >approved.txt
try approved
rm approved.txt
settings 'review: human'
try human
settings 'land: branch'
try request
if git ddx help | grep -q answer; then
	try revising
	git ddx review reject revising --reason 'Once more'
	settings
	try asked
	try split
	start stopped
	git ddx stop stopped --reason 'Not so'
	settings 'budget: {per_bead: 0.3}'
	try budget
	settings 'checks: ["false"]' 'preflight: false'
	try mending
fi
settings
git ddx bead create 'The bead that is by hand' --id by-hand
git ddx bead claim by-hand
start held
kill -9 $!
git fast-export --all >&3
