package harness

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	firstPause = 2 * time.Second
	// A fault is waited out for so long in all, or for patienceAtWork if there is work to lose or the
	// server has said when it will end. A longer one is the loop's business.
	patienceUnanswered  = time.Minute
	patienceUnreachable = 3 * time.Second
)

// retries is what one request has been through so far.
type retries struct {
	count  int
	waited time.Duration
}

// next returns how long to wait before a failed request is made again, or false if it should not be.
func (r *retries) next(failure *Failure, worked, unreachable bool) (time.Duration, bool) {
	if failure.Cause != Server && failure.Cause != RateLimit {
		return 0, false
	}
	pause, patience := firstPause<<r.count, patienceUnanswered
	pause -= rand.N(pause / 4) // so that jobs do not all come back together
	switch {
	case worked || !failure.ResetAt.IsZero():
		pause, patience = max(pause, time.Until(failure.ResetAt)), patienceAtWork
	case unreachable: // most likely a local server that has not been started
		patience = patienceUnreachable
	}
	r.count++
	r.waited += pause
	return pause, r.waited <= patience
}

func sleep(ctx context.Context, pause time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(pause):
	}
}
