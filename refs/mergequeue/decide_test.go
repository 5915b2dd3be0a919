package mergequeue

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestDecide(t *testing.T) {
	theirs, unchecked := Entry{}, Entry{Ours: true, Placed: true}
	passed, failed := Entry{Ours: true, Placed: true, Verdict: Passed}, Entry{Ours: true, Placed: true, Verdict: Failed}
	for name, c := range map[string]struct {
		entries []Entry
		limits  Limits
		want    []Action
	}{
		"a queue of one needs no place":       {[]Entry{{Ours: true, Verdict: Passed}}, Limits{}, []Action{Land}},
		"a batch ends at another worker":      {[]Entry{passed, passed, theirs, passed}, Limits{}, []Action{Land, Land, Wait, Wait}},
		"all are checked at once":             {[]Entry{unchecked, theirs, unchecked}, Limits{}, []Action{Judge, Wait, Try}},
		"a failure counts only at the head":   {[]Entry{failed, failed}, Limits{}, []Action{Judge, Wait}},
		"and not before those ahead are in":   {[]Entry{passed, failed}, Limits{}, []Action{Land, Wait}},
		"what does not fit holds nobody up":   {[]Entry{{Fit: ClashesAhead}, passed}, Limits{}, []Action{Wait, Land}},
		"check_jobs goes to the first":        {[]Entry{unchecked, unchecked, unchecked}, Limits{Checks: 2}, []Action{Judge, Try, Wait}},
		"nothing is checked past the window":  {[]Entry{theirs, theirs, unchecked, unchecked}, Limits{Window: windowOf(3)}, []Action{Wait, Wait, Try, Wait}},
		"a stale check ends before a landing": {[]Entry{{Ours: true, Verdict: Passed, Job: Stale}}, Limits{}, []Action{Cancel}},
	} {
		assert.Equal(t, c.want, Decide(c.entries, c.limits), name)
	}
}

func TestWindow(t *testing.T) {
	var w Window
	assert.Equal(t, 34, w.Landed(2).Size())
	assert.Equal(t, 16, w.Wasted().Size())
	assert.Equal(t, 3, w.Wasted().Wasted().Wasted().Wasted().Size())
	assert.Equal(t, 256, w.Landed(1000).Size())
}

func TestPollDelay(t *testing.T) {
	const trip = 300 * time.Millisecond
	for want, outlook := range map[time.Duration]Outlook{
		20 * time.Millisecond: {Turns: 1},
		trip:                  {Turns: 1, RoundTrip: trip},
		19 * trip:             {Turns: 10, RoundTrip: trip},
		time.Minute:           {Turns: 1000, RoundTrip: trip},
		2 * time.Second:       {Checking: true, RoundTrip: trip},
		15 * time.Second:      {Turns: 1, RoundTrip: trip, Stalled: time.Minute},
		30 * time.Second:      {Checking: true, Stalled: time.Hour},
	} {
		assert.Equal(t, want, PollDelay(outlook), "%+v", outlook)
	}
}

func TestOutpaced(t *testing.T) {
	assert.False(t, Outpaced(2, time.Hour))
	assert.True(t, Outpaced(3, time.Minute))
	assert.False(t, Outpaced(3, time.Second))
	assert.True(t, Outpaced(20, time.Second))
}
