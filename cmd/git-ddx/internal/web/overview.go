package web

import (
	"slices"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/setup"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// overview is the status, cut to what fits on a page.
type overview struct {
	Status  report.Status
	Needs   some[need]
	Running some[report.Running]
	Queue   some[report.Queued]
	Ready   some[report.Entry]
	Landed  some[report.Landed]
	Lessons some[refs.Lesson]
	// Today is what every clone has spent or reserved since midnight, and Budget the day's, or 0.
	Today, Budget float64
	// Guide is nil once something has landed.
	Guide    *guide
	warnings []string
}

// guide is what the steps to a first landing go by.
type guide struct {
	// Agents names the harnesses that the tiers use.
	Agents, Checks []string
}

// BudgetSpent reports whether no paid attempt can start before midnight.
func (o overview) BudgetSpent() bool { return o.Budget > 0 && o.Today >= o.Budget }

// Stopped reports whether something under "Needs you" has stopped the last worker, and would stop the next.
func (o overview) Stopped() bool {
	return slices.ContainsFunc(o.Status.NeedsYou, func(n report.Need) bool { return n.Kind == report.Stopped })
}

// BudgetUsed is a share from 0 to 1.
func (o overview) BudgetUsed() float64 { return min(o.Today/o.Budget, 1) }

// Empty reports a project in which nothing is open and nothing has happened lately.
func (o overview) Empty() bool {
	return o.Needs.Total+o.Running.Total+o.Ready.Total+len(o.Status.Waiting)+o.Status.Recent.Attempts == 0
}

// need is something that waits for a person, with what the page can do about it.
type need struct {
	report.Need
	// Result is the attempt whose result can be approved here, if there is one.
	Result life.AttemptID
}

// Badge names the kind of need.
func (n need) Badge() badge {
	switch n.Kind {
	case report.Review, report.Approved, report.Merge, report.Pull:
		return badge{string(n.Kind), queue.Review}
	case report.Question:
		return badge{string(n.Kind), queue.InProgress}
	case report.Proposal, report.Epic:
		return badge{string(n.Kind), queue.Ready}
	}
	return badge{string(n.Kind), queue.Blocked}
}

// Buttons returns the actions that settle the need and take no text.
func (n need) Buttons() []choice {
	switch n.Kind {
	case report.Parked, report.Declined, report.Blocked:
		return []choice{{"unblock", "Unblock"}}
	case report.Proposal:
		return []choice{{"accept", "Accept"}, {"close", "Dismiss"}}
	case report.Epic:
		return []choice{{"close", "Close"}}
	}
	return nil
}

func overviewPage(v *visit) (page, error) {
	o, err := v.site.overview.get(v.version, func() (overview, error) { return readOverview(v) })
	if err != nil {
		return page{}, err
	}
	v.warnings = o.warnings
	o.Status.Running = slices.Clone(o.Status.Running)
	o.Status.Follow(v.site.project.Exec())
	o.Running = firstOf(o.Status.Running, 50)
	p := page{template: "overview", Title: "Overview", Section: "Overview", data: o}
	if o.Queue.Total > 0 || slices.ContainsFunc(o.Status.Running, func(r report.Running) bool { return r.Activity != nil }) {
		p.updates = everySecond
	}
	return p, nil
}

func readOverview(v *visit) (o overview, err error) {
	p, now := v.site.project, time.Now()
	midnight, _ := report.ParseSince("today", now)
	var spending sync.WaitGroup
	var charges refs.Spending
	var chargesErr error
	spending.Go(func() { charges, chargesErr = p.Ledger.SpentSince(midnight) })
	defer spending.Wait()
	since, _ := report.ParseSince(app.DefaultSince, now)
	if o.Status, err = report.StatusOf(v.Context(), p.Exec(), since, v.Warn); err != nil {
		return o, err
	}
	o.Queue, o.Ready, o.Landed = firstOf(o.Status.Queue, 30), firstOf(o.Status.Ready, 8), firstOf(o.Status.Recent.Landed, 12)
	needs := firstOf(o.Status.NeedsYou, 30)
	o.Needs = some[need]{Total: needs.Total, More: needs.More}
	for _, n := range needs.Shown {
		shown := need{Need: n}
		if n.Kind == report.Review {
			shown.Result = v.site.awaitedResult(n.Item)
		}
		o.Needs.Shown = append(o.Needs.Shown, shown)
	}
	if cfg, err := app.LoadConfig(p.Repo, v.site.settings, v); err != nil {
		v.Warn(err.Error())
	} else {
		o.Budget = float64(cfg.Budget.PerDay)
		if o.Landed.Total == 0 {
			o.Guide = guideFor(p, cfg)
		}
	}
	lessons, err := exec.Lessons(p.Exec())
	if err != nil {
		v.Warn(err.Error())
	}
	o.Lessons = firstOf(lessons, 8)
	spending.Wait()
	o.Today = charges.USD()
	o.warnings = v.warnings
	return o, chargesErr
}

// guideFor returns nil if a commit has ever closed a bead, or if that cannot be told.
func guideFor(p *app.Project, cfg *config.Config) *guide {
	t, err := p.Tracker()
	if err != nil {
		return nil
	}
	items, err := t.View.Items()
	if err != nil || slices.ContainsFunc(items, closedByCommit) {
		return nil
	}
	g := &guide{Checks: cfg.Checks.Lines()}
	for _, tier := range setup.Tiers(cfg) {
		if !slices.Contains(g.Agents, tier.Harness) {
			g.Agents = append(g.Agents, tier.Harness)
		}
	}
	return g
}
