package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// stateStyle is the colour in which a state is shown everywhere.
func stateStyle(state queue.State) ui.Style {
	switch state {
	case queue.Ready:
		return ui.Green
	case queue.InProgress:
		return ui.Cyan
	case queue.Review:
		return ui.Magenta
	case queue.Closed:
		return ui.Dim
	case queue.Blocked, queue.Declined:
		return ui.Red
	default:
		return ui.Yellow
	}
}

func (c *cli) paintState(state queue.State) string {
	return c.out.Paint(stateStyle(state), string(state))
}

// beadNote says, in a few words, why a bead is not being worked; it may be empty.
func beadNote(item *queue.Item) string {
	if item.State == queue.Ready && item.CoolingDown() {
		return "cooling down for " + ui.Duration(time.Until(item.Claim.Retry.After))
	}
	if item.State == queue.InProgress && item.Status == bead.Blocked && item.Claim.Running() {
		return item.Why + ", which stops once it sees the block"
	}
	return item.Why
}

// printBeads prints beads one to a line, or as a JSON array.
func (c *cli) printBeads(view *queue.View, items []*queue.Item, asJSON bool) error {
	if asJSON {
		return c.out.JSONList(len(items), func(out []byte, i int) ([]byte, error) { return view.AppendSummary(out, items[i]) })
	}
	rows := make([][]string, len(items))
	for i, item := range items {
		title := ui.Line(item.Title)
		if note := beadNote(item); note != "" {
			title += "  " + c.out.Paint(ui.Dim, "("+ui.Line(note)+")")
		}
		rows[i] = []string{c.out.Paint(ui.Bold, ui.Line(item.ID)), "P" + strconv.Itoa(int(item.Priority)), c.paintState(item.State), ui.Line(item.Type), title}
	}
	c.out.Table(rows)
	return nil
}

// reportBeads says where beads stand after a command has changed them.
func (c *cli) reportBeads(t app.Tracker, ids []bead.ID, asJSON bool) error {
	view, err := t.Project.Queue.View()
	if err != nil {
		return err
	}
	items := make([]*queue.Item, len(ids))
	for i, id := range ids {
		if items[i], err = view.Item(id); err != nil {
			return err
		}
	}
	if asJSON {
		return c.printBeads(view, items, true)
	}
	for _, item := range items {
		state := c.err.Paint(stateStyle(item.State), string(item.State))
		c.err.Printf("%s\n", strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", ui.Line(item.ID), state, ui.Line(beadNote(item))), ": "))
	}
	return nil
}

// reportBead is reportBeads for a command that changes one bead, whose JSON is that of 'bead show'.
func (c *cli) reportBead(t app.Tracker, id bead.ID, asJSON bool) (err error) {
	if !asJSON {
		return c.reportBeads(t, []bead.ID{id}, false)
	}
	if t, err = t.Project.Tracker(); err != nil {
		return err
	}
	return c.printBeadJSON(t, string(id))
}

// warnFaults warns of damaged files and cycles. The other beads are listed all the same.
func (c *cli) warnFaults(view *queue.View) error {
	damaged, err := view.Damaged()
	if err != nil {
		return err
	}
	for _, damage := range damaged {
		c.Warn(damage.Error())
	}
	cycles, err := view.Cycles()
	c.warnCycles(cycles)
	return err
}

func (c *cli) warnCycles(cycles []queue.Cycle) {
	for _, cycle := range cycles {
		c.Warn("dependency cycle: " + cycle.String())
	}
	if len(cycles) > 0 {
		c.hintf("run 'git ddx bead dep remove %s %s' to break it", cycles[0][0], cycles[0][1])
	}
}
