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

func newLanding(t *testing.T, change string, initArgs ...string) landing {
	l := landing{T: t, root: gittest.NewRepo(t, initArgs...)}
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
user() { [ $1 = %s ] && mkdir '%s' 2>/dev/null && (unset GIT_INDEX_FILE; %s) </dev/null >/dev/null 2>&1; }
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

// formats runs a test on each way of storing refs that this git has.
func formats(t *testing.T, test func(t *testing.T, initArgs ...string)) {
	t.Run("files", func(t *testing.T) { test(t) })
	t.Run("reftable", func(t *testing.T) {
		dir := gittest.Seal(t)
		if exec.Command("git", "init", "--ref-format=reftable", dir+"/probe").Run() != nil {
			t.Skip("this git has no reftable")
		}
		test(t, "--ref-format=reftable")
	})
}

func (l landing) assertNothingLeft() {
	l.sh(`left=$(find .git -name '*.lock' -o -name 'ddx-*' -o -name '*.tmp'); echo "$left"; [ -z "$left" ]`)
}

// Each command of the user's either fails whole or succeeds, and never sees half of the move.
func TestMoveBesideTheUser(t *testing.T) {
	formats(t, func(t *testing.T, initArgs ...string) {
		for _, user := range []struct{ start, script, status string }{
			{"main", "git switch early", ""},
			{"main", "git switch -c topic", ""},
			{"main", "git reset --hard", ""},
			{"main", "git stash", ""},
			{"main", "echo mine >other; git commit -am Mine", "M other"},
			{"main", "echo mine >other; git commit -m Mine other", "M other"},
			{"main", "git commit --allow-empty -m Mine", ""},
			{"early", "git switch main", ""},
		} {
			for _, moment := range [][2]string{{"before", "update-ref"}, {"before", "read-tree"}, {"after", "read-tree"}, {"after", "update-ref"}} {
				if user.start != "main" && moment != [2]string{"before", "update-ref"} {
					continue
				}
				t.Run(fmt.Sprint(user.script, moment), func(t *testing.T) {
					l := newLanding(t, plainChange+"; "+swaps, initArgs...)
					l.git("switch", user.start)
					ran := l.interpose(moment[0], moment[1], user.script)
					err := l.move()
					require.True(t, ran())
					want := l.next
					if err != nil {
						require.ErrorIs(t, err, gitstore.ErrMoved)
						want = l.old
					}
					assert.EqualValues(t, want, l.git("rev-parse", "main"))
					assert.Equal(t, user.status, l.git("status", "--porcelain"))
					l.assertNothingLeft()
				})
			}
		}
	})
}

// editing starts a 'git commit', and returns once its editor is open.
func (l landing) editing(args ...string) (finish func()) {
	signals := l.TempDir()
	commit := exec.Command("git", append([]string{"-c", "core.abbrev=9", "commit"}, args...)...)
	commit.Dir = l.root
	commit.Env = append(os.Environ(), fmt.Sprintf(
		"GIT_EDITOR=touch %[1]s/open; while [ -e %[1]s/open ]; do sleep 0.02; done; echo Mine >", signals))
	require.NoError(l, commit.Start())
	l.sh("until [ -e " + signals + "/open ]; do sleep 0.02; done")
	return func() {
		require.NoError(l, os.Remove(signals+"/open"))
		require.NoError(l, commit.Wait(), "the user's commit")
	}
}

func TestAnOpenEditorIsWaitedFor(t *testing.T) {
	for _, flag := range []string{"--all", "--quiet"} {
		t.Run(flag, func(t *testing.T) {
			l := newLanding(t, plainChange)
			l.sh("echo mine >other; git add other; echo bead >dir/new")
			finish := l.editing(flag)
			committed := make(chan error)
			repo := open(t, l.root)
			go func() { committed <- repo.CommitDir(t.Context(), "main", "dir", "Beads") }()
			err := l.move()
			assert.ErrorAs(t, err, new(*gitstore.BusyError))
			assert.ErrorIs(t, err, gitstore.ErrLocked)
			assert.ErrorIs(t, <-committed, gitstore.ErrLocked)
			finish()
			assert.Equal(t, "other", l.git("diff", "--name-only", string(l.old), "main"))
			l.assertNothingLeft()
		})
	}
}

func TestMoveIgnoresAnEditorOnAnotherBranch(t *testing.T) {
	l := newLanding(t, plainChange)
	l.sh("git switch -q sibling; echo mine >other")
	finish := l.editing("--all")
	assert.NoError(t, l.move())
	finish()
	assert.EqualValues(t, l.next, l.git("rev-parse", "main"))
}

// A 'git commit' reads the index, asks the file system monitor, and only then takes the lock.
func TestMoveOutlastsACommitThatReadTheOldIndex(t *testing.T) {
	l := newLanding(t, plainChange)
	l.sh(`printf '#!/bin/sh\ntouch .git/asked; sleep 0.5; exit 1\n' >.git/slow; chmod +x .git/slow; touch -t 200001010000 other`)
	l.interpose("before", "read-tree", `{ git -c core.fsmonitor=.git/slow -c core.fsmonitorHookVersion=2 commit --allow-empty -m Mine; touch .git/ended; } &
		until [ -e .git/asked ]; do sleep 0.02; done`)
	require.NoError(t, l.move())
	l.sh("until [ -e .git/ended ]; do sleep 0.02; done")
	assert.EqualValues(t, l.next, l.git("rev-parse", "main"))
	assert.Empty(t, l.git("status", "--porcelain"))
}

func TestCommitDirBesideTheUser(t *testing.T) {
	for _, moment := range [][2]string{{"after", "add"}, {"after", "commit"}} {
		l := newLanding(t, plainChange)
		l.sh("echo mine >other; git add other; echo bead >dir/new")
		ran := l.interpose(moment[0], moment[1], "git commit -m Mine")
		require.NoError(t, open(t, l.root).CommitDir(t.Context(), "main", "dir", "Beads"))
		require.True(t, ran())
		assert.Equal(t, "Beads\n\ndir/new", l.git("log", "--format=%s", "--name-only", "sibling..main"))
		assert.Equal(t, "M  other", l.git("status", "--porcelain"))
		l.assertNothingLeft()
	}
}

func TestFailedMoveIsTakenBack(t *testing.T) {
	l := newLanding(t, plainChange+"; echo next >last")
	l.sh("echo 'last filter=broken' >.git/info/attributes; git config filter.broken.smudge false; git config filter.broken.required true")
	require.ErrorContains(t, l.move(), "smudge filter broken failed")
	assert.EqualValues(t, l.old, l.git("rev-parse", "main"))
	assert.Empty(t, l.git("status", "--porcelain"))
	l.assertNothingLeft()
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

func TestMoveLeavesAnotherBranchAlone(t *testing.T) {
	l := newLanding(t, plainChange)
	l.sh("git switch -qc topic next; git revert --no-commit HEAD; git revert --quit")
	staged := l.git("status", "--porcelain")
	require.NotEmpty(t, staged)
	require.NoError(t, l.move())
	assert.Equal(t, staged, l.git("status", "--porcelain"))
}

// The mover is a process of its own, so that it can be killed.
func TestKilledChangeIsSettled(t *testing.T) {
	if root := os.Getenv("DDX_TEST_MOVE"); root != "" {
		repo := open(t, root)
		old, oldErr := repo.Ref("refs/heads/main")
		next, nextErr := repo.Ref("refs/heads/next")
		require.NoError(t, errors.Join(oldErr, nextErr, repo.MoveBranch(t.Context(), "main", old, next)))
		require.NoError(t, os.WriteFile(filepath.Join(root, "dir", "new"), nil, 0o666))
		require.NoError(t, repo.CommitDir(t.Context(), "main", "dir", "Beads"))
		return
	}
	const (
		kill = "kill -9 $PPID"
		// The hook runs while the transaction's git holds the ref locks.
		killBoth = `printf '#!/bin/sh\n[ $1 != prepared ] || kill -9 %s $PPID\n' $PPID >.git/hooks/reference-transaction
			chmod +x .git/hooks/reference-transaction`
	)
	formats(t, func(t *testing.T, initArgs ...string) {
		for _, c := range []struct{ name, when, command, kill, later, subject, status string }{
			{"before the ref is locked", "before", "update-ref", kill, "", "Old", ""},
			{"while git writes the files", "before", "read-tree", kill + "; sleep 0.2", "", "Old", ""},
			{"with its git", "after", "read-tree", killBoth, "rm .git/hooks/reference-transaction; find .git -name main.lock -o -name tables.list.lock | grep .", "Old", ""},
			{"with a file half written", "after", "read-tree", kill, "printf ne >added", "Old", ""},
			{"and the user edits", "after", "read-tree", kill, "echo mine >>changed", "Old", "M changed"},
			{"and the user removes the lock", "after", "read-tree", kill, "rm .git/index.lock; echo mine >other; git add other", "Old", "M  other"},
			{"once the ref has moved", "after", "update-ref", kill, "", "Next", ""},
			{"once the beads are committed", "after", "commit", kill, "", "Beads", ""},
		} {
			t.Run(c.name, func(t *testing.T) {
				l := newLanding(t, plainChange, initArgs...)
				l.interpose(c.when, c.command, c.kill)
				mover := exec.Command(must(os.Executable()), "-test.run=^TestKilledChangeIsSettled$")
				mover.Env = append(os.Environ(), "DDX_TEST_MOVE="+l.root)
				require.ErrorContains(t, mover.Run(), "killed")
				l.sh("if git commit -qam Half; then false; fi; " + c.later)

				require.NoError(t, open(t, l.root).SettleMove(t.Context()))
				assert.Equal(t, c.subject, l.git("log", "-1", "--format=%s"))
				assert.Equal(t, c.status, l.git("status", "--porcelain"))
				l.assertNothingLeft()
			})
		}
	})
}
