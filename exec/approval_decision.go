package exec

import (
	"fmt"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/secret"
	"github.com/git-ddx/git-ddx/exec/run"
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

// submission returns what the decision is about.
func (d Decision) submission(p run.Project, needResult bool) (*Submission, error) {
	s, err := findSubmission(p, d.Bead, needResult)
	if err == nil && d.Seen != "" && d.Seen != s.Attempt {
		return nil, hint.With(fmt.Errorf("'%s' has a newer result than the one that you saw", s.BeadID), "look at that one first")
	}
	return s, err
}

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
