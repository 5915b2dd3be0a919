package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// steerCommands are those with which a person or an agent steps into the loop's work.
func steerCommands(c *cli) []*cobra.Command {
	return []*cobra.Command{newAnswerCmd(c), newTellCmd(c), newStopCmd(c), newTakeCmd(c), newUndoCmd(c), newAskCmd(c)}
}

// steers completes a command that does something to a project, and prints the outcome as JSON or through show.
func steers[T exec.Stopped | exec.Taken | exec.Undone](c *cli, cmd *cobra.Command, do func(run.Project, []string) (T, error), show func(T)) *cobra.Command {
	var project string
	bindProject(cmd, &project)
	asJSON := jsonFlag(cmd)
	cmd.GroupID = groupSteer
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := c.namedProject(cmd.Context(), project)
		if err != nil {
			return err
		}
		outcome, err := do(p, args)
		if err != nil {
			return err
		}
		if *asJSON {
			return c.out.JSON(outcome)
		}
		show(outcome)
		return nil
	}
	return cmd
}

func newTellCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "tell BEAD TEXT",
		GroupID: groupSteer,
		Short:   "Redirect the agent that is working on a bead",
		Long: `Redirect the agent that is working on a bead. Within seconds it starts again with your text, from its work
so far and at the same tier, and that does not count against the bead. The reviewer sees the text too.
For a bead that is not running, this is a comment.`,
		Args: needs("BEAD", "TEXT"),
		RunE: c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
			item, err := t.View.Find(args[0])
			if err != nil {
				return err
			}
			switch running, err := t.Tell(ctx, item.ID, args[1]); {
			case err != nil:
				return err
			case running:
				c.notef("told the agent on %s, which carries on from its work so far", item.ID)
			default:
				c.notef("no agent is working on %s, so that is a comment for the next", item.ID)
			}
			return nil
		}),
	}
}

func newStopCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stop BEAD",
		Short: "End a bead's attempt, keep its work and block the bead",
		Long: `End a bead's attempt, keep its work and block the bead. The worker goes on with other beads.
The attempt ends within seconds, on another machine too. After 'git ddx bead unblock', the next
attempt gets the work so far and your reason.`,
		Args: needs("BEAD"),
	}
	reason := cmd.Flags().StringP("reason", "r", "", "why; the next attempt is told")
	return steers(c, cmd, func(p run.Project, args []string) (exec.Stopped, error) {
		return exec.Stop(cmd.Context(), p, args[0], *reason, c.notices())
	}, func(s exec.Stopped) {
		c.notef("%s", app.DescribeStop(s))
		c.hintf("run 'git ddx bead unblock %s' to let it go on, or 'git ddx take %[1]s' to finish it yourself", s.BeadID)
	})
}

func newTakeCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "take BEAD [FOLDER]",
		Short: "Take a bead over, with its last result",
		Long: `Stop any attempt at a bead, claim it for you, and make a worktree on a branch of its own, with
the last result in it uncommitted, the files of .worktreeinclude, and 'setup' done. The worktree
is beside your checkout unless you name a folder. Its path is printed on stdout, and the last review's findings on stderr.`,
		Example: `  cd "$(git ddx take app-3f2a)"
  git commit -a -m "Parse --since" -m "Closes: app-3f2a"`,
		Args: cobra.MatchAll(needsAtLeast("BEAD"), needsAtMost(2)),
	}
	return steers(c, cmd, func(p run.Project, args []string) (exec.Taken, error) {
		return exec.Take(cmd.Context(), p, args[0], strings.Join(args[1:], ""), c.notices())
	}, c.printTaken)
}

func (c *cli) printTaken(t exec.Taken) {
	c.notef("claimed %s for you: %s", t.BeadID, t.Title)
	var findings []string
	for _, f := range t.Findings {
		findings = append(findings, "- "+joinWords(f.Location, f.Summary))
	}
	for _, section := range [][2]string{
		{"Findings of the last review", strings.Join(findings, "\n")},
		{"Why the last attempt did not land", t.Setback},
		{"The agent's question", t.Question},
		{"The agent's last words", t.Account},
		{"Files with conflicts to resolve", strings.Join(t.Conflicts, "\n")},
	} {
		if section[1] != "" {
			c.err.Printf("\n%s\n%s\n", c.err.Paint(ui.Bold, section[0]), ui.Indent(ui.Text(section[1]), "  "))
		}
	}
	if t.Applied != "" {
		c.notef("\nThe last result is uncommitted in this worktree, on the branch %s:", t.Branch)
	} else {
		c.notef("\nThis worktree is on the branch %s, with no earlier result in it:", t.Branch)
	}
	c.printText(t.Worktree)
	c.hintf("commit there with the line 'Closes: %s' and run 'git merge %s' here; 'git ddx bead unclaim %[1]s' gives the bead back", t.BeadID, hint.Word(t.Branch))
}
