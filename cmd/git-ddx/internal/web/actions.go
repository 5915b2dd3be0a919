package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// beadActions are what can be done to a bead, by the last part of their addresses.
func beadActions() map[string]actionFunc {
	return map[string]actionFunc{
		"edit":    onBead(editBead),
		"approve": onBead(approve),
		"reject":  onBead(reject),
		"attach":  onBead(attach),
		"detach":  onBead(detach),
		"tell":    asSeen(tell),
		"undo":    asSeen(undo),
		"stop":    asSeen(stop),
		"close":   asSeen(closeBead),
		"comment": onBead(simply("Commented on",
			func(ctx context.Context, t app.Tracker, text string, id bead.ID) error {
				return t.Comment(ctx, id, text)
			})),
		"answer": asSeen(simply("Answered", func(ctx context.Context, t app.Tracker, text string, id bead.ID) error {
			return t.Answer(ctx, id, text)
		})),
		"accept": asSeen(simply("Accepted", func(ctx context.Context, t app.Tracker, _ string, id bead.ID) error {
			return t.Accept(ctx, id)
		})),
		"block": asSeen(simply("Blocked", func(ctx context.Context, t app.Tracker, text string, id bead.ID) error {
			return t.Block(ctx, text, id)
		})),
		"unblock": asSeen(simply("Unblocked", func(ctx context.Context, t app.Tracker, _ string, id bead.ID) error {
			return t.Unblock(ctx, id)
		})),
		"reopen": asSeen(simply("Reopened", func(ctx context.Context, t app.Tracker, text string, id bead.ID) error {
			return t.Reopen(ctx, text, id)
		})),
	}
}

type beadAction func(context.Context, *action, bead.ID) (success, error)

// onBead takes only a whole ID: an abbreviation could come to mean another bead than the one on screen.
func onBead(act beadAction) actionFunc {
	return func(ctx context.Context, a *action) (success, error) {
		item, err := a.tracker.View.Item(bead.ID(a.form.Get("bead")))
		if err != nil {
			return success{}, err
		}
		return act(ctx, a, item.ID)
	}
}

// asSeen refuses an action on a bead that no longer stands as the person saw it.
func asSeen(act beadAction) actionFunc {
	return onBead(func(ctx context.Context, a *action, id bead.ID) (success, error) {
		if err := a.tracker.StillAsSeen(id, queue.Situation(a.form.Get("seen"))); err != nil {
			return success{}, err
		}
		return act(ctx, a, id)
	})
}

// simply is an action that takes at most a text, and stays on its page.
func simply(did string, change func(ctx context.Context, t app.Tracker, text string, id bead.ID) error) beadAction {
	return func(ctx context.Context, a *action, id bead.ID) (success, error) {
		return success{text: did + " " + string(id)}, change(ctx, a.tracker, a.form.Get("text"), id)
	}
}

func closeBead(ctx context.Context, a *action, id bead.ID) (success, error) {
	if lost := a.tracker.LostByClosing(id); lost != "" && !a.form.Has("confirmed") {
		return success{}, unconfirmed(fmt.Sprintf("Close %s? Then %s.", id, lost))
	}
	return success{text: "Closed " + string(id)}, a.tracker.Close(ctx, a.form.Get("text"), id)
}

// decision reads a verdict on the result that the form names, with its comments on lines.
func (a *action) decision(id bead.ID) (exec.Decision, error) {
	d := exec.Decision{Bead: string(id), Seen: life.AttemptID(a.form.Get("seen")), Reason: a.form.Get("text")}
	locations, comments := a.form["location"], a.form["comment"]
	if d.Seen == "" || len(locations) != len(comments) {
		return d, app.Usagef("the form must name an attempt, and a location for each comment")
	}
	for i, comment := range comments {
		if strings.TrimSpace(comment) != "" {
			d.Findings = append(d.Findings, life.Finding{Severity: "high", Summary: comment, Location: locations[i]})
		}
	}
	return d, nil
}

func approve(ctx context.Context, a *action, id bead.ID) (success, error) {
	d, err := a.decision(id)
	if err != nil {
		return success{}, err
	}
	if strings.TrimSpace(d.Reason) != "" || len(d.Findings) > 0 {
		return success{}, hint.With(errors.New("an approval would drop your comments"), "request changes to send them, or delete them first")
	}
	outcome, err := exec.Approve(ctx, a.tracker.Project.Exec(), d, a)
	switch {
	case err != nil:
		return success{}, err
	case outcome.Err != nil:
		return success{}, outcome.Err
	case !outcome.Status.Closes() && outcome.Status != refs.AwaitingReview:
		return success{}, hint.With(fmt.Errorf("'%s' did not land: %s", id, outcome.Detail), "its page has the new attempt, with the output")
	}
	return success{text: fmt.Sprintf("Approved %s: %s", id, outcome.Detail)}, nil
}

func reject(ctx context.Context, a *action, id bead.ID) (success, error) {
	d, err := a.decision(id)
	if err == nil {
		_, err = app.Reject(ctx, a.tracker.Project.Exec(), d, a)
	}
	done := success{"Sent " + string(id) + " back", a.site.beadURL(id)}
	if claim, _ := a.tracker.Project.Ledger.Claim(id); claim.Parked() != nil { // read only to say what follows
		done.text = fmt.Sprintf("Rejected %s. It is not tried again until you unblock it: %s", id, claim.Parked().Why)
	}
	return done, err
}

func stop(ctx context.Context, a *action, id bead.ID) (success, error) {
	a.send(message{Progress: "Stopping " + string(id) + "…"})
	stopped, err := exec.Stop(ctx, a.tracker.Project.Exec(), string(id), a.form.Get("text"), a)
	text := app.DescribeStop(stopped)
	return success{text: strings.ToUpper(text[:1]) + text[1:]}, err
}

func tell(ctx context.Context, a *action, id bead.ID) (success, error) {
	running, err := a.tracker.Tell(ctx, id, a.form.Get("text"))
	if !running {
		return success{text: "Nothing is running on " + string(id) + " now, so that is a comment"}, err
	}
	return success{text: "Told the agent on " + string(id) + ". It carries on from its work so far"}, err
}

func undo(ctx context.Context, a *action, id bead.ID) (success, error) {
	u := exec.Undoing{Beads: []string{string(id)}, Reason: a.form.Get("text")}
	if strings.TrimSpace(u.Reason) == "" {
		return success{}, app.Usagef("say what is wrong with it")
	}
	seen, err := a.tracker.View.Item(id)
	if err != nil {
		return success{}, err
	}
	u.Confirm = func(plan exec.Undone) (bool, error) {
		if seen.Closing == nil || seen.Closing.Commit != plan.Landing {
			newer := fmt.Errorf("'%s' has a newer landing than the one that you saw", id)
			return false, hint.With(newer, "pull, and look again")
		}
		if a.form.Has("confirmed") {
			return true, nil
		}
		question := fmt.Sprintf("Revert %s and block %s?", plan.Landing.Short(), id)
		for _, other := range slices.Concat(plan.BuiltOn, plan.Parts) {
			question += fmt.Sprintf("\n%s was built on it or is a part of it, and would stay.", other)
		}
		return false, unconfirmed(question)
	}
	undone, err := exec.Undo(ctx, a.tracker.Project.Exec(), u, a)
	if undone.Branch != "" {
		return success{text: "The revert waits to be merged: " + cmp.Or(undone.PullRequest, undone.Branch)}, err
	}
	return success{text: fmt.Sprintf("Reverted %s, and blocked %s", undone.Landing.Short(), id)}, err
}

// keepLesson needs nothing that was seen but the lesson's ID, which is made from its text.
func keepLesson(ctx context.Context, a *action) (success, error) {
	file, err := exec.KeepLesson(ctx, a.tracker.Project.Exec(), a.form.Get("lesson"), a)
	return success{text: "Kept as " + file + ". Commit it to share it"}, err
}

func dropLesson(ctx context.Context, a *action) (success, error) {
	if !a.form.Has("confirmed") {
		return success{}, unconfirmed("Drop this lesson for good, in every clone?")
	}
	lesson, err := exec.DropLesson(ctx, a.tracker.Project.Exec(), a.form.Get("lesson"), a)
	return success{text: "Dropped: " + lesson.Text}, err
}
