package main

import (
	"context"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/hooks"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// maxHookBeads is how many closed, reopened or ready beads a hook lists.
const maxHookBeads = 10

func newHooksCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "hooks",
		GroupID: groupProject,
		Short:   "Install, remove or inspect the git hooks",
		Long: `The hooks release a bead's claim when a commit closes it, say what became ready,
and share claims when you push. Hooks that were there before keep running.`,
	}
	manage := func(use, short string, action func(context.Context, *gitstore.Repo) ([]hooks.Report, error)) *cobra.Command {
		var asJSON bool
		sub := &cobra.Command{Use: use, Short: short, Args: needs(), RunE: func(cmd *cobra.Command, _ []string) error {
			repo, err := c.repository(cmd.Context())
			if err != nil {
				return err
			}
			reports, err := action(cmd.Context(), repo)
			if err != nil {
				return err
			}
			return c.printHooks(reports, asJSON)
		}}
		sub.Flags().BoolVar(&asJSON, "json", false, "print JSON")
		return sub
	}
	cmd.AddCommand(
		manage("install", "Install the hooks, or say what to add where that is not safe", hooks.Install),
		manage("uninstall", "Remove the hooks, and put back those that were there", hooks.Uninstall),
		manage("status", "Say which hooks are installed", hooks.Status),
		newHooksRunCmd(c),
	)
	return cmd
}

func (c *cli) printHooks(reports []hooks.Report, asJSON bool) error {
	if asJSON {
		return c.out.JSON(reports)
	}
	var rows [][]string
	for _, r := range reports {
		state, note := string(r.State), r.Reason
		if r.Changed && r.State != hooks.Installed {
			state = "removed"
		}
		if r.Chained != "" {
			note = "runs your own first: " + r.Chained
		}
		rows = append(rows, []string{string(r.Name), state, ui.Line(note)})
	}
	c.out.Table(rows)
	for _, r := range reports {
		if r.State == hooks.Manual && !r.Changed {
			c.out.Printf("\nAdd to %s:\n    %s\n", ui.Line(r.Path), r.Add)
		}
	}
	return nil
}

func newHooksRunCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:                "run HOOK [ARGUMENT...]",
		Short:              "Do a hook's work; git calls this",
		Long:               "Exits with 3 to stop a push, and otherwise with 0, whatever goes wrong.",
		Args:               cobra.MinimumNArgs(1),
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "-h" || args[0] == "--help" {
				return cmd.Help()
			}
			if os.Getenv(gitstore.NestedEnv) != "" {
				return nil
			}
			err := c.runHook(cmd.Context(), hooks.Name(args[0]), args[1:])
			if err == nil || errors.Is(err, config.ErrNotInitialised) {
				return nil
			}
			c.notef("git-ddx: %v", err)
			if hint.Of(err) != "" {
				c.hintf("%s", hint.Of(err))
			}
			if errors.As(err, new(hooks.VetoError)) {
				return exitCode(hooks.Veto)
			}
			return nil
		},
	}
}

func (c *cli) runHook(ctx context.Context, name hooks.Name, args []string) error {
	var input []byte
	if name == hooks.PrePush || name == hooks.PostRewrite {
		input, _ = io.ReadAll(os.Stdin)
	}
	p, err := c.execProject(ctx)
	if err != nil {
		return err
	}
	if name == hooks.PrePush {
		return hooks.BeforePush(ctx, p, args, string(input), c.notices())
	}
	changes, err := hooks.Arrive(ctx, p, name, args, string(input))
	c.listChangedBeads("closed", changes.Closed)
	c.listChangedBeads("reopened", changes.Reopened)
	c.listChangedBeads("now ready:", changes.Ready)
	return err
}

func (c *cli) listChangedBeads(what string, items []*queue.Item) {
	for _, item := range items[:min(len(items), maxHookBeads)] {
		c.notef("git-ddx: %s %s  %s", what, item.ID, ui.Line(item.Title))
	}
	if more := len(items) - maxHookBeads; more > 0 {
		c.notef("git-ddx: and %d more", more)
	}
}
