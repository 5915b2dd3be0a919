// Package notify runs the setting 'notify' when a run leaves something to a person, and when it ends.
package notify

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// event is what the command reads. It has the fields of a need, or of a run's summary.
type event struct {
	Event   kind   `json:"event"`
	Project string `json:"project"`
	// Text says it all in a sentence or two.
	Text string `json:"text"`
}

type kind string

const (
	needsYou kind = "needs_you"
	runEnded kind = "run_ended"
)

type needEvent struct {
	event
	ProjectRoot string `json:"project_root"`
	report.Need
}

type endEvent struct {
	event
	worker.Summary
}

// subject identifies a need from one look to the next.
type subject struct {
	kind report.Kind
	bead bead.ID
}

// Notifier is an observer that passes everything on to another. It works in the background, so that
// a slow command holds up no attempt. The caller must call Close.
type Notifier struct {
	run.Observer
	ctx     context.Context
	project run.Project
	command exec.Notify
	// told holds the needs that were there before the run, or have been reported.
	told map[subject]bool

	mu sync.Mutex
	// last is closed when all that has been queued is done.
	last chan struct{}
}

// New returns a Notifier for one run. What it reports is not cut short when ctx ends.
func New(ctx context.Context, p run.Project, next run.Observer) *Notifier {
	n := &Notifier{Observer: next, ctx: context.WithoutCancel(ctx), project: p, told: map[subject]bool{}, last: make(chan struct{})}
	close(n.last)
	return n
}

// NotifyWith implements exec.Notified.
func (n *Notifier) NotifyWith(command exec.Notify) {
	n.command = command
	if command.IsSet() {
		for _, need := range n.needs() {
			n.told[subject{need.Kind, need.BeadID}] = true
		}
	}
}

// Finished implements run.Observer.
func (n *Notifier) Finished(r refs.Result, next life.Record) {
	n.Observer.Finished(r, next)
	if n.command.IsSet() {
		n.later(func() { n.afterAttempt(r) })
	}
}

// Ended reports the end of a run.
func (n *Notifier) Ended(s worker.Summary) {
	cost := fmt.Sprintf("$%.2f", s.CostUSD)
	if s.CostUnknown {
		cost = "about " + cost
	}
	text := fmt.Sprintf("The run ended (%s): %d of %d attempts closed a bead, for %s.", s.StopReason, s.Successes, s.Attempts, cost)
	if s.StopDetail != "" && s.StopDetail != string(s.StopReason) {
		text += " " + s.StopDetail
	}
	n.later(func() { n.warn(n.command.Send(n.ctx, endEvent{n.event(runEnded, text), s})) })
}

// Close waits until everything has been reported.
func (n *Notifier) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	<-n.last
}

func (n *Notifier) later(job func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	before, done := n.last, make(chan struct{})
	n.last = done
	go func() {
		defer close(done)
		<-before
		job()
	}()
}

// afterAttempt reports the new needs that an attempt has caused. Other workers report their own.
func (n *Notifier) afterAttempt(r refs.Result) {
	for s := range n.told {
		// The loop took the bead, so a person had dealt with it. Only a fault it tries again by itself.
		if s.bead == r.BeadID && r.Fault == "" {
			delete(n.told, s)
		}
	}
	for _, need := range n.needs() {
		s := subject{need.Kind, need.BeadID}
		if n.told[s] || !n.causedBy(r, need) {
			continue
		}
		n.told[s] = true
		text := fmt.Sprintf("%s needs you (%s): %s. %s", need.BeadID, need.Kind, need.Title, need.Why)
		n.warn(n.command.Send(n.ctx, needEvent{n.event(needsYou, text), n.project.Repo.Root, need}))
	}
}

func (n *Notifier) causedBy(r refs.Result, need report.Need) bool {
	if need.BeadID == r.BeadID {
		return r.Fault != refs.FaultSuperseded // which is a person's own doing
	}
	if !slices.Contains([]report.Kind{report.Proposal, report.Epic}, need.Kind) {
		return false
	}
	beads, err := n.project.Queue.View()
	if err != nil {
		return false
	}
	if need.Kind == report.Epic {
		b, err := beads.Load(r.BeadID)
		return err == nil && b.Parent() == need.BeadID
	}
	b, err := beads.Load(need.BeadID)
	return err == nil && b.Text(bead.KeyFiledFrom) == string(r.BeadID)
}

func (n *Notifier) needs() []report.Need {
	status, err := report.StatusOf(n.ctx, n.project, time.Now(), func(string) {})
	n.warn(err)
	return status.NeedsYou
}

func (n *Notifier) event(k kind, text string) event {
	return event{k, filepath.Base(n.project.Repo.Root), text}
}

func (n *Notifier) warn(err error) {
	if err != nil {
		n.Notice("'notify' failed: " + err.Error())
	}
}
