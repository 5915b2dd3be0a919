package life

import (
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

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
	// Branch is the one that it was judged for. An approval holds for no other.
	Branch string `json:"branch,omitempty"`
	// Fingerprint is that of what the bead asked for when the result was made.
	Fingerprint string       `json:"brief"`
	Harness     string       `json:"harness,omitempty"`
	Model       string       `json:"model,omitempty"`
	Power       config.Power `json:"power,omitempty"`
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
	// Approval is the summary with which a model approved it.
	Approval string `json:"approval,omitempty"`
	// NoReview is set if it was approved under rules that asked for no reviewer.
	NoReview bool `json:"no_review,omitempty"`
	// Proof is what the experiments showed, and OldOutput what the old tests printed if they failed.
	Proof     *Proof `json:"proof,omitempty"`
	OldOutput string `json:"old_output,omitempty"`
	// Essence fingerprints what it adds and removes.
	Essence string `json:"essence,omitempty"`
	// ApprovedBy is the person who approved it, if one did.
	ApprovedBy string `json:"approved_by,omitempty"`
}

func (k Kept) at(stage Stage) *Kept {
	k.Stage = stage
	return &k
}

// MadeFor reports whether the result was judged for a branch, or does not say for which.
func (k Kept) MadeFor(branch string) bool { return k.Branch == "" || k.Branch == branch }

// Finding is one thing that a reviewer wants changed.
type Finding struct {
	Severity string `json:"severity"`
	Summary  string `json:"summary"`
	Location string `json:"location"`
	// Lesson is one general sentence, if the fault is likely to recur.
	Lesson string `json:"lesson,omitempty"`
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
