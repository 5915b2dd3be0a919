package land

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs/mergequeue"
)

// job is work in an entry's workspace, which goes on while the lander does.
type job struct {
	action    mergequeue.Action
	trial     trial
	cancel    context.CancelFunc
	cancelled bool

	// The rest may be read once done is closed.
	done    chan struct{}
	err     error
	failed  *gate.Failed
	rebuilt Candidate
}

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (l *lander) startJob(e *entry, j *job, run func(context.Context) error) {
	ctx, cancel := context.WithCancel(e.ctx)
	j.cancel, j.done = cancel, make(chan struct{})
	e.job, e.suspect, e.failed = j, nil, nil
	go func() {
		defer l.wakeUp()
		defer close(j.done)
		defer cancel()
		j.err = run(ctx)
	}()
}

func (l *lander) startRebuild(e *entry, tip Tip) {
	j := &job{action: mergequeue.Rebuild}
	l.startJob(e, j, func(ctx context.Context) (err error) {
		j.rebuilt, err = l.base.Build(ctx, e.Change, tip, false)
		return err
	})
}

// startCheck has a stacked change tried or judged.
func (l *lander) startCheck(e *entry, action mergequeue.Action, now stacked, tip gitstore.Commit) (err error) {
	runner, j := e.Change.Checks, &job{action: action}
	if failed := e.failed; action == mergequeue.Judge && failed != nil && e.suspect.code == now.code {
		j.trial = *e.suspect
		l.startJob(e, j, func(ctx context.Context) error { return runner.Judge(ctx, j.trial.Commit, tip.ID, failed) })
		return nil
	}
	if j.trial, err = l.commitForChecks(e, now, tip); err != nil {
		return err
	}
	l.startJob(e, j, func(ctx context.Context) error {
		err := runner.PrepareCommit(ctx, j.trial.Commit, j.trial.Onto)
		switch {
		case err != nil:
		case action == mergequeue.Judge:
			err = runner.Check(ctx, j.trial.Commit, j.trial.Onto)
		default:
			j.failed, err = runner.Try(ctx, j.trial.Commit)
		}
		return err
	})
	return nil
}

// commitForChecks gives a stacked change a commit to be checked out. Only its tree will land.
func (l *lander) commitForChecks(e *entry, now stacked, tip gitstore.Commit) (t trial, err error) {
	t.stacked, t.Onto = now, tip.ID
	if now.below != tip.Tree {
		if t.Onto, err = l.base.repo.WriteCommit(now.below, "The results ahead in the merge queue", tip.ID); err != nil {
			return t, err
		}
	}
	t.Commit, err = l.base.repo.WriteCommit(now.tree, e.commit.Message, t.Onto)
	return t, err
}

// collect takes in a job that has finished. Its error ends the entry.
func (e *entry) collect(repo *gitstore.Repo) (err error) {
	j := e.job
	e.job = nil
	switch failed := j.err != nil || j.failed != nil; {
	case failed && j.cancelled:
	case failed && j.action == mergequeue.Try:
		e.suspect, e.failed = &j.trial, j.failed
	case failed:
		return j.err
	case j.action == mergequeue.Rebuild:
		_, err = e.adopt(repo, j.rebuilt)
	default:
		e.passed = append(e.passed, j.trial)
	}
	return err
}
