package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/server"
)

func newWorkersCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "workers",
		Short: "See and stop the background workers",
		Long: `See and stop the background workers. WORKER is an ID such as w-3; where it may be left
out, it is the newest. These commands work whether or not a server is running.`,
	}
	var asJSON, follow bool
	with := func(run func(context.Context, server.Home, server.Worker) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && strings.TrimSpace(args[0]) == "" { // an unset variable must not mean the newest
				return app.Usagef("WORKER is empty")
			}
			home := server.FindHome()
			w, err := home.Worker(first(args))
			if err != nil {
				return err
			}
			return run(cmd.Context(), home, w)
		}
	}
	list := &cobra.Command{
		Use:   "list",
		Short: "List the workers, newest first",
		Args:  needs(),
		RunE:  func(*cobra.Command, []string) error { return c.listWorkers(asJSON) },
	}
	show := &cobra.Command{
		Use:   "show [WORKER]",
		Short: "Show a worker and, once it has ended, what it did",
		Args:  optional,
		RunE:  with(func(_ context.Context, _ server.Home, w server.Worker) error { return c.showWorker(w, asJSON) }),
	}
	log := &cobra.Command{
		Use:   "log [WORKER]",
		Short: "Print what a worker has said",
		Args:  optional,
		RunE: with(func(ctx context.Context, home server.Home, w server.Worker) error {
			return c.workerLog(ctx, home, w, follow)
		}),
	}
	log.Flags().BoolVarP(&follow, "follow", "f", false, "go on until the worker ends")
	stop := &cobra.Command{
		Use:   "stop WORKER",
		Short: "Stop a worker, which keeps the work in hand and releases its claims",
		Args:  needs("WORKER"),
		RunE: with(func(ctx context.Context, home server.Home, w server.Worker) error {
			ended, err := home.StopWorker(ctx, w)
			switch {
			case err != nil:
				return err
			case asJSON:
				return c.out.JSON(ended)
			case w.State.Live():
				c.notef("Stopped %s.", w.ID)
			default:
				c.notef("%s has already %s.", w.ID, w.State)
			}
			return nil
		}),
	}
	for _, sub := range []*cobra.Command{list, show, stop} {
		sub.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	}
	cmd.AddCommand(list, show, log, stop)
	return cmd
}

func (c *cli) listWorkers(asJSON bool) error {
	workers, err := server.FindHome().Workers()
	switch {
	case err != nil && len(workers) == 0:
		return err
	case err != nil:
		c.Warn(err.Error())
	}
	if asJSON {
		return c.out.JSON(workers)
	}
	if len(workers) == 0 {
		c.notef("No worker has been started.")
	}
	c.printWorkers(workers, "")
	return nil
}

func (c *cli) printWorkers(workers []server.Worker, indent string) {
	rows := make([][]string, len(workers))
	for i, w := range workers {
		rows[i] = []string{indent + c.out.Paint(ui.Bold, string(w.ID)), ui.Line(w.Project), c.paintWorkerState(w.State), workerTime(w), workerDetail(w)}
	}
	c.out.Table(rows)
}

func (c *cli) paintWorkerState(state server.State) string {
	return c.out.Paint(map[server.State]ui.Style{
		server.Running: ui.Cyan, server.Stopping: ui.Yellow, server.Finished: ui.Green, server.Failed: ui.Red, server.Died: ui.Red,
	}[state], string(state))
}

func workerTime(w server.Worker) string {
	if w.EndedAt != nil {
		return ui.Ago(*w.EndedAt)
	}
	return "for " + ui.Duration(time.Since(w.StartedAt))
}

func workerCommand(w server.Worker) string { return ui.Line("work " + strings.Join(w.Flags, " ")) }

// workerDetail is what a live worker was asked to do, or what came of one that has ended.
func workerDetail(w server.Worker) string {
	switch s := w.Summary; {
	case w.Detail != "":
		return ui.Line(w.Detail)
	case s != nil:
		return fmt.Sprintf("%d closed in %s, %s", s.Successes, ui.Count(s.Attempts, "attempt"), describeCost(s.CostUSD, s.UnbilledUSD, s.CostUnknown))
	}
	return workerCommand(w)
}

func (c *cli) showWorker(w server.Worker, asJSON bool) error {
	if asJSON {
		return c.out.JSON(w)
	}
	c.out.Printf("%s\n", c.out.Paint(ui.Bold, "worker "+string(w.ID)))
	facts := factList{out: c.out}
	facts.add("state", strings.TrimSuffix(c.paintWorkerState(w.State)+": "+ui.Line(w.Detail), ": "))
	facts.add("project", ui.Line(w.Project+" at "+w.ProjectRoot))
	facts.add("command", workerCommand(w))
	facts.add("started", beadTime(w.StartedAt))
	if w.EndedAt == nil {
		facts.add("process", strconv.Itoa(w.PID))
	} else {
		facts.add("ended", beadTime(*w.EndedAt)+", after "+ui.Duration(w.EndedAt.Sub(w.StartedAt)))
	}
	if w.ExitCode != nil {
		facts.add("exit", strconv.Itoa(*w.ExitCode))
	}
	c.out.Lines(facts.lines)
	c.printWorkerSummary(w)
	return nil
}

func (c *cli) printWorkerSummary(w server.Worker) {
	if s := w.Summary; s != nil && (s.Attempts > 0 || s.StopDetail == "") {
		c.printSummary(*s)
	}
}

// workerLog prints what 'work --local' would have: the progress, and then the summary.
func (c *cli) workerLog(ctx context.Context, home server.Home, w server.Worker, follow bool) error {
	err := home.ReadLog(ctx, w.ID, follow, func(lines string) { c.out.Printf("%s", ui.Text(lines)) })
	if err == nil && follow {
		w, err = home.Worker(string(w.ID))
	}
	if err != nil {
		return err
	}
	c.printWorkerSummary(w)
	if w.State == server.Died {
		c.Warn(string(w.ID) + " was " + w.Detail)
	}
	return nil
}
