package report

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/refs/life"
)

// FlakyCheck is a check that has failed and then passed on the same tree.
type FlakyCheck struct {
	Check string `json:"check"`
	// Flakes counts the times, and Last is the latest attempt in which it happened.
	Flakes int            `json:"flakes"`
	Last   life.AttemptID `json:"last_attempt_id"`
}

// flakyChecks returns those of the attempts that ended since a time, the flakiest first.
func (h history) flakyChecks(since time.Time) []FlakyCheck {
	byName := map[string]FlakyCheck{}
	for _, r := range h.results {
		for _, name := range r.FlakyChecks() {
			if !r.Ended().Before(since) {
				byName[name] = FlakyCheck{name, byName[name].Flakes + 1, r.AttemptID}
			}
		}
	}
	checks := slices.AppendSeq([]FlakyCheck{}, maps.Values(byName))
	slices.SortFunc(checks, func(a, b FlakyCheck) int { return cmp.Or(b.Flakes-a.Flakes, strings.Compare(a.Check, b.Check)) })
	return checks
}
