package life

import (
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
)

// Unclaimed frees a bead. Without Force, a live claim that is not By's own gives a *HeldError.
type Unclaimed struct {
	By    gitstore.Person
	Force bool
}

func (e Unclaimed) apply(r *Record, _ time.Time) error {
	if r.Live() && !e.Force && !r.HeldInPerson(e.By) {
		return &HeldError{*r.Holder()}
	}
	r.release()
	return nil
}

// ClosedByHand frees a bead if the person who closed or deleted it holds it.
type ClosedByHand struct{ By gitstore.Person }

func (e ClosedByHand) apply(r *Record, _ time.Time) error {
	if r.HeldInPerson(e.By) {
		r.release()
	}
	return nil
}

// Stopped tells the worker that holds a bead, if one does, to end its attempt and leave the bead to a person.
type Stopped struct{ Why string }

func (e Stopped) apply(r *Record, _ time.Time) error {
	if r.Running() {
		r.park(ForPerson, e.Why)
	}
	return nil
}

// Redirected tells the worker that holds a bead, if one does, to end its attempt, so that the next starts from its work
// with a person's words.
type Redirected struct{ By, Text string }

func (e Redirected) apply(r *Record, _ time.Time) error {
	if holder := r.Holder(); r.Running() {
		holder.Redirected = strings.TrimSpace(holder.Redirected + "\n" + "redirected by " + e.By + ": " + e.Text)
		r.State = Held{Holder: *holder, Then: r.Unheld()}
	}
	return nil
}

// Answer is a question that an agent asked, and what a person replied.
type Answer struct {
	Question string `json:"question"`
	// Text is empty if the person let the bead go on without a reply.
	Text string `json:"text,omitempty"`
	By   string `json:"by,omitempty"`
}

// AnswerIn is the reverse of [Answer.Comment].
func AnswerIn(comment string) (Answer, bool) {
	quoted, text, _ := strings.Cut(comment, "\n\n")
	question, ok := strings.CutPrefix(quoted, "> ")
	return Answer{Question: strings.ReplaceAll(question, "\n> ", "\n"), Text: text}, ok
}

// Comment is the answer as it is kept on its bead.
func (a Answer) Comment() string {
	return "> " + strings.ReplaceAll(a.Question, "\n", "\n> ") + "\n\n" + a.Text
}

// Answered lets the loop go on with a bead, with its counts and tier as they were. It gives ErrAnswered
// unless the question is the open one.
type Answered struct{ Answer Answer }

func (e Answered) apply(r *Record, _ time.Time) error {
	if r.Context.Question == "" || r.Context.Question != e.Answer.Question {
		return ErrAnswered
	}
	r.Context.close(e.Answer)
	if parked := r.Parked(); parked != nil && parked.For == OpenQuestion {
		r.become(Free{})
	}
	return nil
}

func (c *Context) close(answer Answer) {
	c.Question, c.Answers = "", append(slices.Clip(c.Answers), answer)
}

// Reviewable reports whether a person can approve or reject the kept result. One that is approved but
// could not land can still be sent back.
func (r Record) Reviewable() bool {
	return r.Passed() && !r.Live() && r.Parked() == nil
}

func (r Record) stillShows(seen Kept) error {
	if !r.Reviewable() || r.Kept.Attempt != seen.Attempt || r.Kept.Commit != seen.Commit || r.Kept.Stage != seen.Stage {
		return ErrDecided
	}
	return nil
}

// Accepted is a person's approval of the result that they saw. It gives ErrDecided for any other.
type Accepted struct {
	Seen Kept
	By   string
}

func (e Accepted) apply(r *Record, _ time.Time) error {
	if err := r.stillShows(e.Seen); err != nil {
		return err
	}
	r.Kept = r.Kept.at(Approved)
	r.Kept.ApprovedBy = e.By
	return nil
}

// Rejected sends back the result that a person saw. It gives ErrDecided for any other.
type Rejected struct {
	Seen       Kept
	By, Detail string
	Findings   []Finding
	Rules      Rules
}

func (e Rejected) apply(r *Record, now time.Time) error {
	if err := r.stillShows(e.Seen); err != nil {
		return err
	}
	r.release()
	r.outdateRedBase()
	r.end(Ending{
		Cause: Wrong, Detail: e.Detail, Setback: e.By + " reviewed it and asked for changes.",
		Power: r.Kept.Power, Verdict: &Verdict{Findings: e.Findings, Rejected: true, Essence: r.Kept.Essence},
		Finished: r.Kept,
	}, e.Rules, now)
	return nil
}

// CooldownCleared lets the loop try a bead again at once.
type CooldownCleared struct{}

func (CooldownCleared) apply(r *Record, _ time.Time) error {
	r.Retry.After = time.Time{}
	return nil
}

// Unblocked gives a parked bead a full count of attempts and a full budget again. An open question goes unanswered.
type Unblocked struct{}

func (Unblocked) apply(r *Record, _ time.Time) error {
	if r.Parked() != nil {
		r.startOver()
	}
	return nil
}

func (r *Record) startOver() {
	if r.Parked() != nil {
		r.become(Free{})
	}
	r.Retry = r.Retry.uncounted()
	r.Spent.restart(r.runningAttempt())
	if red := r.RedBase; red != nil {
		r.RedBase = &RedBase{Commit: red.Commit, Before: red.Before.uncounted(), Kept: red.Kept}
	}
	if question := r.Context.Question; question != "" {
		r.Context.close(Answer{Question: question})
	}
}

func (r Retry) uncounted() Retry {
	r.Attempts, r.Idle, r.Deaths, r.Conflicts, r.After = 0, 0, 0, 0, time.Time{}
	return r
}

// Reopened starts a bead again at the lowest tier. A result that waited to land becomes one to rework.
// A landing stays: the bead's reopening line overrides it, so branches without that line still leave the bead alone.
type Reopened struct {
	// InRequest is set if the bead's own request is still open. The next attempt then revises that.
	InRequest bool
}

func (e Reopened) apply(r *Record, _ time.Time) error {
	r.startOver()
	r.Retry.Power, r.RedBase = 0, nil
	if r.Passed() && !r.Running() {
		r.Kept = r.Kept.at(Rework)
	}
	if !e.InRequest || r.Request == nil {
		r.Request = nil
		return nil
	}
	if r.Landing() != nil {
		r.become(Free{})
	}
	if r.Request.Revision == nil {
		request := *r.Request
		request.Revision = &Revision{Feedback: []Finding{{Severity: "high", Summary: reopenedFeedback}}}
		r.Request, r.Retry.Setback = &request, revisionSetback
	}
	return nil
}

const reopenedFeedback = "A person has reopened the bead. Make the change meet its text and its comments as they are now."
