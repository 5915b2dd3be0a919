package life

import (
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// Stored is a record as format 1 of a claim spells it.
type Stored struct {
	Holder *Holder `json:"holder"`
	storedProgress
	Context
	Landing *Landing `json:"landed,omitempty"`
	Parked  string   `json:"parked,omitempty"`
	// ParkedFor is missing from the records of the releases up to 7c18c23.
	ParkedFor ParkReason     `json:"parked_for,omitempty"`
	Declined  bool           `json:"declined,omitempty"`
	RedBase   *storedRedBase `json:"mending,omitempty"`
	// SpentUSD leaves out the holder's attempt.
	SpentUSD float64     `json:"spent_usd,omitempty"`
	Charges  Charges     `json:"charges,omitempty"`
	Earlier  []AttemptID `json:"earlier_charges,omitempty"`
	Request  *Request    `json:"proposal,omitempty"`
	Rules    Rules       `json:"limits,omitzero"`

	Experience Experience `json:"experience,omitzero"`
}

type storedProgress struct {
	Retry
	Kept *Kept `json:"kept,omitempty"`
}

type storedRedBase struct {
	Commit gitstore.OID   `json:"base"`
	Before storedProgress `json:"before"`
}

// Store returns the record as it is stored.
func (r Record) Store() Stored {
	s := Stored{
		Holder: r.Holder(), storedProgress: storedProgress{r.Retry, r.Kept}, Context: r.Context, Landing: r.Landing(),
		SpentUSD: max(r.Spent.USD-r.running(), 0), Charges: r.Spent.Charges, Request: r.Request, Rules: r.Rules,
		Earlier: r.Spent.Earlier, Experience: r.Experience,
	}
	if parked := r.Parked(); parked != nil {
		s.Parked, s.ParkedFor, s.Declined = parked.Why, parked.For, parked.For == KeptClashing
	}
	if red := r.RedBase; red != nil {
		s.RedBase = &storedRedBase{red.Commit, storedProgress{red.Before, red.Kept}}
	}
	return s
}

// Load returns the record of a bead. lapsed is asked only if it has a holder.
func (s Stored) Load(id bead.ID, lapsed func(Holder) bool) Record {
	r := Record{
		State: s.unheld(), Kept: s.Kept, Retry: s.Retry, Context: s.Context,
		Spent: Spent{s.SpentUSD, s.Charges, s.Earlier}, Request: s.request(id), Rules: s.Rules, Experience: s.Experience,
	}
	if s.Holder != nil {
		r.State = Held{Holder: *s.Holder, Lapsed: lapsed(*s.Holder), Then: r.State}
		r.Spent.USD += r.running()
	}
	if red := s.RedBase; red != nil {
		r.RedBase = &RedBase{red.Commit, red.Before.Retry, red.Before.Kept}
	}
	return r
}

func (s Stored) unheld() State {
	switch {
	case s.Landing != nil:
		return s.Landing.state()
	case s.Parked != "" || s.Declined:
		return Parked{s.parkReason(), s.Parked}
	case s.Kept != nil && s.Kept.Stage == Human:
		return AwaitingPerson{}
	}
	return Free{}
}

func (s Stored) parkReason() ParkReason {
	switch {
	case s.ParkedFor != "":
		return s.ParkedFor
	case s.Declined:
		return KeptClashing
	case s.Question != "":
		return OpenQuestion
	case strings.HasPrefix(s.Parked, "parked after costing"):
		return OutOfMoney
	case strings.HasPrefix(s.Parked, "parked after attempt"):
		return OutOfAttempts
	case strings.HasPrefix(s.Parked, "its pull request was closed"):
		return ClosedRequest
	}
	return ForPerson
}

// request leaves out one that git-ddx could not have written, since no other may say where a push goes.
// The release ff6d162 stored only the landing.
func (s Stored) request(id bead.ID) *Request {
	switch q, l := s.Request, s.Landing; {
	case q != nil && len(q.Rounds) > 0 && q.Told >= 0 && isOurBranch(q.Branch):
		return q
	case l != nil && l.Proposed && l.Epic == "" && s.Rules == Rules{} && isOurBranch(l.Branch):
		return &Request{Branch: l.Branch, Rounds: []Round{{Bead: id, Attempt: AttemptID(l.Key), Commit: l.Commit}}, Told: 1}
	}
	return nil
}
