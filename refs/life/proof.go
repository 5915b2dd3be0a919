package life

import "strings"

// Proof is what two experiments have shown of a result's tests.
type Proof struct {
	// OldTests is how the base's tests did on the new code.
	OldTests OldTests `json:"old_tests"`
	// NewTests and Verify are how the result's tests, and the bead's own check, did on the base's code.
	NewTests Before `json:"new_tests"`
	Verify   Before `json:"verify"`
}

// OldTests is how the tests that a change edits would have done.
type OldTests string

// The kinds of OldTests.
const (
	Untouched OldTests = "untouched" // it edits none, though it may add some
	OldPass   OldTests = "pass"
	OldFail   OldTests = "fail"
)

// Before is how something that passes with a change does without it.
type Before string

// The kinds of Before.
const (
	NoneBefore Before = "none" // there is no such thing
	FailBefore Before = "fail_before"
	PassBefore Before = "pass_before"
)

// BeforeOf returns the outcome of something that was tried, or not.
func BeforeOf(tried, failed bool) Before {
	switch {
	case !tried:
		return NoneBefore
	case failed:
		return FailBefore
	}
	return PassBefore
}

// Sentence says the proof in words. It is empty for a nil Proof.
func (p *Proof) Sentence() string {
	if p == nil {
		return ""
	}
	parts := []string{map[OldTests]string{
		Untouched: "The old tests are untouched",
		OldPass:   "The old tests still pass on the new code",
		OldFail:   "The old tests fail on the new code",
	}[p.OldTests], map[Before]string{
		NoneBefore: "no new tests were tried",
		FailBefore: "the new tests fail on the old code",
		PassBefore: "the new tests pass on the old code too, so they show nothing about the change",
	}[p.NewTests], map[Before]string{
		FailBefore: "the bead's verify command fails on the old code",
		PassBefore: "the bead's verify command passes on the old code too, so it shows nothing",
	}[p.Verify]}
	return strings.TrimSuffix(strings.Join(parts, "; "), "; ") + "."
}

// Provenance is how a landing was made. It is kept in the claim, since the evidence stays in one clone by default.
type Provenance struct {
	Model string `json:"model,omitempty"`
	// Review says who approved it, and why.
	Review string `json:"review,omitempty"`
	Proof  *Proof `json:"proof,omitempty"`
	// CostUSD is that of all the bead's attempts.
	CostUSD float64 `json:"cost_usd"`
}

// Made returns what a round says of how it was made, or nil if it says nothing.
func (r Round) Made() *Provenance {
	if r.Verdict == "" {
		return nil
	}
	return &Provenance{Model: r.Model, Review: r.Verdict, Proof: r.Proof, CostUSD: r.SpentUSD}
}

// Approval words a reviewer's approval.
func Approval(by, summary string) string {
	return strings.TrimSuffix("approved by "+by+": "+summary, ": ")
}
