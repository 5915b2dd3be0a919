package simulation

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/mergequeue"
)

// place is a result in the merge queue, with the branch as it would be below it.
type place struct {
	*attempt
	below string
}

// landingRound reads the merge queue, and does what mergequeue.Decide says of a worker's results.
func (w *world) landingRound(k *worker) {
	if k.dead || w.away {
		return
	}
	for _, a := range slices.Clone(k.attempts) {
		if a.step == life.Land && !w.abandons(k, a) && w.byRequest {
			w.propose(k, a)
		}
	}
	places, entries := w.lineUp(k)
	for i, action := range mergequeue.Decide(entries, mergequeue.Limits{}) {
		switch p := places[i]; action {
		case mergequeue.Wait, mergequeue.Cancel:
		case mergequeue.Join:
			if w.send(k.clone, p.bead, life.Announced{Token: p.id, Queued: &life.Queued{Branch: "main"}}) == nil {
				w.serial++
				p.queued = w.serial
			}
		case mergequeue.Rebuild:
			w.finish(k, p.attempt, life.Ending{Cause: life.Conflict})
		case mergequeue.Try, mergequeue.Judge:
			w.check(k, p, action == mergequeue.Judge)
		case mergequeue.Land:
			w.land(k, p.attempt)
		}
	}
}

func (w *world) lineUp(ours *worker) (places []place, entries []mergequeue.Entry) {
	var line []*attempt
	for _, k := range w.workers {
		for _, a := range k.attempts {
			record := w.read(ours.clone, a.bead, w.remote[a.bead])
			if a.step == life.Land && (k == ours || a.queued > 0 && record.Live() && record.Holder().Token == a.id) {
				line = append(line, a)
			}
		}
	}
	slices.SortStableFunc(line, func(a, b *attempt) int { return cmp.Compare(uint(a.queued-1), uint(b.queued-1)) })
	stack := slices.Clone(w.branch)
	for _, a := range line {
		p, made := place{a, fmt.Sprint(stack)}, w.results[a.kept.Commit]
		e := mergequeue.Entry{Ours: slices.Contains(ours.attempts, a), Placed: a.queued > 0, Crowded: w.luck.IntN(2) == 0}
		clashes := func(other gitstore.OID) bool { return w.results[other].touches == made.touches }
		switch {
		case slices.ContainsFunc(w.branch[made.base:], clashes):
			e.Fit = mergequeue.ClashesBase
		case slices.ContainsFunc(stack[len(w.branch):], clashes):
			e.Fit = mergequeue.ClashesAhead
		default:
			stack = append(stack, a.kept.Commit)
		}
		switch p.below {
		case a.passedOn:
			e.Verdict = mergequeue.Passed
		case a.failedOn:
			e.Verdict = mergequeue.Failed
		}
		places, entries = append(places, p), append(entries, e)
	}
	return places, entries
}

func (w *world) check(k *worker, p place, judged bool) {
	switch fails := w.unlucky(8); {
	case !fails && !w.red:
		p.passedOn = p.below
	case !judged:
		p.failedOn = p.below
	case w.red:
		w.finish(k, p.attempt, life.Ending{Cause: life.Outside})
	default:
		w.finish(k, p.attempt, life.Ending{Cause: life.Conflict})
	}
}

// publish sends the event that ends an attempt together with its branch's move, as one push does.
func (w *world) publish(k *worker, a *attempt, event life.Event) bool {
	w.say("%s publishes %s for %s", k.id, a.kept.Commit, a.bead)
	charged := life.Charged{Attempt: a.id, USD: a.cost}
	if w.send(k.clone, a.bead, charged, a.ran(), life.Renewed{Token: a.id, Term: term}, event) != nil {
		return false
	}
	w.checkLanding(k, a)
	w.truth[a.bead].charge(a.id, a.cost)
	k.drop(a)
	return true
}

func (w *world) land(k *worker, a *attempt) {
	landing := life.Landing{Key: string(a.id), Commit: a.kept.Commit, Branch: "main"}
	if w.unlucky(12) {
		w.say("%s moves the branch for %s, and the rest of the push fails, as it can where pushes are not atomic", k.id, a.bead)
		w.checkLanding(k, a)
		w.close(a.bead, landing)
		w.finish(k, a, life.Ending{Cause: life.Outside})
		return
	}
	if !w.publish(k, a, life.Published{Token: a.id, Landing: landing}) {
		return
	}
	w.require(a.passedOn == fmt.Sprint(w.branch), "promise 3: %s lands on a branch that it was not checked on", a.kept.Commit)
	w.close(a.bead, landing)
	if w.unlucky(8) {
		w.say("  the reply is lost")
		w.require(!w.finish(k, a, life.Ending{Cause: life.Outside}), "promise 2: %s is freed after it has landed", a.bead)
	}
}

func (w *world) close(id bead.ID, landing life.Landing) {
	w.branch = append(w.branch, landing.Commit)
	w.edit(id, func(f *file) { f.status, f.seen = bead.Closed, append(f.seen, landing.Key) })
	w.truth[id].landed = true
	w.truth[id].startOver()
}

func (w *world) propose(k *worker, a *attempt) {
	revises := w.record(a.bead).Revising()
	round := life.Round{Bead: a.bead, Attempt: a.id, Commit: a.kept.Commit, Revises: revises, Power: a.power}
	w.publish(k, a, life.RoundAdded{Owner: a.bead, Branch: life.BranchPrefix + string(a.bead), First: !revises, Round: round})
}

// hostActs is what a worker makes of news from the host, about a request as it last fetched it.
func (w *world) hostActs(c *clone, id bead.ID) {
	record := w.read(c, id, c.fetched[id])
	state, inRequest := record.State.(life.InRequest)
	if !inRequest || record.Request == nil || slices.Contains(w.remote[id].seen, state.Landing.Key) {
		return
	}
	seen, t := *record.Request, w.truth[id]
	switch w.luck.IntN(4) {
	case 0:
		_ = w.send(c, id, life.HostTold{Branch: seen.Branch, Number: 1, URL: "url", Rounds: len(seen.Rounds)})
	case 1:
		if w.send(c, id, life.SentBack{Owner: id, Seen: seen, Keys: []string{w.name("comment")}, Rules: w.rules}) == nil {
			t.power = max(t.power, seen.Last().Power+1)
		}
	case 2:
		if w.send(c, id, life.RequestClosed{Owner: id, Seen: seen, Why: "closed"}) == nil {
			t.power = max(t.power, seen.Last().Power)
		}
	case 3:
		if now, open := w.record(id).State.(life.InRequest); open && !w.away && !t.landed && now == state {
			w.say("the request for %s is merged", id)
			w.close(id, now.Landing)
		}
	}
}
