package gate

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/life"
)

// maxExperimentLog is how much of what one experiment prints goes into the log of the checks.
const maxExperimentLog = 256 << 10

// TestChanges is what a change does to the tests and to the checks' own files.
type TestChanges struct {
	// Tests and Own are the paths that it changes.
	Tests, Own []string

	// old puts all of those back, and new has the tests that the change leaves.
	old, new map[string]gitstore.Entry
	// editsOld is set unless it only adds test files, writesNew if it adds or edits any, and editsVerify if
	// it edits a script of the bead's own check.
	editsOld, writesNew, editsVerify bool
}

// TestChanges sorts out the files of a commit's change.
func (r *Runner) TestChanges(s Subject) (TestChanges, error) {
	t := TestChanges{old: map[string]gitstore.Entry{}, new: map[string]gitstore.Entry{}}
	changes, err := r.Repo.ChangesBetween(s.Base, s.Commit)
	if err != nil {
		return t, err
	}
	ofChecks := r.ownFilesOf(stepsOf(checkStep, r.Settings.Config.Checks), s.Base)
	ofVerify := r.ownFilesOf(r.verify(), s.Base)
	for _, c := range changes {
		if _, isBead := bead.IDAt(c.Path); isBead {
			continue
		}
		isVerify := c.Old.ID != "" && ofVerify.run[c.Path]
		t.editsVerify = t.editsVerify || isVerify
		switch {
		case config.CoversAny(r.Settings.Config.Tests, []string{c.Path}):
			t.Tests, t.old[c.Path], t.new[c.Path] = append(t.Tests, c.Path), c.Old, c.New
			t.writesNew = t.writesNew || c.New.ID != ""
			if ofChecks.has(c.Path) || isVerify {
				t.Own = append(t.Own, c.Path)
			}
			t.editsOld = t.editsOld || c.Old.ID != "" || r.governsOthers(c)
		case ofChecks.has(c.Path) || isVerify:
			was, err := r.asItWas(c)
			if err != nil {
				return t, err
			}
			// A script that the base lacks weakens nothing, but a new settings file may.
			if was != c.New && (c.Old.ID != "" || !ofChecks.run[c.Path]) {
				t.Own, t.old[c.Path], t.editsOld = append(t.Own, c.Path), was, true
			}
		}
	}
	return t, nil
}

// Diff returns what a commit does to the tests and to the checks' own files.
func (t TestChanges) Diff(ctx context.Context, repo *gitstore.Repo, id gitstore.OID) (string, error) {
	commit, err := repo.ReadCommit(id)
	if err != nil {
		return "", err
	}
	before, err := repo.EditTree(commit.Tree, t.old)
	if errors.Is(err, gitstore.ErrPathClash) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	return repo.Diff(ctx, before, commit.Tree)
}

// governsOthers reports whether a new test file can decide how the old ones end.
func (r *Runner) governsOthers(c gitstore.Change) bool {
	if !strings.HasSuffix(c.Path, "_test.go") {
		return strings.HasSuffix("/"+c.Path, "/conftest.py")
	}
	content, _ := r.Repo.ReadObject(c.New.ID) // the checks have just read it
	return bytes.Contains(content, []byte("func TestMain(")) || bytes.Contains(content, []byte("func init("))
}

// asItWas returns an own file for the run of the old tests.
func (r *Runner) asItWas(c gitstore.Change) (gitstore.Entry, error) {
	if c.New.Mode != gitstore.ModeFile || c.Old.ID != "" && c.Old.Mode != gitstore.ModeFile {
		return c.Old, nil
	}
	now, err := r.Repo.ReadObject(c.New.ID)
	var old []byte
	if err == nil && c.Old.ID != "" {
		old, err = r.Repo.ReadObject(c.Old.ID)
	}
	if err != nil {
		return c.Old, err
	}
	content := putBack(c.Path, old, now)
	if bytes.Equal(content, old) {
		return c.Old, nil
	}
	id, err := r.Repo.WriteObject(gitstore.KindBlob, content)
	return gitstore.Entry{Mode: gitstore.ModeFile, ID: id}, err
}

// Prove makes two experiments with a commit that has passed: the old tests on its code, and its tests and
// the bead's 'verify' on the old code. It returns nil if there are no checks to try changed tests with, and
// the output of the old tests if they fail. spare gives a second workspace, if both are due.
func (r *Runner) Prove(
	ctx context.Context, s Subject, spare func() (*workspace.Workspace, error),
) (proof *life.Proof, oldOutput string, err error) {
	t, err := r.TestChanges(s)
	if err != nil {
		return nil, "", err
	}
	files, err := changedFiles(r.Repo, s.Base, s.Commit)
	if err != nil {
		return nil, "", err
	}
	// A scoped check has nothing to tell unless its own tests have changed.
	unaffected := func(s step) bool { return s.kind == checkStep && len(t.Own) == 0 && !s.Concerns(t.Tests) }
	steps, _ := plan(r.Settings.Config, r.verify(), files, unaffected)
	has := func(kind stepKind) bool {
		return slices.ContainsFunc(steps, func(s step) bool { return s.kind == kind })
	}
	without := func(kind stepKind, drop bool) []step {
		return slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return drop && s.kind == kind })
	}
	if t.editsOld && !has(checkStep) && !has(verifyStep) {
		return nil, "", nil
	}
	proof = &life.Proof{OldTests: life.Untouched, NewTests: life.NoneBefore, Verify: life.NoneBefore}
	triesNew := t.writesNew && has(checkStep)
	var experiments []func(*Runner) error
	if t.editsOld {
		experiments = append(experiments, func(r *Runner) error {
			steps := without(verifyStep, has(checkStep) && !t.editsVerify)
			failed, err := r.experiment(ctx, "the old tests on the new code", s, s.Commit, t.old, steps)
			proof.OldTests = life.OldPass
			for _, f := range failed {
				proof.OldTests, oldOutput = life.OldFail, oldOutput+f.cause.Error()+"\n\n"+f.output
			}
			return err
		})
	}
	if triesNew || has(verifyStep) {
		experiments = append(experiments, func(r *Runner) error {
			steps := without(checkStep, !triesNew)
			failed, err := r.experiment(ctx, "the new tests on the old code", s, s.Base, t.new, steps)
			proof.NewTests = life.BeforeOf(triesNew, failed[setupStep] != nil || failed[checkStep] != nil)
			proof.Verify = life.BeforeOf(has(verifyStep), failed[setupStep] != nil || failed[verifyStep] != nil)
			return err
		})
	}
	if err := r.sideBySide(experiments, spare); err != nil {
		return nil, "", err
	}
	return proof, oldOutput, nil
}

// sideBySide gives each experiment a runner of its own, and the first the runner's workspace.
func (r *Runner) sideBySide(experiments []func(*Runner) error, spare func() (*workspace.Workspace, error)) error {
	var group errgroup.Group
	runners, logs := make([]Runner, len(experiments)), make([]*clip.Buffer, len(experiments))
	for i, experiment := range experiments {
		logs[i], runners[i] = clip.NewBuffer(maxExperimentLog), *r
		runners[i].Output, runners[i].flaky = logs[i], nil
		group.Go(func() (err error) {
			if i > 0 {
				if runners[i].Workspace, err = spare(); err != nil {
					return err
				}
				defer runners[i].Workspace.Release()
			}
			return experiment(&runners[i])
		})
	}
	err := group.Wait()
	for i, log := range logs {
		r.flaky = append(r.flaky, runners[i].flaky...)
		err = errors.Join(err, r.logged(func(to io.Writer) { _, _ = io.WriteString(to, log.String()) }))
	}
	return err
}

// experiment runs steps on a commit with some files replaced. It returns the first failure of each kind
// of step that is not chance.
func (r *Runner) experiment(
	ctx context.Context, title string, s Subject, on gitstore.OID, files map[string]gitstore.Entry, steps []step,
) (map[stepKind]*failedRun, error) {
	start, err := r.Repo.ReadCommit(on)
	if err != nil {
		return nil, err
	}
	tree, err := r.Repo.EditTree(start.Tree, files)
	if errors.Is(err, gitstore.ErrPathClash) {
		return map[stepKind]*failedRun{setupStep: {cause: err}}, nil
	} else if err != nil {
		return nil, err
	}
	commit, err := r.Repo.WriteCommit(tree, "Try "+title, s.Base)
	if err != nil {
		return nil, err
	}
	// If that is the very code that has passed, as when a change is all tests, there is nothing to run.
	if differing, err := changedFiles(r.Repo, s.Commit, commit); err != nil || len(differing) == 0 {
		return nil, err
	}
	c, failures := r.checkoutOf(commit, s.Base), map[stepKind]*failedRun{}
	err = r.note("an experiment: " + title)
	for _, step := range steps {
		if err != nil || failures[setupStep] != nil || failures[step.kind] != nil {
			continue
		}
		var failed *failedRun
		failed, err = c.runOnce(ctx, step)
		allowed := allowedReruns(r.Settings.Config.CheckRetries, r.Memory.isFlaky(r.nameOf(step)))
		for ; err == nil && failed != nil && allowed > 0; allowed-- {
			if failed, err = c.runAgain(ctx, step); err == nil && failed == nil {
				r.noteFlaky(step)
			}
		}
		if failed != nil {
			failures[step.kind] = failed
		}
	}
	return failures, err
}
