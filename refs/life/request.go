package life

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Request is a branch that was made to be merged, and its pull request. It is kept in the record of
// its bead or, if the beads of an epic share it, in the epic's.
type Request struct {
	Branch string `json:"branch"`
	// Shared is set for an epic's.
	Shared bool    `json:"shared,omitempty"`
	Rounds []Round `json:"rounds"`
	// Number is 0 until the host has a request, and again once that has been closed.
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
	Draft  bool   `json:"draft,omitempty"`
	// Told counts the rounds that the host has been told of.
	Told int `json:"told,omitempty"`
	// AutoMerge is the commit that the host has been asked to merge.
	AutoMerge gitstore.OID `json:"auto_merge,omitempty"`
	// Handled has a key for each piece of feedback that has been taken up.
	Handled []string `json:"heard,omitempty"`
	// Revision is set from then until the answer is on the branch.
	Revision *Revision `json:"revision,omitempty"`
}

// Revision is feedback that has yet to be acted on.
type Revision struct {
	Feedback []Finding `json:"feedback"`
	// Merge is set if the base must be merged in.
	Merge bool `json:"merge,omitempty"`
	// From is the tip of the branch that the kept result began as.
	From gitstore.OID `json:"from,omitempty"`
}

// Round is one result that was put on a request's branch, with all that the request says of it.
type Round struct {
	Bead    bead.ID      `json:"bead"`
	Attempt AttemptID    `json:"attempt"`
	Commit  gitstore.OID `json:"commit"`
	At      time.Time    `json:"at"`
	// Revises is set for an answer to feedback. Reply is that answer in words, until it has been sent.
	Revises   bool   `json:"revises,omitempty"`
	Unchanged bool   `json:"unchanged,omitempty"`
	Reply     string `json:"reply,omitempty"`

	Checks  []string     `json:"checks,omitempty"`
	Verdict string       `json:"verdict,omitempty"`
	Model   string       `json:"model,omitempty"`
	Power   config.Power `json:"power,omitempty"`
	Proof   *Proof       `json:"proof,omitempty"`
	// Failures and SpentUSD are the bead's so far.
	Failures int     `json:"failures,omitempty"`
	SpentUSD float64 `json:"spent_usd,omitempty"`
}

// BranchPrefix begins the name of each branch that is made for a request. Git cannot have such names beside a branch
// that is called "ddx", and then they begin with SparePrefix.
const (
	BranchPrefix = "ddx/"
	SparePrefix  = "git-ddx/"
)

func isOurBranch(name string) bool {
	return strings.HasPrefix(name, BranchPrefix) || strings.HasPrefix(name, SparePrefix)
}

// revisionSetback tells an implementer what a round is.
const revisionSetback = "The change is on a branch that waits to be merged, and has had the feedback below. " +
	"The worktree holds all of it, with whatever people have added: keep their work. " +
	"What you change now becomes one more commit, so write the commit message for that alone. " +
	"It is posted as the reply, together with your notes for the reviewer. If nothing should change, say why."

// Last returns the latest round.
func (q Request) Last() Round { return q.Rounds[len(q.Rounds)-1] }

// Landing is where the request leaves its own bead. The closing line is the first round's.
func (q Request) Landing() Landing {
	last := q.Last()
	key := string(q.Rounds[0].Attempt)
	return Landing{Key: key, Commit: last.Commit, Branch: q.Branch, Proposed: true, Made: last.Made()}
}

// Revising reports whether the bead's next attempt is to answer feedback on a branch.
func (r Record) Revising() bool { return r.Request != nil && r.Request.Revision != nil }

// OpenFindings are the feedback that the bead is being revised for, and then the last review's findings.
func (r Record) OpenFindings() []Finding {
	if !r.Revising() {
		return r.Context.Findings
	}
	feedback := r.Request.Revision.Feedback
	others := slices.DeleteFunc(slices.Clone(r.Context.Findings), func(f Finding) bool { return slices.Contains(feedback, f) })
	return slices.Concat(feedback, others)
}

// beginRevision notes the tip of the branch that an attempt starts from, and drops a result that began as another.
func (r *Record) beginRevision(from gitstore.OID) {
	if from == "" || !r.Revising() || r.Request.Revision.From == from {
		return
	}
	request, revision := *r.Request, *r.Request.Revision
	revision.From = from
	request.Revision = &revision
	r.Request, r.Kept = &request, nil
}

// ErrOtherRequest reports that another of an epic's beads has begun a request meanwhile.
var ErrOtherRequest = errors.New("the epic has another branch by now")

// RoundAdded records a result on the branch of its owner's request. If the owner is the result's own bead,
// that ends the attempt. If it is an epic, the bead's own record gets [Published].
type RoundAdded struct {
	Owner  bead.ID
	Branch string
	// First is set if the round begins a new request. Replaces is then the branch of the owner's last one, or "".
	First    bool
	Replaces string
	Round    Round
}

// Landing is where the round leaves its bead.
func (e RoundAdded) Landing() Landing {
	landing := Landing{Key: string(e.Round.Attempt), Commit: e.Round.Commit, Branch: e.Branch, Proposed: true}
	landing.Made = e.Round.Made()
	if e.Owner != e.Round.Bead {
		landing.Epic = e.Owner
	}
	return landing
}

func (e RoundAdded) apply(r *Record, _ time.Time) error {
	request, shared := *cmp.Or(r.Request, &Request{}), e.Owner != e.Round.Bead
	switch {
	case slices.ContainsFunc(request.Rounds, func(round Round) bool { return round.Attempt == e.Round.Attempt }):
		return nil
	case e.First && shared && request.Branch != e.Replaces:
		return ErrOtherRequest
	case e.First || request.Branch != e.Branch:
		request = Request{Branch: e.Branch, Shared: shared}
	case e.Round.Revises:
		request.Revision = nil
	}
	if !shared {
		e.Round.Failures, e.Round.SpentUSD = r.Retry.Attempts, r.Spent.USD
	}
	request.Rounds = append(slices.Clip(request.Rounds), e.Round)
	r.Request = &request
	if shared {
		return nil
	}
	if err := r.heldBy(e.Round.Attempt); err != nil {
		return err
	}
	r.land(request.Landing())
	if request.Shared { // an epic's own commit closes nothing
		r.State = Free{}
	}
	return nil
}

// HostTold records what the host has been told of the request for a branch. What it leaves at zero stays as it is.
type HostTold struct {
	Branch string
	// Draft counts only with a URL.
	Number int
	URL    string
	Draft  bool
	// Rounds counts those that the host knows of.
	Rounds    int
	AutoMerge gitstore.OID
}

// Onto returns a request as the event leaves it.
func (e HostTold) Onto(request Request) *Request {
	if e.URL != "" {
		request.Number, request.URL, request.Draft = e.Number, e.URL, e.Draft
	}
	request.Told, request.AutoMerge = max(request.Told, e.Rounds), cmp.Or(e.AutoMerge, request.AutoMerge)
	request.Rounds = slices.Clone(request.Rounds)
	for i := range min(request.Told, len(request.Rounds)) {
		request.Rounds[i].Reply = ""
	}
	return &request
}

func (e HostTold) apply(r *Record, _ time.Time) error {
	if r.Request != nil && r.Request.Branch == e.Branch {
		r.Request = e.Onto(*r.Request)
	}
	return nil
}

// takeBack readies the owner of a request, as that was seen, for a revision, with the counts and the tier that
// it had when it last pushed. It gives ErrDecided if somebody has taken up feedback or added a round meanwhile.
func (r *Record) takeBack(owner bead.ID, seen Request) error {
	now := r.Request
	if r.Live() || now == nil || now.Last().Attempt != seen.Last().Attempt ||
		!slices.Equal(now.Handled, seen.Handled) || !reflect.DeepEqual(now.Revision, seen.Revision) {
		return ErrDecided
	}
	if now.Revision != nil { // it is back already
		r.release()
		return nil
	}
	r.State, r.Kept, r.Retry = Free{}, nil, Retry{Setback: revisionSetback}
	for _, round := range slices.Backward(now.Rounds) {
		if round.Bead == owner {
			r.Retry.Attempts, r.Retry.Power = round.Failures, round.Power
			r.Spent.USD += round.SpentUSD
			break
		}
	}
	return nil
}

// SentBack makes feedback on a request the next attempt of its owner. It counts as a review that failed.
type SentBack struct {
	Owner    bead.ID
	Seen     Request
	Revision Revision
	// Keys name the pieces of feedback.
	Keys   []string
	Detail string
	// OnlyConflict is set if nothing calls for a stronger model.
	OnlyConflict bool
	// Reasons are those of the findings in which a person says what is wrong.
	Reasons []Finding
	Rules   Rules
}

func (e SentBack) apply(r *Record, now time.Time) error {
	if err := r.takeBack(e.Owner, e.Seen); err != nil {
		return err
	}
	request := *r.Request
	request.Handled, request.Revision = slices.Concat(request.Handled, e.Keys), &e.Revision
	r.Request = &request
	r.Experience.remark(e.Reasons, now)
	ending := Ending{Cause: Wrong, Detail: e.Detail, Setback: revisionSetback}
	if !e.OnlyConflict {
		ending.Power = request.Last().Power
	}
	r.end(ending, e.Rules, now)
	return nil
}

// RequestClosed parks a bead whose request was closed without a merge. If a person unblocks it, it is
// revised from its branch, in a new request.
type RequestClosed struct {
	Owner bead.ID
	Seen  Request
	Why   string
}

func (e RequestClosed) apply(r *Record, _ time.Time) error {
	if err := r.takeBack(e.Owner, e.Seen); err != nil {
		return err
	}
	old := r.Request
	revision := *cmp.Or(old.Revision, &Revision{})
	revision.Feedback = append(slices.Clip(revision.Feedback), Finding{Severity: "high", Summary: e.Why})
	r.Request = &Request{
		Branch: old.Branch, Shared: old.Shared, Rounds: old.Rounds, Told: len(old.Rounds), Handled: old.Handled, Revision: &revision,
	}
	if r.Passed() {
		r.Kept = r.Kept.at(Rework)
	}
	r.park(ClosedRequest, e.Why)
	return nil
}
