package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// maxStreak is how many beads in a row may meet the same agent failure before it counts as an outage.
const maxStreak = 3

// watchForOutage stops the loop when the agents of different beads keep crashing in one way, which
// is then hardly their doing, and takes those failures back. Timeouts stop it too, but count: they have been paid for
// in full, and a bead can be too large.
func (l *loop) watchForOutage(ctx context.Context, r attempt.Report) {
	result := r.Result
	if result.Fault != "" {
		return
	}
	crashed := result.Status == refs.ExecutionFailed || result.Status == refs.ReviewFailed && result.Review == nil
	if r.Advanced && errors.Is(r.Failure, run.ErrTimeout) { // the agent works, and needs more time
		crashed = false
	}
	if !crashed || len(l.streak) > 0 && signature(l.streak[0]) != signature(result) {
		l.streak = nil
	}
	if !crashed {
		return
	}
	l.streak = append(l.streak, result)
	beads := map[bead.ID]bool{}
	for _, failed := range l.streak {
		beads[failed.BeadID] = true
	}
	if len(beads) < maxStreak && l.summary.StopReason != Failing {
		return
	}
	l.stopAs(Failing, hint.With(fmt.Errorf("%d beads in a row failed in the same way: %s", len(beads), result.Detail),
		"run 'git ddx show %s' to look closer", result.AttemptID))
	if errors.Is(r.Failure, run.ErrTimeout) {
		return
	}
	l.w.Notices.Condition("that looks like an outage, so those failures do not count against the beads")
	for _, failed := range l.streak {
		err := l.w.Project.Ledger.Send(context.WithoutCancel(ctx), failed.BeadID, life.Outage{})
		if err != nil && !errors.Is(err, refs.ErrUnshared) {
			l.w.Notices.Condition(fmt.Sprintf("the failure still counts against %s: %v", failed.BeadID, err))
		}
	}
	l.streak = nil
}

// signature is a failure without the bead's name and without digits, since times and request IDs differ
// between two reports of one outage.
func signature(r refs.Result) string {
	detail := strings.NewReplacer(string(r.AttemptID), "", string(r.BeadID), "").Replace(r.Detail)
	return strings.Join(strings.FieldsFunc(detail, unicode.IsDigit), "")
}
