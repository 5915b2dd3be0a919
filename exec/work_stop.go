package exec

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/git-ddx/git-ddx/exec/internal/policy"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// maxStreak is how many beads in a row may meet the same agent failure before it counts as an outage.
const maxStreak = 3

// stopFor starts no more attempts. Those that are running go on to their end.
func (l *loop) stopFor(end *ending) { l.stopAs(StopReason(end.fault), end.cause) }

func (l *loop) stopAs(reason StopReason, cause error) {
	if s := &l.summary; s.Err == nil || reason == StopReason(refs.FaultInterrupted) {
		s.StopReason, s.StopDetail, s.Err = reason, cause.Error(), cause
	}
}

// absorb takes in an attempt that has ended, and decides whether the loop can go on.
func (l *loop) absorb(ctx context.Context, r report) {
	id := r.result.BeadID
	delete(l.running, id)
	delete(l.waiting, id)
	l.summary.add(r.result)
	if r.err != nil {
		l.stopFor(faulted(refs.FaultEnvironment, r.err))
	}
	l.watchForOutage(ctx, r)

	switch r.result.Fault {
	case "", refs.FaultClaimLost, refs.FaultSuperseded:
		if r.end == nil {
			l.refusal = nil
		}
	case refs.FaultOffline:
		l.setAside[id] = true
	case refs.FaultRefused: // a host may object to one change, or to all; the next landing tells which
		if l.setAside[id] = true; l.refusal != nil || l.options.Once {
			l.stopFor(r.end)
		}
		l.refusal = r.end
	case refs.FaultBusy:
		l.waiting[id] = l.checkoutState(ctx)
	case refs.FaultRateLimit, refs.FaultQuota, refs.FaultServer: // another account may serve
		if l.options.Once {
			l.stopFor(r.end)
		}
	case refs.FaultNetwork:
		if l.options.PollInterval == 0 || l.options.Once {
			l.stopFor(r.end)
		}
	default:
		l.stopFor(r.end)
	}
}

// watchForOutage stops the loop when different beads keep failing in one way, which is then hardly
// their doing, and takes those failures back. Timeouts stop it too, but count: they have been paid for
// in full, and a bead can be too large.
func (l *loop) watchForOutage(ctx context.Context, r report) {
	result := r.result
	if result.Fault != "" {
		return
	}
	crashed := result.Status == refs.ExecutionFailed || result.Status == refs.ReviewFailed && result.Review == nil ||
		result.Status == refs.CheckFailed && r.end.check != ""
	if !crashed || len(l.streak) > 0 && gist(l.streak[0]) != gist(result) {
		l.streak = nil
	}
	if !crashed {
		return
	}
	l.streak = append(l.streak, result)
	beads := map[bead.ID]bool{}
	for _, failure := range l.streak {
		beads[failure.BeadID] = true
	}
	if len(beads) < maxStreak && l.summary.StopReason != Failing {
		return
	}
	l.stopAs(Failing, hint.With(fmt.Errorf("%d beads in a row failed in the same way: %s", len(beads), result.Detail),
		"run 'git ddx show %s' to look closer", result.AttemptID))
	if errors.Is(r.end, errTimeout) {
		return
	}
	l.notice("that looks like an outage or a broken base, so those failures do not count against the beads")
	for _, failure := range l.streak {
		_, err := l.Ledger.Update(context.WithoutCancel(ctx), failure.BeadID, func(c *refs.Claim) error {
			if c.Live || c.Attempts == 0 {
				return refs.ErrUnchanged
			}
			c.Progress = policy.Forgive(c.Progress)
			return nil
		})
		if err != nil && !errors.Is(err, refs.ErrUnshared) {
			l.notice(fmt.Sprintf("the failure still counts against %s: %v", failure.BeadID, err))
		}
	}
	l.streak = nil
}

// gist is a failure without the bead's name and without digits, since times and request IDs differ
// between two reports of one outage.
func gist(r refs.Result) string {
	detail := strings.NewReplacer(string(r.AttemptID), "", string(r.BeadID), "").Replace(r.Detail)
	return strings.Join(strings.FieldsFunc(detail, unicode.IsDigit), "")
}
