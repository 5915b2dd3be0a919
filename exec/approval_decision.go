package exec

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/secret"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Decision is a person's word on a submission.
type Decision struct {
	// Bead names the bead, as the user typed it.
	Bead string
	// Seen, if set, is the attempt whose result the person looked at. The decision then applies to no other.
	Seen life.AttemptID
	// Reason and Findings say what must change, and reach the next attempt.
	Reason   string
	Findings []life.Finding
}

// submission returns what the decision is about. Unless it says what was seen, that is whatever this clone
// last showed of the bead, if anything.
func (d Decision) submission(p run.Project, needResult bool) (*Submission, error) {
	s, err := findSubmission(p, d.Bead, needResult)
	if err != nil {
		return nil, err
	}
	shown, _ := os.ReadFile(shownFile(p, s.BeadID))
	if seen := cmp.Or(d.Seen, life.AttemptID(shown)); seen != "" && seen != s.Attempt {
		return nil, hint.With(fmt.Errorf("'%s' has a newer result than the one that you saw", s.BeadID),
			"look at that one first, with 'git ddx review show %s'", hint.Word(s.BeadID))
	}
	return s, nil
}

// NoteShown remembers that the user has been shown an attempt's result, so that a decision is about that one.
func NoteShown(p run.Project, id bead.ID, attempt life.AttemptID) error {
	return gitstore.ReplaceFile(shownFile(p, id), []byte(attempt))
}

// shownFile names the attempt whose result was last shown for a bead, until the user decides on it.
func shownFile(p run.Project, id bead.ID) string { return p.Repo.StatePath("shown", id.Encode()) }

// request returns a rejection's summary and findings, masked.
func (d Decision) request(masker *secret.Masker) (summary string, findings []life.Finding) {
	if strings.TrimSpace(d.Reason) != "" {
		findings = append(findings, life.Finding{Severity: "high", Summary: masker.Mask(d.Reason)})
	}
	for _, f := range d.Findings {
		findings = append(findings, life.Finding{Severity: f.Severity, Summary: masker.Mask(f.Summary), Location: masker.Mask(f.Location)})
	}
	if len(findings) > 0 {
		summary = findings[0].Summary
	}
	return summary, findings
}
