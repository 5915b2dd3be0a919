#!/bin/sh
# The scripted agent of 'make demo'. It is not a model: every answer is written out below. Its cheap
# tier makes one mistake, so that the demo shows a rejection and an escalation.
cat >/dev/null
sleep 0.5

if [ "$DDX_ROLE" = architect ]; then
	cat <<'PLAN'
# A better greeter
ID: greet-better
The first two beads both edit `greet`, so they run in turn.

## Greet by name
ID: greet-name
Source: SPEC.md#Names
Verify: `test "$(sh greet Ann)" = 'Hello, Ann'`
Acceptance: "sh greet Ann" prints "Hello, Ann"; with no name it still greets the world

## Add a --version flag
ID: greet-version
Source: SPEC.md#Version
Depends on: Greet by name
Verify: `test "$(sh greet --version)" = 1.0`
Acceptance: "sh greet --version" prints 1.0

## Write a README
ID: greet-readme
Source: SPEC.md#Documentation
Depends on: Add a --version flag
Verify: `grep -q -e --version README.md`
Acceptance: README.md shows both uses
PLAN
	exit
fi

if [ "$DDX_ROLE" = code-reviewer ]; then
	if [ "$(sh greet)" = 'Hello, world' ]; then
		echo '{"verdict":"APPROVE","summary":"The criteria are met.","findings":[]}'
	else
		echo '{"verdict":"REQUEST_CHANGES","summary":"The default is gone.","findings":[{"severity":"high","summary":"With no name it no longer greets the world.","location":"greet:2"}]}'
	fi
	exit
fi

case $DDX_BEAD_ID-$DDX_POWER in
greet-name-3)
	printf '#!/bin/sh\necho "Hello, $1"\n' >greet
	echo 'Greet whoever is named.'
	;;
greet-name-*)
	printf '#!/bin/sh\necho "Hello, ${1:-world}"\n' >greet
	echo 'Greet whoever is named, and the world if nobody is.'
	;;
greet-version-*)
	printf '#!/bin/sh\n[ "${1:-}" = --version ] && echo 1.0 && exit\necho "Hello, ${1:-world}"\n' >greet
	echo 'Print the version for --version.'
	;;
greet-readme-*)
	printf '# greet\n\n    sh greet Ann\n    sh greet --version\n' >README.md
	echo 'Show both uses.'
	;;
esac
