package evidence

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
)

// journalEvery is how often the journal is written while its attempt stays at one step.
const journalEvery = 500 * time.Millisecond

// entry is what a running attempt keeps beside its worktree: enough for another process to show
// what it is doing and, if it dies, to save its work and write its evidence.
type entry struct {
	Version  int             `json:"version"`
	Activity run.Activity    `json:"activity"`
	Result   refs.Result     `json:"result"`
	Start    workspace.Start `json:"start"`
	// Unsaved is set while the worktree may hold work that no ref does.
	Unsaved bool `json:"unsaved"`
	// Root and GitDir are the worktree's.
	Root   string `json:"root,omitempty"`
	GitDir string `json:"git_dir,omitempty"`
	// Procs identifies the worker's child processes.
	Procs string `json:"procs"`
	// Call is the agent's that is under way, and whose cost Result lacks.
	Call Call `json:"call,omitzero"`
	// Whole is the bead that the attempt's own is a part of, or "".
	Whole bead.ID `json:"whole,omitempty"`
}

// Call is what a call to an agent would cost if it ended now.
type Call struct {
	Billing     config.Billing `json:"billing"`
	MeteredUSD  float64        `json:"cost_usd"`
	UnbilledUSD float64        `json:"unbilled_usd"`
}

// Journal is the state of a running attempt. It shows changes to an observer and, once it has a
// workspace, keeps them on disk. It is safe for concurrent use.
type Journal struct {
	observer run.Observer

	mu        sync.Mutex
	entry     entry
	workspace *workspace.Workspace
	written   time.Time
	// counted is the moment up to which the result's Times are complete.
	counted time.Time
}

// NewJournal returns the journal of an attempt that has just been claimed.
func NewJournal(result refs.Result, procs string, observer run.Observer) *Journal {
	return &Journal{observer: observer, counted: time.Now(), entry: entry{Version: refs.Version, Result: result, Procs: procs, Activity: run.Activity{
		BeadID: result.BeadID, AttemptID: result.AttemptID, Title: result.Title, StartedAt: result.StartedAt,
		Harness: result.Harness, Model: result.Model, Power: result.Power,
	}}}
}

// Attach starts keeping the journal beside a workspace.
func (j *Journal) Attach(ws *workspace.Workspace) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.workspace, j.entry.Root, j.entry.GitDir = ws, ws.Root, ws.GitDir
	return j.write()
}

func (j *Journal) write() error {
	data, err := json.Marshal(j.entry)
	if err != nil {
		return err
	}
	j.written = time.Now()
	return j.workspace.WriteJournal(data)
}

func (j *Journal) read() entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.countTime()
	return j.entry
}

// countTime adds the time since its last call to the current phase.
func (j *Journal) countTime() {
	if j.counted.IsZero() { // a dead worker's journal
		return
	}
	var times refs.Times
	if j.entry.Result.Times != nil {
		times = *j.entry.Result.Times
	}
	spent := time.Since(j.counted).Milliseconds()
	j.counted = j.counted.Add(time.Duration(spent) * time.Millisecond)
	switch j.entry.Activity.Phase {
	case run.Implementing:
		times.AgentMS += spent
	case run.Checking:
		times.ChecksMS += spent
	case run.Reviewing:
		times.ReviewMS += spent
	}
	j.entry.Result.Times = &times
}

// Result returns the attempt's record so far.
func (j *Journal) Result() refs.Result { return j.read().Result }

// Activity returns what the attempt is shown to be doing.
func (j *Journal) Activity() run.Activity { return j.read().Activity }

// Unsaved reports whether the worktree may hold work that no ref does.
func (j *Journal) Unsaved() bool { return j.read().Unsaved }

// Amend changes the attempt's record. It reaches the disk with the next change that is shown.
func (j *Journal) Amend(change func(*refs.Result)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.entry.Result)
}

// PartOf names the bead whose budget the attempt's cost counts against. Call it before Attach.
func (j *Journal) PartOf(whole bead.ID) { j.entry.Whole = whole }

// Calling records what the running call has cost, at once, so that it counts if the worker dies.
func (j *Journal) Calling(call Call) { j.charge(call, func(*refs.Result) {}) }

// Called ends the call, whose cost add puts in the result.
func (j *Journal) Called(add func(*refs.Result)) { j.charge(Call{}, add) }

func (j *Journal) charge(call Call, add func(*refs.Result)) {
	j.mu.Lock()
	e := &j.entry
	add(&e.Result)
	changed := call != e.Call
	e.Call, e.Activity.CostUSD = call, e.Result.CostUSD+e.Result.UnbilledUSD+call.MeteredUSD+call.UnbilledUSD
	if changed && j.workspace != nil {
		_ = j.write() // the claim still has what was reserved
	}
	now := e.Activity
	j.mu.Unlock()
	if changed {
		j.observer.Active(now)
	}
}

// BeginImplementing records that an agent is about to write in the workspace. If that cannot be
// recorded the agent must not run, because a crash would then lose its work.
func (j *Journal) BeginImplementing(start workspace.Start) error {
	j.mu.Lock()
	j.countTime()
	j.entry.Start, j.entry.Unsaved = start, true
	j.entry.Activity.Phase, j.entry.Activity.Doing = run.Implementing, ""
	err := j.write()
	j.entry.Unsaved = err == nil
	j.mu.Unlock()
	j.observer.Active(j.Activity())
	return err
}

// Enter shows that the attempt has reached a phase.
func (j *Journal) Enter(phase run.Phase) {
	j.Show(func(now *run.Activity) { now.Phase, now.Doing = phase, "" })
}

// Doing shows the current step within the phase.
func (j *Journal) Doing(what string) { j.Show(func(now *run.Activity) { now.Doing = what }) }

// Show changes what the attempt is shown to be doing.
func (j *Journal) Show(change func(*run.Activity)) {
	j.mu.Lock()
	j.countTime()
	before := j.entry.Activity
	change(&j.entry.Activity)
	now := j.entry.Activity
	// A new step is written at once, because it may be the last news for minutes.
	newStep := now.Phase != before.Phase || now.Doing != before.Doing && now.Doing != ""
	if j.workspace != nil && (newStep || time.Since(j.written) > journalEvery) {
		_ = j.write() // only 'status' misses it
	}
	j.mu.Unlock()
	j.observer.Active(now)
}

// Running returns what a clone's live attempts are doing, oldest first.
func Running(p run.Project) []run.Activity {
	var running []run.Activity
	for _, data := range workspace.Journals(p.Repo) {
		var e entry
		if json.Unmarshal(data, &e) != nil {
			continue
		}
		if claim, err := p.Ledger.Claim(e.Result.BeadID); err == nil && claim.Live() && claim.Holder().Token == e.Result.AttemptID {
			running = append(running, e.Activity)
		}
	}
	slices.SortFunc(running, func(a, b run.Activity) int { return a.StartedAt.Compare(b.StartedAt) })
	return running
}
