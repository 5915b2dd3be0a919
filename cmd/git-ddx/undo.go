package main

import (
	"bufio"
	"cmp"
	"os"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/run"
)

func newUndoCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo [BEAD...] --reason TEXT",
		Short: "Revert beads' landings and block the beads",
		Long: `Revert the commits that closed some beads, newest first, and block the beads. Nothing changes unless the
branch then passes its checks. The reverts are pushed if a landing would be, and under 'land: branch' get a
pull request. If the plan has beads that you did not name, you are asked first.

After 'git ddx bead unblock', the next attempt is told your reason, and the same change does not land again
without a person's review.`,
		Example: `  git ddx undo app-3f2a --with-dependents --reason "Wrong design."
  git ddx undo --since 12h --dry-run`,
	}
	var u exec.Undoing
	flags := cmd.Flags()
	flags.StringVarP(&u.Reason, "reason", "r", "", "what is wrong with it")
	flags.BoolVar(&u.WithDependents, "with-dependents", false, "also undo the beads that were built on these, and their parts")
	since := flags.String("since", "", "also undo all that the loop has landed since this `time`, such as 12h or yesterday")
	dryRun := flags.BoolP("dry-run", "n", false, "show the plan, and undo nothing")
	yes := flags.BoolP("yes", "y", false, "do not ask")
	u.Confirm = func(plan exec.Undone) (bool, error) {
		c.printUndoPlan(plan, *dryRun && !flags.Changed("json"))
		if *dryRun || *yes || len(plan.Reverts) <= len(u.Beads) {
			return !*dryRun, nil
		}
		return c.askToUndo(len(plan.Reverts))
	}
	return steers(c, cmd, func(p run.Project, args []string) (_ exec.Undone, err error) {
		u.Beads = args
		switch {
		case len(args) == 0 && *since == "":
			return exec.Undone{}, app.Usagef("missing BEAD")
		case strings.TrimSpace(u.Reason) == "" && !*dryRun:
			return exec.Undone{}, app.Usagef("missing --reason")
		}
		if u.Since, err = report.ParseSince(*since, time.Now()); err != nil {
			return exec.Undone{}, app.Usagef("--since: %w", err)
		}
		return exec.Undo(cmd.Context(), p, u, c.notices())
	}, c.printUndone)
}

// printUndoPlan prints the plan as the command's result, or else as progress.
func (c *cli) printUndoPlan(plan exec.Undone, asResult bool) {
	to := c.err
	if asResult {
		to = c.out
	}
	to.Printf("To revert, newest first:\n")
	var rows [][]string
	for _, r := range plan.Reverts {
		rows = append(rows, []string{"  " + ui.Line(r.BeadID), to.Paint(ui.Yellow, r.Landing.Short()), ui.Line(r.Title)})
	}
	to.Table(rows)
}

func (c *cli) askToUndo(beads int) (bool, error) {
	if !c.err.TTY || !isatty.IsTerminal(os.Stdin.Fd()) {
		return false, app.Usagef("add --yes to undo %s", ui.Count(beads, "bead"))
	}
	c.err.Printf("Undo %s? [y/N] ", ui.Count(beads, "bead"))
	reply, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no reply is a no
	return strings.HasPrefix(strings.ToLower(reply), "y"), nil
}

func (c *cli) printUndone(u exec.Undone) {
	for _, id := range u.BuiltOn {
		c.Warn(string(id) + " was built on it, and is still there")
	}
	for _, id := range u.Parts {
		c.Warn("its part " + string(id) + " landed by itself, and is still there")
	}
	if len(u.Parts) > 0 {
		c.hintf("run 'git ddx undo %s --reason TEXT' to revert a part too", u.Parts[0])
	}
	switch {
	case u.Commit == "":
		c.notef("nothing was undone")
	case u.Branch != "":
		c.notef("the reverts wait to be merged: %s", cmp.Or(u.PullRequest, u.Branch))
	default:
		for _, r := range u.Reverts {
			c.notef("reverted %s in %s, and blocked %s", r.Landing.Short(), r.Commit.Short(), r.BeadID)
		}
		c.hintf("run 'git ddx bead unblock %s' to have it done again", u.BeadID)
	}
}
