package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/life"
)

// truth is what has really happened to a bead, kept apart from its record.
type truth struct {
	landed bool
	// question is open, and stopped is set, until a person says otherwise.
	question string
	answered []string
	stopped  bool
	rejected []gitstore.OID
	// redirected is the last attempt that a person told to do otherwise.
	redirected life.AttemptID
	// failures and cost are the least that must count, since the bead last started over. cost has each attempt's
	// own figure if that was reported, and otherwise its reservation.
	failures int
	died     bool
	cost     map[life.AttemptID]float64
	// power is the most that mistakes have called for.
	power config.Power
	// holder claimed the bead last, and last renewed that claim at renewed.
	holder  *worker
	renewed time.Time
}

func (t *truth) startOver() {
	t.question, t.stopped, t.failures, t.died = "", false, 0, false
	clear(t.cost)
}

// charge corrects the cost of an attempt, unless the bead has started over since that began.
func (t *truth) charge(id life.AttemptID, usd float64) {
	if _, counts := t.cost[id]; counts {
		t.cost[id] = usd
	}
}

func (w *world) require(holds bool, format string, args ...any) {
	if !holds && w.broken == nil {
		w.broken = fmt.Errorf("%s\n\n%s", fmt.Sprintf(format, args...), strings.Join(w.story, "\n"))
	}
}

// checkClaim is called when an attempt has taken a bead, whose record was before.
func (w *world) checkClaim(k *worker, a *attempt, before life.Record) {
	t := w.truth[a.bead]
	if old := t.holder; old != nil && before.Holder() != nil && before.Holder().Worker == old.id {
		sameClock := old.clone.skew == k.clone.skew
		w.require(old.dead || !sameClock || w.now.Sub(t.renewed) >= term, "promise 1: %s is taken from a live worker", a.bead)
	}
	w.require(t.question == "", "promise 9: %s is worked while its question is open", a.bead)
	w.require(!t.stopped, "promise 9: %s is worked after it was stopped", a.bead)
	if a.step == life.Implement {
		spent := 0.0
		for _, usd := range t.cost {
			spent += usd
		}
		w.require(w.rules.BudgetUSD == 0 || spent < w.rules.BudgetUSD+0.001, "promise 10: %s gets a run after $%.2f", a.bead, spent)
		w.require(t.failures < w.rules.MaxAttempts || before.RedBase != nil, "promise 10: %s gets a run after %d failures", a.bead, t.failures)
	}
	t.holder, t.renewed, t.cost[a.id] = k, w.now, 0
}

func (w *world) noteDeath(id bead.ID, before life.Record) {
	t := w.truth[id]
	if t.died && before.RedBase == nil { // the first may be let off
		t.failures++
	}
	t.died = true
}

func (w *world) noteEnding(a *attempt, e life.Ending, before life.Record) {
	t, after := w.truth[a.bead], w.record(a.bead)
	if e.Cause.Counts() && e.RedBase == "" && before.RedBase == nil {
		t.failures++
	}
	switch e.Cause {
	case life.Wrong, life.Invalid, life.Idle:
		t.power = max(t.power, a.power+1)
	case life.Unclear:
		t.question = e.Question
	case life.NoVerdict, life.Crashed, life.OutOfTime, life.Conflict, life.TooLarge, life.Passed, life.Outside, life.Superseded:
	}
	if work := cmp.Or(e.Finished, e.Unfinished); work != nil && e.Cause != life.Invalid && e.Cause != life.Idle && e.Cause != life.TooLarge {
		w.require(after.Kept != nil && after.Kept.Commit == work.Commit, "promise 4: %s is not kept", work.Commit)
	}
	w.require(after.Retry.Attempts <= before.Retry.Attempts+1, "promise 9: an attempt at %s brings back counts that were reset", a.bead)
}

// checkLanding is called when a result has been published, before the branch closes its bead.
func (w *world) checkLanding(k *worker, a *attempt) {
	t, f := w.truth[a.bead], w.remote[a.bead].file
	w.require(!t.landed, "promise 1: %s lands twice", a.bead)
	w.require(w.results[a.kept.Commit].approved, "promise 3: %s lands unapproved", a.kept.Commit)
	w.require(a.kept.Fingerprint == fmt.Sprint(f.text), "promise 9: %s lands though its bead was rewritten", a.kept.Commit)
	w.require(!slices.Contains(t.rejected, a.kept.Commit), "promise 9: %s lands though a person rejected it", a.kept.Commit)
	w.require(t.question == "" && !t.stopped, "promise 9: %s lands though it was stopped, or has a question", a.bead)
	w.require(a.id != t.redirected, "promise 9: %s lands though it was redirected", a.kept.Commit)
	waits := f.needs != "" && !w.truth[f.needs].landed
	othersWork := f.assignee != "" && f.assignee != k.clone.name
	w.require(f.status == bead.Open && !f.deferred && !waits && !othersWork, "promise 9: %s lands though a person set it aside: %+v", a.bead, f)
}

// checkPromises tests what must hold after every step.
func (w *world) checkPromises() {
	for _, id := range w.ids {
		t, r := w.truth[id], w.record(id)
		w.require(t.landed == (w.remote[id].status == bead.Closed), "promise 2: %s is closed or landed, but not both", id)
		w.require(r.Retry.Power <= t.power, "promise 8: %s needs power %d, though mistakes call for %d", id, r.Retry.Power, t.power)
		w.require(r.Context.Question == t.question || t.landed, "promise 9: the question of %s is %q, not %q", id, r.Context.Question, t.question)
		for _, question := range t.answered {
			w.require(slices.ContainsFunc(r.Context.Answers, func(a life.Answer) bool { return a.Question == question }),
				"promise 4: the answer to %s is lost", question)
		}
	}
	for _, k := range w.workers {
		w.require(k.spent <= runCap+0.001, "promise 10: %s has spent $%.2f", k.id, k.spent)
	}
}

// calmRounds is how long the workers get to finish, at two minutes a round.
const calmRounds = 60

// settle stops the faults and the people. Each bead must then land, need a person, or wait for what a person set.
func (w *world) settle() {
	w.say("faults stop")
	w.calm, w.away, w.red = true, false, false
	for _, k := range w.workers {
		if k.clone.skew != 0 { // its machine is gone for good
			k.dead = true
		}
	}
	here := w.clones[0]
	var unsettled []string
	for range calmRounds {
		for i := range 2 {
			w.restart(w.workers[i])
			k := w.workers[i]
			for _, id := range w.ids {
				w.claim(k, id)
			}
			for range 2 * workerJob {
				w.advance(k)
				w.landingRound(k)
			}
			w.renew(k)
		}
		w.now = w.now.Add(2 * time.Minute)
		w.checkPromises()
		if unsettled = w.unsettled(here); len(unsettled) == 0 {
			return
		}
	}
	w.require(false, "neither landed nor shown: %v", unsettled)
}

func (w *world) unsettled(c *clone) (beads []string) {
	for _, id := range w.ids {
		record := w.record(id)
		next := w.next(w.facts(c, w.remote, id, record), record, w.clock(c))
		setAside := slices.Contains([]life.Reason{life.IsDeferred, life.IsAssigned, life.HasNeeds}, next.Reason)
		if next.Step != life.Done && next.Step != life.NeedsPerson && !setAside {
			beads = append(beads, fmt.Sprintf("%s (%s %s)", id, next.Step, next.Why))
		}
	}
	return beads
}
