package mergequeue

import "time"

// The sizes of a Window.
const (
	firstWindow = 32
	minWindow   = 3
	maxWindow   = 256
)

// Window is how far back in the queue results are checked. The zero value is the first size.
type Window struct{ grown int }

// Size is the number of places.
func (w Window) Size() int { return firstWindow + w.grown }

// Landed widens the window by one for each landing.
func (w Window) Landed(results int) Window { return windowOf(w.Size() + results) }

// Wasted halves the window after checks were run for nothing.
func (w Window) Wasted() Window { return windowOf(w.Size() / 2) }

func windowOf(size int) Window { return Window{min(max(size, minWindow), maxWindow) - firstWindow} }

// Outlook is what a worker's first result is waiting for.
type Outlook struct {
	// Turns counts the pushes that other workers have to make before ours.
	Turns int
	// Checking is set while the result's own check runs.
	Checking bool
	// RoundTrip is how long the last fetch took.
	RoundTrip time.Duration
	// Stalled is how long it is since anything ahead changed, or the check began or ended.
	Stalled time.Duration
}

// PollDelay returns how long after one fetch to make the next. Every turn ahead but the first takes a
// fetch and a push at least, so asking any sooner would be in vain.
func PollDelay(o Outlook) time.Duration {
	least := 20 * time.Millisecond
	if o.Checking { // only to learn that the check is in vain
		least = 2 * time.Second
	}
	turns := time.Duration(2*o.Turns-1) * o.RoundTrip
	return max(least, min(o.Stalled/4, 30*time.Second), min(turns, time.Minute))
}

// Outpaced reports whether a result should give up the head of the queue, after so many of its checks
// there were voided by other people's pushes. Quick checks get more tries, since they hold nobody up.
func Outpaced(lost int, atHead time.Duration) bool {
	return lost >= 3 && atHead >= 10*time.Second || lost >= 20
}
