// Package simulation drives the real decisions, those of life, mergequeue and budget, through seeded
// sequences of all that can happen to a queue, and tests the promises after each step. Only git, the
// agents and the clocks are made up.
package simulation

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

const (
	term      = 10 * time.Minute
	runCap    = 6.0
	workerJob = 2
)

// machine is the code under test. A test of the simulation itself gives it a fault.
type machine struct {
	apply func(life.Record, life.Event, time.Time) (life.Record, error)
	next  func(life.Facts, life.Record, time.Time) life.Decision
}

// file is a bead as the branch has it.
type file struct {
	status   bead.Status
	deferred bool
	assignee string
	needs    bead.ID
	text     int
	// seen are the landings that the branch has had, or has overridden.
	seen []string
}

// entry is all that the remote has of one bead.
type entry struct {
	file
	rev int
	// claim is as it was read back from its JSON.
	claim life.Stored
}

// clone is a machine, with its own clock and its last fetch.
type clone struct {
	name      string
	skew      time.Duration
	fetched   map[bead.ID]entry
	results   map[gitstore.OID]bool
	firstSeen map[string]time.Time
}

// result is what an implementer made.
type result struct {
	// touches names its one file, and base counts the commits that the branch had then.
	touches, base int
	// approved is set once a model or a person has approved this very result, until a person rejects it.
	approved bool
}

type world struct {
	machine
	rules     life.Rules
	byRequest bool
	byPerson  bool
	// killer is a bead whose implementer kills its worker every time, or "".
	killer bead.ID

	now     time.Time
	ids     []bead.ID
	remote  map[bead.ID]entry
	branch  []gitstore.OID
	results map[gitstore.OID]*result
	red     bool
	away    bool
	// calm is set once faults have stopped.
	calm    bool
	clones  []*clone
	workers []*worker
	truth   map[bead.ID]*truth

	luck   *rand.Rand
	serial int
	story  []string
	events map[string]bool
	broken error
}

func newWorld(m machine, seed uint64) *world {
	luck := rand.New(rand.NewPCG(seed, 0))
	w := &world{
		machine: m, luck: luck, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC),
		rules:     life.Rules{MaxAttempts: 2 + luck.IntN(3), BudgetUSD: float64(luck.IntN(3)), Cooldown: time.Minute},
		byRequest: luck.IntN(4) == 0, byPerson: luck.IntN(3) == 0,
		ids: []bead.ID{"a", "b", "c"}, killer: pick(luck, []bead.ID{"", "", "", "b"}),
		remote: map[bead.ID]entry{}, results: map[gitstore.OID]*result{}, truth: map[bead.ID]*truth{}, events: map[string]bool{},
	}
	for _, id := range w.ids {
		w.remote[id], w.truth[id] = entry{file: file{status: bead.Open}}, &truth{cost: map[life.AttemptID]float64{}}
	}
	for i, name := range []string{"ann", "bob"} {
		c := &clone{name: name, results: map[gitstore.OID]bool{}, firstSeen: map[string]time.Time{}}
		if i > 0 {
			c.skew = pick(luck, []time.Duration{0, 0, 20 * time.Second, -time.Hour, 365 * 24 * time.Hour})
		}
		w.fetch(c)
		w.clones = append(w.clones, c)
		w.workers = append(w.workers, w.newWorker(c), w.newWorker(c))
	}
	w.say("%+v, requests %v, human review %v, killer %q, bob's clock %v", w.rules, w.byRequest, w.byPerson, w.killer, w.clones[1].skew)
	return w
}

func pick[T any](luck *rand.Rand, from []T) T { return from[luck.IntN(len(from))] }

// unlucky is true once in so many times, and never once faults have stopped.
func (w *world) unlucky(times int) bool { return !w.calm && w.luck.IntN(times) == 0 }

func (w *world) say(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf(format, args...))
}

func (w *world) name(kind string) string {
	w.serial++
	return fmt.Sprint(kind, w.serial)
}

func (w *world) clock(c *clone) time.Time { return w.now.Add(c.skew) }

func (w *world) fetch(c *clone) {
	if !w.away {
		c.fetched = maps.Clone(w.remote)
	}
}

// read decodes a claim as a clone would.
func (w *world) read(c *clone, id bead.ID, e entry) life.Record {
	firstSeen := func() time.Time {
		key := fmt.Sprint(id, e.rev)
		if _, known := c.firstSeen[key]; !known {
			c.firstSeen[key] = w.clock(c)
		}
		return c.firstSeen[key]
	}
	return e.claim.Load(id, func(h life.Holder) bool {
		deadHere := slices.ContainsFunc(w.workers, func(k *worker) bool { return k.id == h.Worker && k.clone == c && k.dead })
		return deadHere || h.Expired(w.clock(c), firstSeen)
	})
}

// record is the newest record of a bead.
func (w *world) record(id bead.ID) life.Record { return w.read(w.clones[0], id, w.remote[id]) }

var errAway = errors.New("the remote is away")

// send is the compare-and-swap: the events are applied to the newest record, all or none.
func (w *world) send(c *clone, id bead.ID, events ...life.Event) (err error) {
	if w.away {
		return errAway
	}
	e := w.remote[id]
	record := w.read(c, id, e)
	for _, event := range events {
		name := reflect.TypeOf(event).Name()
		if record, err = w.apply(record, event, w.clock(c)); err != nil {
			w.say("  %s: %s is refused: %v", id, name, err)
			return err
		}
		w.events[name] = true
		w.say("  %s: %s -> %T", id, name, record.State)
	}
	var stored life.Stored
	data, err := json.Marshal(record.Store())
	w.require(err == nil && json.Unmarshal(data, &stored) == nil, "a claim cannot be stored")
	if !reflect.DeepEqual(stored, e.claim) {
		e.claim, e.rev = stored, e.rev+1
	}
	w.remote[id] = e
	return err
}

func (w *world) edit(id bead.ID, change func(*file)) {
	e := w.remote[id]
	e.seen = slices.Clip(e.seen)
	change(&e.file)
	w.remote[id] = e
}

// facts are what a clone makes of a bead, from a copy of the remote.
func (w *world) facts(c *clone, from map[bead.ID]entry, id bead.ID, r life.Record) life.Facts {
	f := from[id].file
	facts := life.Facts{
		Status: f.status, Assignee: f.assignee, OthersWork: f.assignee != "" && f.assignee != c.name,
		Branch: "main", RequestOpen: r.Request != nil,
	}
	if f.deferred {
		facts.DeferUntil = w.now.AddDate(10, 0, 0)
	}
	if f.needs != "" && from[f.needs].status != bead.Closed {
		facts.WaitsFor = []string{string(f.needs)}
	}
	if landing := r.Landing(); landing != nil {
		facts.LandingSeen = slices.Contains(f.seen, landing.Key)
	}
	if kept := r.Kept; kept != nil {
		facts.ResultHere, facts.ResultCurrent = c.results[kept.Commit], kept.Fingerprint == fmt.Sprint(f.text)
	}
	return facts
}

// step makes one thing happen, which its seed alone decides.
func (w *world) step(seed uint64) {
	w.luck = rand.New(rand.NewPCG(seed, 1))
	k, c, id := pick(w.luck, w.workers), pick(w.luck, w.clones), pick(w.luck, w.ids)
	switch n := w.luck.IntN(100); {
	case n < 18:
		w.claim(k, id)
	case n < 55:
		w.advance(k)
	case n < 63:
		w.landingRound(k)
	case n < 71:
		w.fetch(c)
	case n < 85:
		w.personActs(c, id)
	case n < 88:
		w.hostActs(c, id)
	case n < 92:
		w.restart(k)
	default:
		w.disturb(k)
	}
	w.checkPromises()
}

func (w *world) disturb(k *worker) {
	switch w.luck.IntN(8) {
	case 0:
		w.kill(k)
	case 1:
		w.away = !w.away && w.luck.IntN(2) == 0
		w.say("the remote is away: %v", w.away)
	case 2, 3:
		w.red = !w.red
		w.say("the branch is red: %v", w.red)
	case 4:
		w.shareResults()
	case 5:
		w.away = false
		w.renew(k)
	default:
		passed := pick(w.luck, []time.Duration{2 * time.Minute, 2 * time.Minute, term + time.Second})
		w.now = w.now.Add(passed)
		w.say("%v pass", passed)
	}
}

// shareResults is a 'sync' in every clone.
func (w *world) shareResults() {
	for _, from := range w.clones {
		for _, to := range w.clones {
			maps.Copy(to.results, from.results)
		}
	}
}
