package land

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/mergequeue"
)

// stacked is a change on top of something.
type stacked struct {
	// below is the tree that it is on, and tree the two together.
	below, tree gitstore.OID
	// code fingerprints tree, apart from its beads.
	code string
}

// trial is a stacked change that has been given to the checks, as a commit.
type trial struct {
	stacked
	Candidate
}

// entry is one of this process's results on its way to the base. Only the lander touches it.
type entry struct {
	Request
	ctx   context.Context
	since time.Time
	done  chan verdict

	// commit is the change as it was last built in its worktree, through the user's hooks.
	commit gitstore.Commit
	patch  patch
	// wantedAt is the latest tip at which the bead was found to want the change.
	wantedAt gitstore.OID
	passed   []trial
	// suspect is the latest trial, if it failed behind other results.
	suspect *trial
	job     *job
	// judged counts its checks at the head of the queue, of which the first began at firstJudged.
	judged      int
	firstJudged time.Time
	// shared is set once its announcement has been pushed.
	shared bool
	// lockedOut counts the landings that found the user's checkout locked.
	lockedOut int
}

// verdict is how an entry ends.
type verdict struct {
	landing Landing
	err     error
}

// adopt makes a candidate the entry's change.
func (e *entry) adopt(repo *gitstore.Repo, candidate Candidate) (t trial, err error) {
	if e.commit, err = repo.ReadCommit(candidate.Commit); err != nil {
		return t, err
	}
	onto, err := repo.ReadCommit(candidate.Onto)
	if err != nil {
		return t, err
	}
	if e.patch, err = writePatch(repo, onto.Tree, e.commit.Tree); err != nil {
		return t, err
	}
	s, err := newStacked(repo, onto.Tree, e.commit.Tree)
	return trial{s, candidate}, err
}

func newStacked(repo *gitstore.Repo, below, tree gitstore.OID) (stacked, error) {
	code, err := gate.CodeIn(repo, tree)
	return stacked{below, tree, code}, err
}

// covers reports whether a trial's success would let the change land as it is stacked now.
func (e *entry) covers(repo *gitstore.Repo, t trial, now stacked) bool {
	if t.code == now.code || !e.Change.Checks.HasCommands() {
		return true
	}
	if e.Change.Checks.Settings.Config.Recheck != config.RecheckOverlap {
		return false
	}
	others, err := repo.Changes(t.below, now.below)
	return err == nil && !overlap(codePaths(others), codePaths(e.patch.changes))
}

// proof returns the trial that lets the change land as it is stacked now, or nil.
func (e *entry) proof(repo *gitstore.Repo, now stacked) *trial {
	i := slices.IndexFunc(e.passed, func(t trial) bool { return t.code == now.code })
	if i < 0 {
		i = slices.IndexFunc(e.passed, func(t trial) bool { return e.covers(repo, t, now) })
	}
	if i < 0 {
		return nil
	}
	return &e.passed[i]
}

// describe says how things stand if the change is stacked so. now is the zero value if it does not fit.
func (e *entry) describe(repo *gitstore.Repo, now stacked) (verdict mergequeue.Verdict, job mergequeue.Job) {
	fits := now.tree != ""
	switch {
	case e.job == nil:
	case !e.job.cancelled && (e.job.action == mergequeue.Rebuild || fits && e.covers(repo, e.job.trial, now)):
		job = mergequeue.Current
	default:
		job = mergequeue.Stale
	}
	switch {
	case !fits:
	case e.proof(repo, now) != nil:
		verdict = mergequeue.Passed
	case e.suspect != nil && e.suspect.code == now.code:
		verdict = mergequeue.Failed
	}
	return verdict, job
}

// countJudging notes that the entry is about to be checked at the head of the queue. It would be gone
// if an earlier check there had failed or had still held, so each of those has lost a race.
func (e *entry) countJudging(branch string) error {
	if e.judged == 0 {
		e.firstJudged = time.Now()
	}
	if mergequeue.Outpaced(e.judged, time.Since(e.firstJudged)) {
		return run.ExternalFailure(refs.FaultOutpaced, fmt.Errorf(
			"approved, but others changed '%s' before its checks had finished, %d times in a row; set 'recheck: overlap' or 'land: branch' in %s",
			branch, e.judged, config.File))
	}
	e.judged++
	return nil
}

// end hands the entry back to its attempt, once nothing runs in its workspace.
func (e *entry) end(v verdict) {
	running := e.job
	if running == nil {
		e.done <- v
		return
	}
	running.cancel()
	go func() {
		<-running.done
		e.done <- v
	}()
}
