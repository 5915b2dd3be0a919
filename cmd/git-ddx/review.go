package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/run"
)

func newReviewCmd(c *cli) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "review",
		GroupID: groupWork,
		Short:   "Approve or reject results that wait for a person",
		Long: `With 'review: human' or 'review: both' in .ddx/config.yaml, each result that passes waits here.
So does one that changes a path in 'protect', adds or deletes over 1,000 files, breaks old tests
that no reviewer has called outdated, or repeats a rejected or reverted change.`,
	}
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.PersistentFlags().BoolVar(&c.settings.Offline, "offline", false, "do not use the remote")
	with := func(run func(*cobra.Command, run.Project, []string) error) func(*cobra.Command, []string) error {
		return func(cmd *cobra.Command, args []string) error {
			p, err := c.freshProject(cmd.Context())
			if err != nil {
				return err
			}
			return run(cmd, p, args)
		}
	}

	var reason string
	reject := &cobra.Command{
		Use:   "reject ID --reason TEXT",
		Short: "Send a result back, even from its branch; the reason reaches the next attempt",
		Args:  needs("ID"),
		RunE: with(func(cmd *cobra.Command, p run.Project, args []string) error {
			result, err := app.Reject(cmd.Context(), p, exec.Decision{Bead: args[0], Reason: reason}, c.notices())
			if err != nil || !asJSON {
				return err
			}
			return c.out.JSON(result)
		}),
	}
	reject.Flags().StringVar(&reason, "reason", "", "what must change")

	runIn := &cobra.Command{
		Use:   "run ID [-- COMMAND...]",
		Short: "Run a command, or a shell, in a result that waits",
		Long: `Run a command in a result that waits, with 'setup' done and the files of .worktreeinclude. Without a command
it opens a shell. It runs in the sandbox, as a check does, and what it changes is thrown away.
The exit status is the command's.`,
		Example: "  git ddx review run app-3f2a -- npm test",
		Args:    needsAtLeast("ID"),
		RunE: with(func(cmd *cobra.Command, p run.Project, args []string) error {
			argv := args[1:]
			if len(argv) == 0 {
				argv = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
			}
			terminal := exec.Terminal{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}
			code, err := exec.RunIn(cmd.Context(), p, args[0], argv, terminal, c.notices())
			if err == nil && code != 0 {
				return exitCode(code)
			}
			return err
		}),
	}

	cmd.AddCommand(&cobra.Command{
		Use:   "list",
		Short: "List the results that wait for review",
		Args:  needs(),
		RunE:  with(func(_ *cobra.Command, p run.Project, _ []string) error { return c.listSubmissions(p, asJSON) }),
	}, &cobra.Command{
		Use:         "show ID",
		Short:       "Show a result with its criteria and its diff",
		Args:        needs("ID"),
		Annotations: paged(),
		RunE: with(func(cmd *cobra.Command, p run.Project, args []string) error {
			submission, err := exec.Inspect(cmd.Context(), p, args[0])
			if err != nil {
				return err
			}
			return c.printSubmission(submission, asJSON)
		}),
	}, &cobra.Command{
		Use:   "approve ID",
		Short: "Land a result, once it has passed the checks on today's base",
		Args:  needs("ID"),
		RunE: with(func(cmd *cobra.Command, p run.Project, args []string) error {
			outcome, err := exec.Approve(cmd.Context(), p, exec.Decision{Bead: args[0]}, c.notices())
			if err != nil {
				return err
			}
			return c.printOutcome(outcome, asJSON)
		}),
	}, reject, runIn)
	return cmd
}

func (c *cli) listSubmissions(p run.Project, asJSON bool) error {
	submissions, err := exec.Submissions(p)
	switch {
	case err != nil:
		return err
	case asJSON:
		return c.out.JSON(submissions)
	case len(submissions) == 0:
		c.notef("Nothing waits for review.")
		return nil
	}
	var rows [][]string
	for _, s := range submissions {
		where := ""
		if !s.Here {
			where = c.out.Paint(ui.Dim, "(in another clone)")
		}
		rows = append(rows, []string{c.out.Paint(ui.Bold, ui.Line(s.BeadID)), tierName(s.Harness, s.Model, s.Power), ui.Line(s.Title), where})
	}
	c.out.Table(rows)
	c.hintf("run 'git ddx review show %s'", submissions[0].BeadID)
	return nil
}

func (c *cli) printSubmission(s exec.Submission, asJSON bool) error {
	if asJSON {
		return c.out.JSON(s)
	}
	c.out.Printf("%s  %s\nBy %s, in attempt %s\n", c.out.Paint(ui.Bold, ui.Line(s.BeadID)), ui.Line(s.Title), tierName(s.Harness, s.Model, s.Power), ui.Line(s.Attempt))
	for _, section := range [][2]string{
		{"Acceptance criteria", s.Acceptance},
		{"Why it waits for you", s.Concern},
		{"Proof", s.Proof.Sentence()},
		{"What the old tests printed", s.OldOutput},
		{"The model approved it", s.Approval},
		{"Commit message", s.Message},
		{"Notes for the reviewer", s.Notes},
	} {
		if section[1] != "" {
			c.out.Printf("\n%s\n%s\n", c.out.Paint(ui.Bold, section[0]), ui.Indent(ui.Text(section[1]), "  "))
		}
	}
	c.out.Printf("\n")
	c.out.Diff(s.Diff)
	c.hintf("run 'git ddx review approve %s', or 'git ddx review reject %[1]s --reason TEXT'", s.BeadID)
	return nil
}
