package simulation

import (
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// personActs has a person do something from a clone's last fetch, however old that is.
func (w *world) personActs(c *clone, id bead.ID) {
	if w.away {
		return
	}
	if w.luck.IntN(2) == 0 {
		w.fetch(c)
	}
	seen, t := w.read(c, id, c.fetched[id]), w.truth[id]
	switch {
	case seen.Context.Question != "" && w.luck.IntN(3) == 0:
		w.answer(c, id, seen.Context.Question)
	case seen.Reviewable() && w.luck.IntN(3) > 0:
		w.decide(c, id, *seen.Kept)
	case t.landed:
		w.takeBack(c, id)
	case w.luck.IntN(3) == 0:
		w.editFile(c, id)
	default:
		w.steer(c, id)
	}
}

func (w *world) answer(c *clone, id bead.ID, question string) {
	t := w.truth[id]
	w.say("%s answers %s", c.name, question)
	err := w.send(c, id, life.Answered{Answer: life.Answer{Question: question, Text: "yes"}})
	w.require((err == nil) == (t.question == question), "promise 9: the answer to %s gives %v while %q is open", question, err, t.question)
	if err == nil {
		t.question, t.answered = "", append(t.answered, question)
	}
}

func (w *world) decide(c *clone, id bead.ID, seen life.Kept) {
	approves, t := w.luck.IntN(3) > 0, w.truth[id]
	var event life.Event = life.Accepted{Seen: seen, By: c.name}
	if !approves {
		event = life.Rejected{Seen: seen, By: c.name, Rules: w.rules}
	}
	w.say("%s decides on %s", c.name, seen.Commit)
	if w.send(c, id, event) != nil {
		return
	}
	w.require(w.record(id).Kept.Commit == seen.Commit, "promise 9: a decision on %s applies to another result", seen.Commit)
	w.results[seen.Commit].approved = approves
	if !approves {
		t.power, t.rejected = max(t.power, seen.Power+1), append(t.rejected, seen.Commit)
	}
}

func (w *world) editFile(c *clone, id bead.ID) {
	w.edit(id, func(f *file) {
		switch w.luck.IntN(8) {
		case 0:
			f.status = bead.Blocked
		case 1, 2:
			f.deferred = true
		case 3:
			f.assignee = pick(w.luck, w.clones).name
		case 4:
			f.text++
		case 5:
			if id != w.ids[0] {
				f.needs = w.ids[0]
			}
		default:
			f.deferred, f.assignee, f.needs = false, "", ""
		}
		w.say("%s edits %s: %+v", c.name, id, *f)
	})
}

func (w *world) steer(c *clone, id bead.ID) {
	who, before, t := gitstore.Person{Name: c.name}, w.read(c, id, w.remote[id]), w.truth[id]
	w.say("%s steps in on %s", c.name, id)
	switch w.luck.IntN(11) {
	case 10:
		if _ = w.send(c, id, life.Redirected{By: c.name, Text: "otherwise"}); before.Running() {
			t.redirected, t.power = before.Holder().Token, max(t.power, 1)
		}
	case 0:
		_ = w.send(c, id, life.Stopped{Why: "stopped"})
		t.stopped = t.stopped || before.Running()
	case 1, 2, 3:
		w.edit(id, func(f *file) { f.status = bead.Open })
		if _ = w.send(c, id, life.Unblocked{}); before.Parked() != nil {
			t.startOver()
		}
	case 4:
		w.reopen(c, id)
	case 5:
		_ = w.send(c, id, life.Claimed{Holder: life.Holder{Person: who, Token: life.AttemptID(w.name("hand"))}, Term: term})
	case 6:
		_ = w.send(c, id, life.Unclaimed{By: who, Force: w.luck.IntN(2) == 0})
	case 7:
		_ = w.send(c, id, life.CooldownCleared{}, life.Expired{})
	case 8:
		_ = w.send(c, id, life.ClosedByHand{By: who})
	case 9:
		if before.HeldInPerson(who) {
			landing := life.Landing{Key: w.name("commit"), Commit: gitstore.OID(w.name("commit")), Branch: "main"}
			w.results[landing.Commit] = &result{}
			_ = w.send(c, id, life.ClosedByCommit{By: who, Landing: landing})
			w.close(id, landing)
		}
	}
}

func (w *world) reopen(c *clone, id bead.ID) {
	before, t := w.record(id), w.truth[id]
	carriesOn := before.Request != nil && !t.landed && !slices.Contains(w.remote[id].seen, before.Request.Landing().Key)
	w.edit(id, func(f *file) {
		f.status = bead.Open
		if landing := before.Landing(); landing != nil && !carriesOn {
			f.seen = append(f.seen, landing.Key)
		}
	})
	_ = w.send(c, id, life.Reopened{InRequest: carriesOn})
	t.landed = false
	t.startOver()
}

// takeBack undoes, reopens, rebases or drops a landing.
func (w *world) takeBack(c *clone, id bead.ID) {
	landing := w.record(id).Landing()
	w.say("%s goes back to the landing of %s", c.name, id)
	switch w.luck.IntN(4) {
	case 0:
		w.reopen(c, id)
	case 1:
		w.edit(id, func(f *file) { f.status = bead.Blocked })
		w.truth[id].landed = false
	case 2:
		if landing != nil {
			_ = w.send(c, id, life.Rebased{To: *landing})
		}
	case 3:
		if landing != nil && !landing.Proposed {
			w.edit(id, func(f *file) { f.status = bead.Open })
			_ = w.send(c, id, life.Unlanded{Key: landing.Key})
			w.truth[id].landed = false
		}
	}
}
