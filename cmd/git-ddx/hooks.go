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

// maxArrivals is how many beads a hook names, of each kind.
const maxArrivals = 10

func newHooksCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "hooks",
		GroupID: groupProject,
		Short:   "Install, remove or inspect the git hooks",
		Long: `The hooks settle a bead's claim when a commit closes it, say what became ready,
and share claims when you push. Hooks that were there before keep running.`,
	}
	manage := func(use, short string, action func(context.Context, *gitstore.Repo) ([]hooks.Report, error)) *cobra.Command {
		var asJSON bool
		sub := &cobra.Command{Use: use, Short: short, Args: needs(), RunE: func(cmd *cobra.Command, _ []string) error {
			repo, err := a.repository(cmd.Context())
			if err != nil {
				return err
			}
			reports, err := action(cmd.Context(), repo)
			if err != nil {
				return err
			}
			return a.printHooks(reports, asJSON)
		}}
		sub.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
		return sub
	}
	cmd.AddCommand(
		manage("install", "Install the hooks, or say what to add where that is not safe", hooks.Install),
		manage("uninstall", "Remove the hooks, and put back those that were there", hooks.Uninstall),
		manage("status", "Say which hooks are installed", hooks.Status),
		newHooksRunCmd(a),
	)
	return cmd
}

func (a *app) printHooks(reports []hooks.Report, asJSON bool) error {
	if asJSON {
		return a.out.JSON(reports)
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
	a.out.Table(rows)
	for _, r := range reports {
		if r.State == hooks.Manual && !r.Changed {
			a.out.Printf("\nAdd to %s:\n    %s\n", ui.Line(r.Path), r.Add)
		}
	}
	return nil
}

func newHooksRunCmd(a *app) *cobra.Command {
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
			err := a.runHook(cmd.Context(), hooks.Name(args[0]), args[1:])
			if err == nil || errors.Is(err, config.ErrNotInitialised) {
				return nil
			}
			if a.notef("git-ddx: %v", err); hint.Of(err) != "" {
				a.hintf("%s", hint.Of(err))
			}
			if errors.As(err, new(hooks.VetoError)) {
				return exitCode(hooks.Veto)
			}
			return nil
		},
	}
}

func (a *app) runHook(ctx context.Context, name hooks.Name, args []string) error {
	var input []byte
	if name == hooks.PrePush || name == hooks.PostRewrite {
		input, _ = io.ReadAll(os.Stdin)
	}
	p, err := a.execProject(ctx)
	if err != nil {
		return err
	}
	if name == hooks.PrePush {
		return hooks.BeforePush(ctx, p, args, string(input), a.notices())
	}
	arrival, err := hooks.Arrive(ctx, p, name, args, string(input))
	a.listArrivals("closed", arrival.Closed)
	a.listArrivals("reopened", arrival.Reopened)
	a.listArrivals("now ready:", arrival.Ready)
	return err
}

func (a *app) listArrivals(what string, items []*queue.Item) {
	for _, item := range items[:min(len(items), maxArrivals)] {
		a.notef("git-ddx: %s %s  %s", what, item.ID, ui.Line(item.Title))
	}
	if more := len(items) - maxArrivals; more > 0 {
		a.notef("git-ddx: and %d more", more)
	}
}
