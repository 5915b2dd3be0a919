package refs

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Claim is the latest commit on a bead's claim ref: who holds the bead, and what the next attempt
// on any machine needs to know. The zero Claim is that of a bead which nobody has tried.
type Claim struct {
	Version int     `json:"version"`
	Holder  *Holder `json:"holder"`
	Progress
	// Charges outlast the bead's progress, because they count towards every clone's budget for the day.
	Charges Charges `json:"charges,omitempty"`
	// Proposal outlasts it too, because it spans the attempts that revise one branch.
	Proposal *Proposal `json:"proposal,omitempty"`
	// Order is the merge queue. Only a branch's record has it, and no bead's.
	Order []AttemptID `json:"order,omitempty"`

	// Live is set while Holder's lease lasts and, if it is a worker of this clone, that worker lives.
	Live bool `json:"-"`
	// Rev is the commit that this was read from.
	Rev gitstore.OID `json:"-"`
	// Err is set, by [Ledger.Claims] only, if the record could not be read.
	Err error `json:"-"`
}

// Holder is a person or a worker that has claimed a bead.
type Holder struct {
	gitstore.Person
	Host string `json:"host"`
	// Worker is empty for a person.
	Worker  WorkerID  `json:"worker,omitempty"`
	Token   AttemptID `json:"token"`
	Since   time.Time `json:"since"`
	Expires time.Time `json:"expires"`
	// Reviewing is set once the holder has a finished result.
	Reviewing bool `json:"reviewing,omitempty"`
	// Offline is set if the remote never agreed to this claim.
	Offline bool `json:"offline,omitempty"`
	// Queued is set while the holder's result is in a merge queue.
	Queued *Queued `json:"queued,omitempty"`
}

func (h Holder) String() string {
	if h.Worker != "" {
		return fmt.Sprintf("%s's worker on %s", h.Name, h.Host)
	}
	return h.Name
}

// Progress is what attempts at a bead have established so far.
type Progress struct {
	// Attempts counts the failures that were the bead's own.
	Attempts int `json:"attempts,omitempty"`
	// Idle counts those in which the agent changed nothing.
	Idle int `json:"idle,omitempty"`
	// Conflicts counts the landings in a row that did not apply.
	Conflicts int `json:"conflicts,omitempty"`
	// Collides lists the files in which they conflicted. Whoever holds the bead has those reserved.
	Collides []string `json:"collides,omitempty"`
	// Forgiven counts the failures that were taken back as an outage's doing.
	Forgiven int `json:"forgiven,omitempty"`
	// Power is the least that the next implementer should have.
	Power      config.Power `json:"power,omitempty"`
	RetryAfter time.Time    `json:"retry_after,omitzero"`
	// Findings are those of the last review, until another replaces them.
	Findings []Finding `json:"findings,omitempty"`
	// Setback is what went wrong last, in words for the next agent.
	Setback string  `json:"setback,omitempty"`
	Kept    *Kept   `json:"kept,omitempty"`
	Landed  *Landed `json:"landed,omitempty"`
	// Account is what the last implementer said of its work.
	Account string `json:"account,omitempty"`
	// Question is what an agent waits to be told. The bead is parked while it is open.
	Question string   `json:"question,omitempty"`
	Answers  []Answer `json:"answers,omitempty"`
	// Filed lists the beads that attempts have filed apart from a landing.
	Filed []bead.ID `json:"filed,omitempty"`
	Split *Parts    `json:"split,omitempty"`
	// SpentUSD is the metered cost of the attempts so far.
	SpentUSD float64 `json:"spent_usd,omitempty"`
	// Mending is set while the bead is being tried on a base that fails its checks.
	Mending *Mending `json:"mending,omitempty"`
	// Parked is the reason for which the loop has left the bead to a person. On a claim that a worker
	// holds, it tells that worker to stop.
	Parked   string `json:"parked,omitempty"`
	Declined bool   `json:"declined,omitempty"`
}

// Parts are what a bead has been split into.
type Parts struct {
	// Beads are its children and prerequisites.
	Beads []bead.ID `json:"beads"`
	// Times counts the splits.
	Times int `json:"times"`
	// Confirm is set until the bead has been judged on what its children have landed.
	Confirm bool `json:"confirm,omitempty"`
	// Attempt made the last split, at this tier.
	Attempt AttemptID    `json:"attempt"`
	Harness string       `json:"harness,omitempty"`
	Model   string       `json:"model,omitempty"`
	Power   config.Power `json:"power,omitempty"`
}

// Mending marks attempts that count only for as long as the base fails.
type Mending struct {
	// Base is the commit that was first found to fail.
	Base gitstore.OID `json:"base"`
	// Before is the progress that the bead gets back when the base passes.
	Before Progress `json:"before"`
}

// Stage is what a kept result needs next.
type Stage string

// The stages of a kept result.
const (
	Rework     Stage = "rework"     // an implementer starts from it
	Conflicted Stage = "conflicted" // an implementer resolves its conflicts or, if Collides names none, starts afresh
	Unreviewed Stage = "unreviewed" // checks and review
	Human      Stage = "human"      // a person's decision
	Approved   Stage = "approved"   // checks and landing
)

// Kept is a result that has not landed. Its commit is on Attempt's iteration ref, which another
// clone has only after a sync.
type Kept struct {
	Attempt AttemptID    `json:"attempt"`
	Commit  gitstore.OID `json:"commit"`
	Stage   Stage        `json:"stage"`
	// Brief fingerprints what the bead asked for when the result was made.
	Brief   string       `json:"brief"`
	Harness string       `json:"harness,omitempty"`
	Model   string       `json:"model,omitempty"`
	Power   config.Power `json:"power,omitempty"`
	// CutShort says what stopped the implementer, if it did not finish.
	CutShort string `json:"cut_short,omitempty"`
	// Notes are what the implementer had to say to the reviewer.
	Notes string `json:"notes,omitempty"`
	// Blocked is set if the reviewer found its approach wrong, so that a conflict in it is not worth resolving.
	Blocked bool `json:"blocked,omitempty"`
	// Filed is set if its beads and comments are on the base already.
	Filed bool `json:"filed,omitempty"`
	// Concern says what calls for a person's review, unless every result gets one.
	Concern string `json:"concern,omitempty"`
	// Approval is the summary with which a model approved it, before it came to wait for a person.
	Approval string `json:"approval,omitempty"`
	// NoReview is set if it was approved under rules that asked for no reviewer.
	NoReview bool `json:"no_review,omitempty"`
	// ApprovedBy is the person who approved it, if one did.
	ApprovedBy string `json:"approved_by,omitempty"`
}

// Landed is the commit that closes a bead, so that branches and clones without it leave the bead alone.
type Landed struct {
	// Key identifies the commit through rebases: its attempt, or else a fingerprint.
	Key    string       `json:"key"`
	Commit gitstore.OID `json:"commit"`
	Branch string       `json:"branch"`
	// Proposed is set if Branch was made for this bead and waits to be merged.
	Proposed bool `json:"proposed,omitempty"`
	// Epic is set if Branch is that epic's, which its beads share.
	Epic bead.ID `json:"epic,omitempty"`
}

// message is the claim as a commit message: a line for 'git log', then the record.
func (c Claim) message(earlier []json.RawMessage) (string, error) {
	subject := "Released"
	switch {
	case c.Holder != nil:
		subject = "Held by " + strings.Join(strings.Fields(c.Holder.String()), " ")
	case len(c.Order) > 0:
		subject = fmt.Sprintf("Queue of %d", len(c.Order))
	case c.Landed != nil:
		subject = "Landed as " + c.Landed.Commit.Short()
	}
	record, err := c.record(earlier)
	return subject + "\n\n" + string(record), err
}

// record is the claim as JSON, with the unknown keys of earlier records. Where they differ, the first wins.
func (c Claim) record(earlier []json.RawMessage) (json.RawMessage, error) {
	c.Version = Version
	record, err := json.Marshal(c)
	for _, old := range earlier {
		record = keepUnknown(record, old)
	}
	return record, err
}

// recordIn returns the JSON in a claim's commit.
func recordIn(commit gitstore.Commit) json.RawMessage {
	_, record, _ := strings.Cut(commit.Message, "\n\n")
	return json.RawMessage(record)
}

func parseClaim(commit gitstore.Commit) (Claim, error) {
	var c Claim
	err := decodeRecord("claim", recordIn(commit), &c)
	c.Rev = commit.ID
	return c, err
}

// decodeRecord reads a versioned record. The version is read first and alone, because a newer
// record may differ in any other way.
func decodeRecord[T Claim | verbatim[Result] | archived](kind string, data []byte, into *T) error {
	var header struct{ Version int }
	if err := json.Unmarshal(data, &header); err != nil || header.Version < 1 {
		return junk(kind)
	}
	if header.Version > Version {
		return fmt.Errorf("%s format %d is newer than this git-ddx reads (%d); upgrade git-ddx", kind, header.Version, Version)
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%w: %w", junk(kind), err)
	}
	return nil
}
