package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// textOf joins the words of a text that was not quoted. A lone "-" is stdin.
func textOf(words []string) (string, error) {
	if len(words) == 1 && words[0] == "-" {
		return readInputText("-")
	}
	return strings.Join(words, " "), nil
}

func newAskCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "ask TEXT",
		GroupID: groupSteer,
		Short:   "Ask a person a question, as an agent at work on a bead",
		Long: `Ask a person a question, as an agent at work on a bead. The attempt ends without counting
against the bead, and its work so far is kept. The bead is blocked until somebody runs
'git ddx answer'. TEXT may be - for stdin.`,
		Example: `  git ddx ask "Should --since take local time or UTC? The bead says neither; I would use UTC."`,
		Args:    needsAtLeast("TEXT"),
		RunE: func(cmd *cobra.Command, args []string) error {
			text, err := textOf(args)
			if err != nil {
				return err
			}
			if strings.TrimSpace(text) == "" {
				return app.Usagef("the question is empty")
			}
			p, err := c.project(cmd.Context())
			if err != nil {
				return err
			}
			if err := exec.Ask(p.Repo.Root, text); err != nil {
				return err
			}
			c.out.Printf("Your question is recorded. Stop now: your work so far is kept, and the next attempt gets the answer.\n")
			return nil
		},
	}
}

func newAnswerCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "answer BEAD TEXT",
		GroupID: groupSteer,
		Short:   "Answer an agent's question",
		Long: `Answer the question that an agent asked about a bead. The answer is kept on the bead, which
is ready again at once, at the same tier and with the work so far. A worker that is polling, in
any clone, takes it up; otherwise run 'git ddx work'. TEXT may be - for stdin.`,
		Example: `  git ddx status                          # shows the question
  git ddx answer app-3f2a "Use UTC."`,
		Args: needsAtLeast("BEAD", "TEXT"),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		item, err := t.View.Find(args[0])
		if err != nil {
			return err
		}
		text, err := textOf(args[1:])
		if err != nil {
			return err
		}
		if err := t.Answer(ctx, item.ID, text); err != nil {
			return err
		}
		if err := c.reportBead(t, item.ID, *asJSON); err != nil {
			return err
		}
		return c.warnIfHeld(t, item.ID)
	})
	return cmd
}

// warnIfHeld says why the loop will not go on with a bead that is ready.
func (c *cli) warnIfHeld(t app.Tracker, id bead.ID) error {
	view, err := t.Project.Queue.View()
	if err != nil {
		return err
	}
	item, err := view.Item(id)
	if err != nil || item.State != queue.Ready {
		return err
	}
	next, err := view.Next(item)
	if next.Why != "" {
		c.Warn("the loop will not take " + string(id) + " yet: it " + next.Why)
		c.hintf("run 'git ddx status' to see what it waits for")
	}
	return err
}
