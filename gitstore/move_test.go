package gitstore_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

// landing is a checkout of main, with a commit for main to move to. The branch 'early' has none of main's files.
type landing struct {
	*testing.T
	root      string
	old, next gitstore.OID
}

func newLanding(t *testing.T, change string) landing {
	l := landing{T: t, root: gittest.NewRepo(t)}
	l.sh(`git branch early; mkdir dir; for file in changed dropped other file dir/inner; do echo old >$file; done
		git add .; git commit -qm Old; git branch sibling
		git switch -qc next; ` + change + `; git add -Af; git commit -qm Next; git switch -q main`)
	l.old, l.next = gitstore.OID(l.git("rev-parse", "main")), gitstore.OID(l.git("rev-parse", "next"))
	return l
}

const (
	plainChange = "echo next >>changed; echo next >added; rm dropped"
	swaps       = "rm -r dir file; echo next >dir; mkdir file; echo next >file/inner"
)

func (l landing) git(args ...string) string { return gittest.Git(l, l.root, args...) }

func (l landing) sh(script string) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = l.root
	out, err := cmd.CombinedOutput()
	require.NoError(l, err, "%s", out)
}

// interpose has the user run a script, once, before or after our git command of that name.
func (l landing) interpose(when, command, script string) (ran func() bool) {
	shim, done := l.TempDir(), filepath.Join(l.TempDir(), "done")
	require.NoError(l, os.WriteFile(filepath.Join(shim, "git"), fmt.Appendf(nil, `#!/bin/sh
PATH='%s'
user() { [ $1 = %s ] && mkdir '%s' 2>/dev/null && { %s; } >/dev/null 2>&1; }
case " $* " in *' %s '*) ;; *) exec git "$@" ;; esac
user before; git "$@"; status=$?; user after; exit $status
`, os.Getenv("PATH"), when, done, script, command), 0o777))
	l.Setenv("PATH", shim+":"+os.Getenv("PATH"))
	return func() bool {
		_, err := os.Stat(done)
		return err == nil
	}
}

func (l landing) move() error {
	return open(l.T, l.root).MoveBranch(l.Context(), "main", l.old, l.next)
}

func TestMoveBesideTheUser(t *testing.T) {
	for _, user := range []struct{ start, script, status string }{
		{"main", "git switch early", ""},
		{"main", "git switch sibling", ""},
		{"main", "echo mine >other; git commit -m Mine other", ""},
		{"main", "echo mine >other; git add other", "M  other"},
		{"main", "git switch -c topic", ""},
		{"early", "git switch main", ""},
	} {
		for _, moment := range [][2]string{{"before", "read-tree"}, {"after", "read-tree"}, {"before", "update-ref"}, {"after", "update-ref"}} {
			if user.start != "main" && moment[1] == "read-tree" {
				continue
			}
			t.Run(fmt.Sprint(user.script, moment), func(t *testing.T) {
				l := newLanding(t, plainChange+"; "+swaps)
				l.git("switch", user.start)
				others := l.git("rev-parse", "early", "sibling")
				ran := l.interpose(moment[0], moment[1], user.script)
				err := l.move()
				require.True(t, ran())
				if err != nil {
					require.ErrorIs(t, err, gitstore.ErrMoved)
				}
				assert.Equal(t, err == nil, l.git("rev-list", "main..next") == "", "the answer says whether the branch moved")
				assert.Equal(t, user.status, l.git("status", "--porcelain"))
				assert.Equal(t, others, l.git("rev-parse", "early", "sibling"))
				assert.NoFileExists(t, filepath.Join(l.root, ".git", "ddx-moving"))
			})
		}
	}
}

func TestMoveSparesTheUsersFiles(t *testing.T) {
	const ignoreAll = "echo '*' >.git/info/exclude; "
	for _, c := range []struct{ name, change, user, inTheWay string }{
		{"edits", plainChange, "echo mine >>changed; echo mine >>dropped; echo mine >>other", "changed, dropped"},
		{"a staged edit", plainChange, "echo mine >>changed; git add changed", "changed"},
		{"an untracked file", plainChange, "echo mine >added", "added"},
		{"an ignored file", plainChange, ignoreAll + "echo mine >added", "added"},
		{"an ignored folder", plainChange, ignoreAll + "mkdir added; echo mine >added/file", "added/file"},
		{"an ignored file where a folder is needed", "mkdir -p a/b; touch a/b/c", ignoreAll + "echo mine >a", "a"},
		{"an ignored file in a folder that becomes a file", "rm -r dir; touch dir", ignoreAll + "echo mine >dir/cache", "dir/cache"},
		{"a file in an ignored repository", "mkdir lib; touch lib/file", ignoreAll + "git init -q lib; echo mine >lib/file", "lib/file"},
		{"a staged file in a folder that becomes a file", swaps, "echo mine >dir/new; git add dir", "dir/new"},
		{"a file that is no longer staged", plainChange, "git rm -q --cached changed", "changed"},
		{"a folder that becomes a file", "rm -r dir; touch dir", "true", ""},
		{"a file that becomes a folder", "rm other; mkdir other; touch other/file", "true", ""},
		{"an ignored file beside a new one", "touch dir/new", ignoreAll + "echo mine >dir/cache", ""},
		{"a file that was only touched", plainChange, "touch -t 200001010000 changed", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := newLanding(t, c.change)
			l.sh(c.user)
			look := func() string {
				return l.git("--no-optional-locks", "status", "--porcelain", "--ignored", "--untracked-files=all")
			}
			before, want := look(), l.next
			if err := l.move(); c.inTheWay == "" {
				require.NoError(t, err)
			} else {
				var busy *gitstore.BusyError
				require.ErrorAs(t, err, &busy)
				assert.Equal(t, "it would overwrite your uncommitted changes to "+c.inTheWay, busy.Reason)
				want = l.old
			}
			assert.EqualValues(t, want, l.git("rev-parse", "HEAD"))
			assert.Equal(t, before, look())
		})
	}
}

func TestMoveSparesASubmodule(t *testing.T) {
	l := newLanding(t, "touch lib")
	l.sh(`git init -q lib; git -C lib commit -q --allow-empty -m Start; git add lib; git commit -qm Submodule; echo mine >lib/file`)
	l.old = gitstore.OID(l.git("rev-parse", "main"))
	require.ErrorAs(t, l.move(), new(*gitstore.BusyError))
	assert.FileExists(t, filepath.Join(l.root, "lib", "file"))
}

func TestMoveOutlivesAReset(t *testing.T) {
	for _, user := range []string{"git stash", "git reset --hard", "git reset", "git reset --hard; printf ne >added"} {
		t.Run(user, func(t *testing.T) {
			l := newLanding(t, plainChange)
			ran := l.interpose("before", "update-ref", user)
			require.NoError(t, l.move())
			require.True(t, ran())
			assert.Empty(t, l.git("status", "--porcelain"))
		})
	}
}

func TestMoveLeavesAnotherBranchAlone(t *testing.T) {
	l := newLanding(t, plainChange)
	l.sh("git switch -qc topic next; git revert --no-commit HEAD; git revert --quit")
	staged := l.git("status", "--porcelain")
	require.NotEmpty(t, staged)
	require.NoError(t, l.move())
	assert.Equal(t, staged, l.git("status", "--porcelain"))
}

// The mover is a process of its own, so that it can be killed.
func TestKilledMoveIsSettled(t *testing.T) {
	if root := os.Getenv("DDX_TEST_MOVE"); root != "" {
		repo := open(t, root)
		old, oldErr := repo.Ref("refs/heads/main")
		next, nextErr := repo.Ref("refs/heads/next")
		require.NoError(t, errors.Join(oldErr, nextErr, repo.MoveBranch(t.Context(), "main", old, next)))
		return
	}
	for _, c := range []struct{ start, command, user, later, head, status string }{
		{"main", "read-tree", "true", "", "sibling", ""},
		{"main", "update-ref", "true", "", "next", ""},
		{"main", "update-ref", "true", "echo more >>changed; git commit -qam More; echo old >changed", "main", "M changed"},
		{"main", "update-ref", "git switch sibling", "", "sibling", ""},
		{"early", "update-ref", "git switch main", "", "next", ""},
	} {
		t.Run(fmt.Sprint(c.command, c.user, c.status), func(t *testing.T) {
			l := newLanding(t, plainChange)
			l.git("switch", c.start)
			l.interpose("before", c.command, c.user+"; kill -9 $PPID; sleep 0.2") // git goes on, as an orphan
			mover := exec.Command(must(os.Executable()), "-test.run=^TestKilledMoveIsSettled$")
			mover.Env = append(os.Environ(), "DDX_TEST_MOVE="+l.root)
			require.ErrorContains(t, mover.Run(), "killed")
			if c.later != "" {
				l.sh("until git diff --quiet main next; do sleep 0.1; done; " + c.later)
			}

			require.NoError(t, open(t, l.root).SettleMove(t.Context()))
			assert.Equal(t, l.git("rev-parse", c.head), l.git("rev-parse", "HEAD"))
			assert.Equal(t, c.status, l.git("status", "--porcelain"))
			assert.NoFileExists(t, filepath.Join(l.root, ".git", "ddx-moving"))
		})
	}
}
