#!/bin/sh
# Plans a short spec and lands its beads, in a scratch repository. With the argument "scripted" the
# agent is demo-agent.sh, which calls no model; with "claude" it is Claude Code, on your account.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
. "$here/lib.sh"
harness=${1:-scripted}
PATH=$here/../bin:$PATH
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
cd "$dir"

say() { printf '\n== %s\n' "$*"; }
run() {
	printf '\n$ %s\n' "$*"
	"$@"
}

export GIT_PAGER=cat GIT_ADVICE=0
git init --quiet --initial-branch=main greeter
cd greeter
git config user.name Demo
git config user.email demo@example.com
git config commit.gpgSign false
printf '#!/bin/sh\necho "Hello, world"\n' >greet
git add greet
git commit --quiet --message 'Say hello'
git ddx init >/dev/null 2>&1

case $harness in
scripted)
	say "The agent in this demo is a shell script with fixed answers. No model is called, and nothing is spent."
	cp "$here/demo-agent.sh" .ddx/
	cat >.ddx/config.yaml <<-'YAML'
		tiers:
		  - {power: 3, harness: scripted, model: scripted-cheap}
		  - {power: 6, harness: scripted, model: scripted-middle}
		  - {power: 9, harness: scripted, model: scripted-strong}
		harnesses:
		  scripted: {command: sh .ddx/demo-agent.sh, billing: local}
	YAML
	;;
claude)
	say "This demo runs Claude Code on your account, and stops at \$3."
	cat >.ddx/config.yaml <<-'YAML'
		tiers:
		  - {power: 3, harness: claude, model: haiku}
		  - {power: 6, harness: claude, model: sonnet}
		  - {power: 9, harness: claude, model: opus}
	YAML
	;;
*) die "HARNESS must be scripted or claude, not '$harness'" ;;
esac
echo 'checks: ["sh greet"]' >>.ddx/config.yaml
echo 'worktrees: ../worktrees' >>.ddx/config.yaml # so that nothing stays in the cache folder
cat >SPEC.md <<'SPEC'
# A better greeter

## Names
`sh greet Ann` prints "Hello, Ann". With no name it still greets the world.

## Version
`sh greet --version` prints 1.0.

## Documentation
README.md shows both uses.
SPEC
git add --all
git commit --quiet --message 'Use git-ddx'

run cat SPEC.md
run git ddx plan --from SPEC.md --yes --max-cost 1
first=$(git ddx bead ready --execution | awk 'NR == 1 { print $1 }')
run git ddx work --local --max-cost 2
run git log --format='%h %s%n%w(0,9,9)%(trailers)'
run git for-each-ref --format='%(refname)' refs/ddx
run git ddx bead show "$first"
run sh greet Ann
