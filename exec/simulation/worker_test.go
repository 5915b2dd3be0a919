package simulation

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/git-ddx/git-ddx/exec/internal/budget"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/life"
)

type worker struct {
	id       life.WorkerID
	clone    *clone
	dead     bool
	budget   *budget.Budget
	spent    float64
	attempts []*attempt
}

type attempt struct {
	id    life.AttemptID
	bead  bead.ID
	step  life.Step
	power config.Power
	// claimed is the bead's file as it was claimed.
	claimed file
	money   *budget.Reservation
	cost    float64
	kept    *life.Kept
	// queued is its place in the merge queue's order, from 1 up. passedOn and failedOn are what it was last checked on.
	queued             int
	passedOn, failedOn string
}

func (w *world) newWorker(c *clone) *worker {
	return &worker{id: life.WorkerID(w.name("worker")), clone: c, budget: budget.New(runCap, workerJob)}
}

var implementing = budget.Job{}

// claim starts an attempt from the clone's last fetch, however old that is.
func (w *world) claim(k *worker, id bead.ID) {
	c := k.clone
	if k.dead || len(k.attempts) == workerJob {
		return
	}
	if !w.unlucky(3) {
		w.fetch(c)
	}
	seen := c.fetched[id]
	record := w.read(c, id, seen)
	if record.RedBase != nil && !w.red && !record.Live() {
		_ = w.send(c, id, life.BaseFixed{})
		return
	}
	next := w.next(w.facts(c, c.fetched, id, record), record, w.clock(c))
	if !next.Workable() || seen.rev != w.remote[id].rev {
		return
	}
	a := &attempt{
		id: life.AttemptAt(w.clock(c), w.name("")), bead: id, step: next.Step, claimed: seen.file, power: max(record.Retry.Power, 1),
	}
	request := budget.Request{Attempt: a.id}
	if next.Step == life.Implement {
		request.Metered = []budget.Job{implementing}
	} else {
		a.kept = new(*record.Kept)
	}
	var err error
	if a.money, err = k.budget.Reserve(request); err != nil {
		return
	}
	w.say("%s of %s claims %s to %s", k.id, c.name, id, next.Step)
	err = w.send(c, id, life.Claimed{
		Holder: life.Holder{Worker: k.id, Token: a.id}, Term: term, Rules: w.rules, ExpectedUSD: a.money.Expected(),
		OnlyLands: next.Step == life.Land,
	})
	if err == nil && record.Holder() != nil && record.Holder().Worker != "" {
		w.noteDeath(id, record)
	}
	if err != nil || w.record(id).MayGoOn(a.id) != nil {
		a.money.Release()
		return
	}
	w.checkClaim(k, a, record)
	switch {
	case w.unlucky(25):
		w.say("  the reply is lost")
		a.money.Release()
	case w.unlucky(25):
		_ = w.send(c, id, life.Charged{Attempt: a.id}, life.Released{Token: a.id})
		a.money.Release()
	default:
		k.attempts = append(k.attempts, a)
	}
}

func (a *attempt) ran() life.Ran {
	run := life.Run{Attempt: a.id, CostUSD: a.cost}
	if a.step == life.Implement {
		run.Power = a.power
	}
	return life.Ran{Token: a.id, Run: run}
}

func (w *world) renew(k *worker) {
	for _, a := range k.attempts {
		if !k.dead && w.send(k.clone, a.bead, life.Renewed{Token: a.id, Term: term}) == nil {
			w.truth[a.bead].renewed = w.now
		}
	}
}

// advance takes one of a worker's attempts a step further.
func (w *world) advance(k *worker) {
	if k.dead || len(k.attempts) == 0 {
		return
	}
	switch a := pick(w.luck, k.attempts); {
	case w.unlucky(2) && w.abandons(k, a): // it may not have noticed yet
	case w.unlucky(20):
		w.finish(k, a, life.Ending{Cause: life.Outside})
	case a.step == life.Implement:
		w.implement(k, a)
	case a.step == life.Review:
		w.review(k, a)
	}
}

// abandons ends an attempt that has lost its claim, or whose bead a person has changed.
func (w *world) abandons(k *worker, a *attempt) bool {
	record, now := w.record(a.bead), w.remote[a.bead].file
	facts := w.facts(k.clone, w.remote, a.bead, record)
	facts.Named = now.assignee == a.claimed.assignee
	changed := now.text != a.claimed.text || !reflect.DeepEqual(now, a.claimed) && life.Changed(facts, record, w.clock(k.clone)) != ""
	if record.MayGoOn(a.id) == nil && !changed {
		return false
	}
	w.finish(k, a, life.Ending{Cause: life.Superseded})
	return true
}

func (w *world) implement(k *worker, a *attempt) {
	limit, err := a.money.Begin(implementing)
	if err != nil {
		w.finish(k, a, life.Ending{Cause: life.Outside})
		return
	}
	a.cost = min(pick(w.luck, []float64{0.25, 0.5, 1}), limit)
	a.money.End(implementing, a.cost, true)
	k.spent += a.cost
	commit := gitstore.OID(w.name("result"))
	w.say("%s implements %s for $%.2f: %s", k.id, a.bead, a.cost, commit)
	w.results[commit], k.clone.results[commit] = &result{touches: w.luck.IntN(3), base: len(w.branch)}, true
	work := &life.Kept{Attempt: a.id, Commit: commit, Stage: life.Rework, Branch: "main", Fingerprint: fmt.Sprint(a.claimed.text), Power: a.power}
	switch {
	case a.bead == w.killer:
		a.kept = work
		w.kill(k)
	case w.unlucky(3):
		cause := pick(w.luck, []life.Cause{life.Crashed, life.Crashed, life.OutOfTime, life.Idle, life.Invalid, life.Unclear, life.Unclear, life.TooLarge})
		ending := life.Ending{Cause: cause, Unfinished: work, Parts: &life.Parts{}}
		if cause == life.Unclear {
			ending.Question = w.name("question")
		}
		if w.finish(k, a, ending) && cause == life.Crashed && w.luck.IntN(2) == 0 {
			w.outage(k.clone, a.bead)
		}
	default:
		work.Stage = life.Unreviewed
		a.kept, a.step = work, life.Review
		_ = w.send(k.clone, a.bead, life.Checkpointed{Token: a.id, Kept: *work})
	}
}

func (w *world) outage(c *clone, id bead.ID) {
	if t := w.truth[id]; w.send(c, id, life.Outage{}) == nil {
		t.failures = max(t.failures-1, 0)
	}
}

func (w *world) review(k *worker, a *attempt) {
	switch {
	case w.red:
		w.finish(k, a, life.Ending{Cause: life.Wrong, RedBase: "red"})
	case w.unlucky(4):
		w.finish(k, a, life.Ending{Cause: life.Wrong, Verdict: &life.Verdict{Rejected: true, Findings: []life.Finding{{Summary: "wrong"}}}})
	case w.unlucky(12):
		w.finish(k, a, life.Ending{Cause: life.NoVerdict})
	case w.byPerson:
		a.kept.Stage = life.Human
		w.finish(k, a, life.Ending{Cause: life.Passed})
	default:
		a.kept.Stage, a.step, a.passedOn = life.Approved, life.Land, fmt.Sprint(w.branch)
		_ = w.send(k.clone, a.bead, life.Checkpointed{Token: a.id, Kept: *a.kept})
		w.results[a.kept.Commit].approved = true
	}
}

// finish ends an attempt that did not land, and reports whether the record has taken that in.
func (w *world) finish(k *worker, a *attempt, e life.Ending) bool {
	e.Power, e.Finished = a.power, a.kept
	w.say("%s ends its attempt at %s: %s", k.id, a.bead, e.Cause)
	k.drop(a)
	before, charged := w.record(a.bead), life.Charged{Attempt: a.id, USD: a.cost}
	err := w.send(k.clone, a.bead, charged, a.ran(), life.Finished{Token: a.id, Rules: w.rules, Ending: e})
	if errors.Is(err, life.ErrLost) {
		_ = w.send(k.clone, a.bead, charged)
	}
	if !errors.Is(err, errAway) {
		w.truth[a.bead].charge(a.id, a.cost)
	}
	if err == nil {
		w.noteEnding(a, e, before)
		blamed := func(run life.Run) bool { return run.Attempt == a.id && run.Grade == life.Fail }
		w.require(e.Cause.Counts() || !slices.ContainsFunc(w.record(a.bead).Experience.Runs, blamed),
			"promise 8: %s counts against its tier, though it ended for the cause '%s'", a.id, e.Cause)
	}
	return err == nil
}

func (k *worker) drop(a *attempt) {
	a.money.Release()
	k.attempts = slices.DeleteFunc(k.attempts, func(other *attempt) bool { return other == a })
}

func (w *world) kill(k *worker) {
	w.say("%s dies", k.id)
	k.dead = true
}

// restart replaces a worker that is dead or idle. Its journals are recovered, unless the disk went too.
func (w *world) restart(k *worker) {
	if w.away || !k.dead && len(k.attempts) > 0 {
		return
	}
	for _, a := range k.attempts {
		if w.unlucky(3) {
			continue
		}
		died := life.Died{Token: a.id, Rules: w.rules, Unfinished: a.kept}
		if a.kept != nil {
			died.Unfinished = new(*a.kept)
			died.Unfinished.Stage = life.Rework
		}
		before := w.record(a.bead)
		_ = w.send(k.clone, a.bead, life.Charged{Attempt: a.id, USD: a.cost}, died)
		w.truth[a.bead].charge(a.id, a.cost)
		if before.MayGoOn(a.id) == nil {
			w.noteDeath(a.bead, before)
		}
	}
	w.workers[slices.Index(w.workers, k)] = w.newWorker(k.clone)
}
