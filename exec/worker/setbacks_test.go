package worker

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

var (
	draining = run.Options{}
	polling  = run.Options{PollInterval: time.Second}
)

func fault(f refs.Fault) *run.Failure { return run.ExternalFailure(f, errors.New(string(f))) }
func clean() string                   { return "clean" }

func TestWhatAFaultStops(t *testing.T) {
	type answer struct{ stops, holds bool }
	for f, want := range map[refs.Fault][2]answer{ // when draining, and when polling
		refs.FaultSuperseded:  {},
		refs.FaultRateLimit:   {},
		refs.FaultNetwork:     {{stops: true}, {}},
		refs.FaultCredentials: {{stops: true}, {stops: true}},
		refs.FaultOutpaced:    {{holds: true}, {holds: true}},
		refs.FaultBusy:        {{holds: true}, {holds: true}},
		refs.FaultRefused:     {{holds: true}, {holds: true}},
	} {
		for i, options := range []run.Options{draining, polling} {
			s, now := newSetbacks(options), time.Now()
			stops := s.afterAttempt("a", fault(f), now, clean)
			assert.Equal(t, want[i], answer{stops, s.holds("a", now, clean)}, "%s, %+v", f, options)
			assert.False(t, s.holds("b", now, clean))
		}
	}
}

func TestARefusalIsOneChangesUntilAnotherMeetsIt(t *testing.T) {
	s, now := newSetbacks(polling), time.Now()
	assert.False(t, s.afterAttempt("a", fault(refs.FaultRefused), now, clean))
	assert.False(t, s.holds("a", now.Add(time.Hour), clean))
	assert.False(t, s.afterAttempt("b", nil, now, clean))
	assert.Nil(t, s.unsettled())
	assert.False(t, s.afterAttempt("c", fault(refs.FaultRefused), now, clean))
	assert.True(t, s.afterAttempt("d", fault(refs.FaultRefused), now, clean))
}

func TestABusyCheckoutHoldsABeadUntilItChanges(t *testing.T) {
	s, now := newSetbacks(polling), time.Now()
	s.afterAttempt("a", fault(refs.FaultBusy), now, func() string { return "dirty" })
	assert.True(t, s.holds("a", now.Add(time.Hour), func() string { return "dirty" }))
	assert.False(t, s.holds("a", now, clean))
}

func TestAPollerOutlastsTheNetworkAndNotTheDisk(t *testing.T) {
	s := newSetbacks(polling)
	for range 100 {
		assert.False(t, s.afterDispatch(fault(refs.FaultNetwork)))
	}
	assert.Greater(t, s.untilNextPoll(), time.Minute)
	s.afterDispatch(nil)
	assert.Equal(t, time.Second, s.untilNextPoll())
	for n := 1; n <= maxLocalFaults; n++ {
		assert.Equal(t, n == maxLocalFaults, s.afterDispatch(fault(refs.FaultEnvironment)))
	}
}

func TestWhoMayMendTheBase(t *testing.T) {
	item := func(id bead.ID, claim refs.Claim) *queue.Item {
		return &queue.Item{Head: &bead.Head{ID: id}, State: queue.Ready, Claim: claim}
	}
	mending := func(attempts int, live bool) *queue.Item {
		record := life.Record{Retry: life.Retry{Attempts: attempts}, RedBase: &life.RedBase{}}
		if live {
			record.State = life.Held{}
		}
		return item("finder", refs.Claim{Record: record})
	}
	older, written := item("older", refs.Claim{}), item("written", refs.Claim{})
	for name, c := range map[string]struct {
		open []*queue.Item
		want bead.ID
	}{
		"the bead that found out":       {[]*queue.Item{written, mending(1, false)}, "finder"},
		"nobody beside it":              {[]*queue.Item{written, mending(1, true)}, ""},
		"then a bead written since":     {[]*queue.Item{older, mending(4, false), written}, "written"},
		"and never one that came first": {[]*queue.Item{older, mending(4, false)}, ""},
	} {
		var got bead.ID
		if chosen := baseFixer(c.open, c.open, 4, func(id bead.ID) bool { return id == "written" }); chosen != nil {
			got = chosen.ID
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestAResultThatOnlyWaitsFreesItsJob(t *testing.T) {
	l := &loop{w: &Worker{Options: run.Options{Jobs: 1}}, running: map[bead.ID]bool{}, waiting: map[bead.ID]bool{}}
	started := 0
	for ; l.hasFreeJob(); started++ {
		id := bead.ID(rune('a' + started))
		l.running[id] = true
		assert.False(t, l.hasFreeJob())
		l.noteQueued(id)
	}
	assert.Equal(t, maxInHand(1), started)
}
