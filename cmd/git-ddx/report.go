package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/run"
)

// reportCommands are those that show what workers are doing and have done.
func reportCommands(c *cli) []*cobra.Command {
	return []*cobra.Command{
		c.fetches(newStatusCmd(c)), c.fetches(newWatchCmd(c)), c.fetches(newWebCmd(c)), newLogCmd(c), c.fetches(newShowCmd(c)), newWhyCmd(c),
		newStatsCmd(c), newLessonsCmd(c), newCompareCmd(c),
	}
}

// reportFlags are the flags that those commands share.
type reportFlags struct {
	project string
	json    bool
	since   string
}

func (f *reportFlags) bindSince(cmd *cobra.Command, fallback string) {
	cmd.Flags().StringVar(&f.since, "since", fallback, "count attempts since this `time`, such as 12h, 7d, yesterday or 2027-01-31")
}

// start is the time that --since names at this moment. The flag has been checked.
func (f *reportFlags) start() time.Time {
	since, _ := report.ParseSince(f.since, time.Now())
	return since
}

// reports completes a command that reads a project and prints a report on it.
func (c *cli) reports(cmd *cobra.Command, f *reportFlags, run func(context.Context, run.Project, []string) error) *cobra.Command {
	cmd.GroupID = groupReport
	bindProject(cmd, &f.project)
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := report.ParseSince(f.since, time.Now()); err != nil {
			return app.Usagef("--since: %w", err)
		}
		p, err := c.namedProject(cmd.Context(), f.project)
		if err != nil {
			return err
		}
		if cmd.Flags().Lookup("offline") != nil {
			if p, err = c.freshProject(cmd.Context()); err != nil {
				return err
			}
		}
		return run(cmd.Context(), p, args)
	}
	return cmd
}

// fetches has a command bring its view of the remote up to date first.
func (c *cli) fetches(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&c.settings.Offline, "offline", false, "do not ask the remote")
	return cmd
}

// optional accepts one argument or none.
func optional(cmd *cobra.Command, args []string) error { return needs()(cmd, args[min(len(args), 1):]) }

func first(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
