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
	e.job, e.suspect = j, nil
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
		j.rebuilt, err = l.base.Build(ctx, e.Change, tip)
		return err
	})
}

// startCheck has a stacked change tried or judged.
func (l *lander) startCheck(e *entry, action mergequeue.Action, now stacked, tip gitstore.Commit) (err error) {
	j := &job{action: action}
	if e.suspect != nil && e.suspect.code == now.code { // the gate carries on from its failure
		j.trial = *e.suspect
	} else if j.trial, err = l.commitForChecks(e, now, tip); err != nil {
		return err
	}
	l.startJob(e, j, func(ctx context.Context) error {
		subject := gate.Subject{Commit: j.trial.Commit, Base: j.trial.Onto, Speculative: action == mergequeue.Try}
		if action == mergequeue.Judge {
			subject.Base = tip.ID
		}
		_, err := e.Change.Checks.Judge(ctx, subject)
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
	switch failed := j.err != nil; {
	case failed && j.cancelled:
	case failed && j.action == mergequeue.Try:
		e.suspect = &j.trial
	case failed:
		return j.err
	case j.action == mergequeue.Rebuild:
		_, err = e.adopt(repo, j.rebuilt)
	default:
		e.passed = append(e.passed, j.trial)
	}
	return err
}
