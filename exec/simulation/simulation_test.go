package simulation

import (
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/life/lifetest"
)

// The defaults take a few seconds. 'make simulate' gives other flags.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.steps": "250", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func sound() machine { return machine{life.Apply, life.Next} }

// On a failure, rapid prints the seed and the story of the shortest sequence that it could find.
func TestThePromisesHold(t *testing.T) {
	steps, events := 0, map[string]bool{}
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(sound(), rapid.Uint64().Draw(t, "world"))
		// rapid favours small numbers, so two make the seed of a step.
		step := rapid.Custom(func(t *rapid.T) uint64 { return rapid.Uint64().Draw(t, "a")*7919 + rapid.Uint64().Draw(t, "b") })
		t.Repeat(map[string]func(*rapid.T){"step": func(t *rapid.T) {
			w.step(step.Draw(t, "step"))
			steps++
			if w.broken != nil {
				t.Fatal(w.broken)
			}
		}})
		if w.settle(); w.broken != nil {
			t.Fatal(w.broken)
		}
		maps.Copy(events, w.events)
	})
	t.Logf("%d steps", steps)
	assert.ElementsMatch(t, lifetest.Events(t), slices.Collect(maps.Keys(events)), "every event must join the simulation")
}

// A check that cannot fail shows nothing, so faults that the loop once had are put back, one at a time.
func TestTheSimulationFindsFaults(t *testing.T) {
	after := func(spoil func(before life.Record, event life.Event, after *life.Record)) machine {
		return machine{next: life.Next, apply: func(r life.Record, event life.Event, now time.Time) (life.Record, error) {
			next, err := life.Apply(r, event, now)
			if err == nil {
				spoil(r, event, &next)
			}
			return next, err
		}}
	}
	for name, c := range map[string]struct {
		faulty machine
		found  string
	}{
		"fixing the base erases a question": {after(func(before life.Record, event life.Event, r *life.Record) {
			if event == (life.BaseFixed{}) && before.Context.Question != "" && !before.Live() {
				r.State, r.Context.Question = life.Free{}, ""
			}
		}), "promise 9: the question of"},
		"an outage lifts a spent budget": {after(func(_ life.Record, event life.Event, r *life.Record) {
			if event == (life.Outage{}) && r.Holder() == nil && r.Parked() != nil && r.Parked().For == life.OutOfMoney {
				r.State, r.Spent.USD = life.Free{}, 0
			}
		}), "promise 10: . gets a run after \\$"},
		"a death does not count": {after(func(before life.Record, event life.Event, r *life.Record) {
			if _, died := event.(life.Died); died && before.Parked() == nil && r.Holder() == nil && r.Landing() == nil {
				r.State, r.Retry = life.Free{}, before.Retry
			}
		}), "promise 10: . gets a run after \\d+ failures"},
		"a kept result lands though its bead is deferred": {machine{life.Apply, func(f life.Facts, r life.Record, now time.Time) life.Decision {
			if r.Stage() == life.Approved {
				f.DeferUntil = time.Time{}
			}
			return life.Next(f, r, now)
		}}, "promise 9: . lands though a person set it aside"},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(3000) {
				w := newWorld(c.faulty, seed)
				for step := uint64(0); step < 300 && w.broken == nil; step++ {
					w.step(seed<<16 + step)
				}
				if w.broken != nil {
					assert.Regexp(t, "^"+c.found, w.broken.Error())
					t.Logf("found with seed %d", seed)
					return
				}
			}
			t.Error("it went unnoticed")
		})
	}
}
