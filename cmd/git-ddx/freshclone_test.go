package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// leftover is something that an agent does, and a test that passes in its worktree afterwards. NAME stands
// for a name of its own.
type leftover struct {
	action, test string
	// sound is set if the test passes in a fresh clone too.
	sound bool
}

var leftovers = []leftover{
	{"echo x >src/NAME", "test -f src/NAME", true},
	{"echo x >NAME.local; git add -f NAME.local", "test -f NAME.local", true},
	{"echo true >NAME; chmod +x NAME", "./NAME", true},
	{"echo true >NAME; git add NAME; git update-index --chmod=+x NAME; git commit -qm x", "./NAME", true},
	{"echo x >NAME.in", "test -f made/NAME.in", true},
	{"echo x >poison.local; mkdir -p built poison; echo x >built/poison", "true", true},
	{"echo x >NAME.local", "test -f NAME.local", false},
	{"mkdir -p lib; echo x >lib/NAME", "test -f lib/NAME", false},
	{"mkdir -p src/NAME/empty", "test -d src/NAME/empty", false},
	{"mkdir -p built; echo x >built/NAME", "test -f built/NAME", false},
	{"echo x >made/NAME", "test -f made/NAME", false},
	{"echo NAME >>.git/info/exclude; mkdir NAME; echo '*' >NAME/.gitignore", "test -d NAME", false},
	{"git init -q src", "test -d src/.git", false},
	{`printf 'x\r\n' >NAME.txt`, `[ $(wc -c <NAME.txt) = 3 ]`, false},
	{`printf 'one\r\n' >src/kept.txt`, `[ $(wc -c <src/kept.txt) = 5 ]`, false},
	{"echo x >NAME; chmod 600 NAME", "ls -l NAME | grep -q ^-rw-------", false},
}

const freshCloneScript = `cd app
project
exec git config core.fileMode %t
setting 'setup: sh setup.sh' 'checks: ["sh check.sh"]' 'cache: [built/]' 'max_attempts: 1' 'review: none'
beads %d
exec sh -c 'git ddx work --jobs %d; true'
exec sh $WORK/verify.sh
exec sh -c 'echo $(ls needs)'
stdout '^%s$'
-- verify.sh --
set -e
for commit in $(git rev-list --grep=Closes: HEAD); do
	rm -rf "$WORK/fresh"
	git clone -q . "$WORK/fresh"
	(cd "$WORK/fresh" && git checkout -q $commit && sh setup.sh && sh check.sh)
done
-- implement.sh --
[ ! -e poison.local -a ! -e built/poison -a ! -e poison ] || exit 1
. "$WORK/$DDX_BEAD_ID.sh"
-- app/.gitignore --
*.local
lib/
built/
made/
-- app/.gitattributes --
*.txt text
-- app/src/kept.txt --
one
-- app/needs/0 --
[ ! -e poison.local -a ! -e built/poison -a ! -e poison ]
-- app/setup.sh --
mkdir made && cp setup.sh *.in made 2>/dev/null || test -f made/setup.sh
-- app/check.sh --
for need in needs/*; do sh $need || exit; done
mkdir -p built; echo x >built/by-check
`

// Whatever an agent leaves behind, what lands passes in a fresh clone, and no sound bead is kept from landing.
func TestWhatLandsPassesInAFreshClone(t *testing.T) {
	const seeds, beads = 6, 8
	var files []string
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		order, agents, landing := random.Perm(len(leftovers)), "", []string{"0"}
		for n := 1; n <= beads; n++ {
			id, needed := fmt.Sprint("app-", n), leftovers[order[n]]
			named := strings.NewReplacer("NAME", "of-"+id)
			besides := strings.ReplaceAll(leftovers[random.IntN(len(leftovers))].action, "NAME", "by-"+id)
			agents += fmt.Sprintf("-- %s.sh --\n%s\n%s\ncat >needs/%[1]s <<'END'\n%[4]s\nEND\n",
				id, besides, named.Replace(needed.action), named.Replace(needed.test))
			if needed.sound {
				landing = append(landing, id)
			}
		}
		script := fmt.Sprintf(freshCloneScript, seed%2 == 0, beads, 1+seed%3, strings.Join(landing, " ")) + agents
		files = append(files, filepath.Join(t.TempDir(), fmt.Sprintf("seed%d.txtar", seed)))
		require.NoError(t, os.WriteFile(files[seed], []byte(script), 0o666))
	}
	runFiles(t, noSandbox, files)
}
