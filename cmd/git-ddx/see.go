package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/report"
)

// seeCommands are those that show what workers are doing and have done.
func seeCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newStatusCmd(a), newWatchCmd(a), newLogCmd(a), newShowCmd(a), newStatsCmd(a)}
}

// seeFlags are the flags that those commands share.
type seeFlags struct {
	project string
	json    bool
	since   string
}

func (f *seeFlags) bindSince(cmd *cobra.Command, fallback string) {
	cmd.Flags().StringVar(&f.since, "since", fallback, "count attempts since this `time`, such as 12h, 7d, yesterday or 2027-01-31")
}

// start is the time that --since names at this moment. The flag has been checked.
func (f *seeFlags) start() time.Time {
	since, _ := report.ParseSince(f.since, time.Now())
	return since
}

// sees makes cmd one of the seeing commands.
func (a *app) sees(cmd *cobra.Command, f *seeFlags, run func(context.Context, exec.Project, []string) error) *cobra.Command {
	cmd.GroupID = groupSee
	bindProject(cmd, &f.project)
	cmd.Flags().BoolVar(&f.json, "json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := report.ParseSince(f.since, time.Now()); err != nil {
			return usagef("--since: %w", err)
		}
		p, err := a.namedProject(cmd.Context(), f.project)
		if err != nil {
			return err
		}
		return run(cmd.Context(), p, args)
	}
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
