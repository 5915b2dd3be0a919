// Package retry repeats an operation, with waits that grow. It is not part of git-ddx's public interface.
package retry

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"
)

// Policy says how often to try, and how long to wait in between.
type Policy struct {
	// First is the longest that the first wait can be. Each later one is twice the last, up to Max.
	First, Max time.Duration
	// Eager makes the second try at once, and starts waiting after that.
	Eager bool
	// Tries limits the number of tries; 0 is no limit.
	Tries int
}

// Races is the policy for a compare-and-swap that another process won.
func Races() Policy { return Policy{First: 30 * time.Millisecond, Max: 2 * time.Second, Eager: true} }

// Limit returns the policy with a limit on the number of tries.
func (p Policy) Limit(tries int) Policy {
	p.Tries = tries
	return p
}

// Do calls try until it succeeds, again says that its error is final, or the tries are used up. It
// returns try's last error, or the cause of ctx's end if that comes during a wait.
func (p Policy) Do(ctx context.Context, again func(error) bool, try func() error) error {
	for failures := 1; ; failures++ {
		err := try()
		if err == nil || failures == p.Tries || !again(err) {
			return err
		}
		if err := Sleep(ctx, p.Delay(failures)); err != nil {
			return err
		}
	}
}

// Delay returns the wait after a number of failures in a row. It is random within the upper half
// of its range, so that processes which have collided do not collide again.
func (p Policy) Delay(failures int) time.Duration {
	if p.Eager {
		failures--
	}
	if failures < 1 {
		return 0
	}
	longest := p.First
	for ; failures > 1 && longest < p.Max; failures-- {
		longest *= 2
	}
	longest = min(longest, p.Max)
	return longest - rand.N(longest/2+1)
}

// On returns a test for [Policy.Do] that accepts the errors which match any of the targets.
func On(targets ...error) func(error) bool {
	return func(err error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
}

// Sleep waits, or returns the cause of ctx's end.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return context.Cause(ctx)
}
