package refs

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Proposal is a branch that was made to be merged, and its pull request. It is kept in the claim of
// its bead or, if the beads of an epic share it, in the epic's.
type Proposal struct {
	Branch string `json:"branch"`
	// Shared is set for an epic's.
	Shared bool    `json:"shared,omitempty"`
	Rounds []Round `json:"rounds"`

	// Number is 0 until a request is known, and again once that has been closed.
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
	Draft  bool   `json:"draft,omitempty"`
	// Told counts the rounds that the request has been told of.
	Told int `json:"told,omitempty"`
	// AutoMerge is the commit that the host has been asked to merge.
	AutoMerge gitstore.OID `json:"auto_merge,omitempty"`

	// Heard has a key for each piece of feedback that has been taken up.
	Heard []string `json:"heard,omitempty"`
	// Revision is set from then until the answer is on the branch.
	Revision *Revision `json:"revision,omitempty"`
}

// Revision is feedback that has yet to be acted on.
type Revision struct {
	Feedback []Finding `json:"feedback"`
	// Merge is set if the base must be merged in.
	Merge bool `json:"merge,omitempty"`
	// From is the tip of the branch that the claim's kept result began as.
	From gitstore.OID `json:"from,omitempty"`
}

// Round is one result that was put on a proposal's branch, with all that its request says of it.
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
	// Failures and SpentUSD are the bead's so far.
	Failures int     `json:"failures,omitempty"`
	SpentUSD float64 `json:"spent_usd,omitempty"`
}

// BranchPrefix begins the name of each branch that is made for a proposal.
const BranchPrefix = "ddx/"

// WaitsForBranch begins the detail of each result that was put on a proposal's branch.
const WaitsForBranch = "waits for the branch "

// sound reports whether a record is one that git-ddx could have written. No other may say where a push goes.
func (p *Proposal) sound() bool {
	return p != nil && len(p.Rounds) > 0 && p.Told >= 0 && strings.HasPrefix(p.Branch, BranchPrefix)
}

// Last returns the latest round.
func (p Proposal) Last() Round { return p.Rounds[len(p.Rounds)-1] }

// Proposed returns the claim's proposal, or nil. For a landing that the first release proposed, it makes one up.
func (c Claim) Proposed(id bead.ID) *Proposal {
	switch l := c.Landed; {
	case c.Proposal.sound():
		return c.Proposal
	case l != nil && l.Proposed && l.Epic == "" && strings.HasPrefix(l.Branch, BranchPrefix):
		return &Proposal{Branch: l.Branch, Rounds: []Round{{Bead: id, Attempt: AttemptID(l.Key), Commit: l.Commit}}, Told: 1}
	}
	return nil
}

// Revising reports whether the bead's next attempt is to answer feedback on a branch.
func (c Claim) Revising() bool {
	return c.Proposal.sound() && c.Proposal.Revision != nil
}

// OpenFindings are the feedback that the bead is being revised for, and then the last review's findings.
func (c Claim) OpenFindings() []Finding {
	if !c.Revising() {
		return c.Findings
	}
	feedback := c.Proposal.Revision.Feedback
	return slices.Concat(feedback, slices.DeleteFunc(slices.Clone(c.Findings), func(f Finding) bool { return slices.Contains(feedback, f) }))
}

// Addition is a round on its way to a proposal.
type Addition struct {
	// Owner is the bead whose claim has the proposal.
	Owner  bead.ID
	Branch string
	// First is set if the round begins a new proposal. Replaces is then the branch of the owner's last one, or "".
	First    bool
	Replaces string
	Round    Round
}

// Landed is where the addition leaves its bead.
func (a Addition) Landed() Landed {
	landed := Landed{Key: string(a.Round.Attempt), Commit: a.Round.Commit, Branch: a.Branch, Proposed: true}
	if a.Owner != a.Round.Bead {
		landed.Epic = a.Owner
	}
	return landed
}

// apply gives ErrBehind if another of an epic's beads has begun a proposal meanwhile.
func (a Addition) apply(c *Claim) error {
	var next Proposal
	if old := c.Proposed(a.Owner); old != nil {
		next = *old
	}
	shared := a.Owner != a.Round.Bead
	switch {
	case slices.ContainsFunc(next.Rounds, func(r Round) bool { return r.Attempt == a.Round.Attempt }):
		return nil
	case a.First && shared && next.Branch != a.Replaces:
		return ErrBehind
	case a.First || next.Branch != a.Branch:
		next = Proposal{Branch: a.Branch, Shared: shared}
	case a.Round.Revises:
		next.Revision = nil
	}
	next.Rounds = append(slices.Clip(next.Rounds), a.Round)
	c.Proposal = &next
	return nil
}

// Propose records a round and releases the claim. If a branch is given, that is in one atomic push with it, as in [Lease.Land].
func (s *Lease) Propose(ctx context.Context, a Addition, branch ...BranchPush) error {
	landed := a.Landed()
	release := func(c *Claim) { c.Holder, c.Progress = nil, Progress{Landed: &landed} }
	changes := []recordChange{s.change(release), {claimName(a.Owner), a.apply}}
	if landed.Epic == "" {
		changes = []recordChange{{s.name, func(c *Claim) error {
			if err := errors.Join(a.apply(c), s.held(release)(c)); err != nil {
				return err
			}
			landed.Key = string(c.Proposal.Rounds[0].Attempt) // the closing line is the first round's
			if c.Proposal.Shared {
				c.Landed = nil // an epic's own commit closes nothing
			}
			return nil
		}}}
	}
	return s.ledger.writeLeased(ctx, s.ledger.Online(), []*Lease{s}, changes, branch...)
}

// BeginRevision adds to a [Terms.Admit] the tip of the branch that the attempt starts from. A result
// that began as another tip is dropped.
func BeginRevision(admit func(*Claim) error, from gitstore.OID) func(*Claim) error {
	return func(c *Claim) error {
		if err := admit(c); err != nil || !c.Revising() || c.Proposal.Revision.From == from {
			return err
		}
		proposal, revision := *c.Proposal, *c.Proposal.Revision
		revision.From, proposal.Revision, c.Proposal, c.Kept = from, &revision, &proposal, nil
		return nil
	}
}

// AmendProposal records what a request has been told. change gets a copy, and must replace its lists and not edit them.
func AmendProposal(owner bead.ID, branch string, change func(*Proposal)) Transition {
	return infallible(func(c *Claim) {
		if old := c.Proposed(owner); old != nil && old.Branch == branch {
			next := *old
			change(&next)
			c.Proposal = &next
		}
	})
}

// SendBack makes a proposal, as it was seen, into next, and gives its bead progress from which to revise
// it. It gives ErrDecided if somebody else has taken up feedback or added a round meanwhile.
func SendBack(owner bead.ID, seen, next Proposal, progress Progress) Transition {
	return Transition{func(c *Claim) error {
		now := c.Proposed(owner)
		if c.Live || now == nil || now.Last().Attempt != seen.Last().Attempt || !slices.Equal(now.Heard, seen.Heard) || !reflect.DeepEqual(now.Revision, seen.Revision) {
			return ErrDecided
		}
		c.Proposal, c.Progress = &next, progress
		return nil
	}}
}
