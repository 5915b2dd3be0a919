package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/server"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// workCommands are those that run agents and move results along.
func workCommands(a *app) []*cobra.Command {
	return []*cobra.Command{newWorkCmd(a), newTryCmd(a), newRunCmd(a), newReviewCmd(a), newSyncCmd(a), newServerCmd(a), newHooksCmd(a), newAgentCmd(a), newReapCmd()}
}

// runFlags are the flags of work, try and run.
type runFlags struct {
	exec.Options
	project string
	json    bool
	dryRun  bool
	local   bool
}

// bindAgent adds the flags that choose an agent.
func (f *runFlags) bindAgent(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.Harness, "harness", "", "agent harness to use")
	flags.StringVar(&f.Model, "model", "", "model to use")
	flags.StringVar(&f.Provider, "provider", "", "named provider for the built-in agent, such as openrouter")
	flags.StringVar(&f.Effort, "effort", "", "effort level")
	flags.IntVar((*int)(&f.MinPower), "min-power", 0, "least power, from 1 to 10, to implement with")
	flags.IntVar((*int)(&f.MaxPower), "max-power", 0, "most power to escalate to")
	flags.Float64Var(&f.MaxCost, "max-cost", 100, "stop at this many billed `dollars`; 0 is no limit; subscription and local use do not count")
	bindProject(cmd, &f.project)
	flags.BoolVar(&f.json, "json", false, "print the result as JSON")
}

// bindAttempt adds the flags that work and try share.
func (f *runFlags) bindAttempt(a *app, cmd *cobra.Command) {
	f.bindAgent(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.From, "from", "", "`revision` that agents start from (default HEAD); results still land on this branch")
	flags.BoolVar(&f.NoReview, "no-review", false, "land without review; the checks still run")
	flags.BoolVar(&a.offline, "offline", false, "do not use the remote; another clone may then work the same bead")
	flags.BoolVarP(&f.dryRun, "dry-run", "n", false, "show what would run, and change nothing")
}

func (f *runFlags) validate(cmd *cobra.Command) error {
	for _, bound := range []struct {
		flag  string
		power config.Power
	}{{"min-power", f.MinPower}, {"max-power", f.MaxPower}} {
		if bound.power < 0 || bound.power > config.MaxPower {
			return usagef("--%s must be from %d to %d", bound.flag, config.MinPower, config.MaxPower)
		}
	}
	switch {
	case f.MaxPower > 0 && f.MinPower > f.MaxPower:
		return usagef("--min-power %d is above --max-power %d", f.MinPower, f.MaxPower)
	case f.MaxCost < 0 || math.IsNaN(f.MaxCost):
		return usagef("--max-cost must be 0 or more")
	case f.PollInterval < 0:
		return usagef("--poll-interval must be 0 or more")
	case cmd.Flags().Changed("jobs") && (f.Jobs < 1 || f.Jobs > maxJobs):
		return usagef("--jobs must be from 1 to %d", maxJobs)
	}
	return nil
}

const maxJobs = 256

// open checks the flags and opens the project that they name.
func (f *runFlags) open(a *app, cmd *cobra.Command) (exec.Project, error) {
	if err := f.validate(cmd); err != nil {
		return exec.Project{}, err
	}
	p, err := a.namedProject(cmd.Context(), f.project)
	if err != nil {
		return p, err
	}
	p.Repo.Prompts = false // nobody may be there to answer
	if a.offline && p.Ledger.Remote() != "" && !f.dryRun {
		a.warn("offline: other clones cannot see these claims and may work the same beads; the first to sync wins")
		a.hintf("run 'git ddx sync' when '%s' is back", p.Ledger.Remote())
	}
	return p, nil
}

func bindProject(cmd *cobra.Command, project *string) {
	cmd.Flags().StringVar(project, "project", "", "project's path or registered name (default $DDX_PROJECT_ROOT, or this repository)")
}

// namedProject opens the project that --project or the environment names, or else the one that we are in.
func (a *app) namedProject(ctx context.Context, typed string) (p exec.Project, err error) {
	if a.dir, err = server.FindHome().Resolve(cmp.Or(typed, os.Getenv("DDX_PROJECT_ROOT"))); err != nil {
		return p, err
	}
	return a.execProject(ctx)
}

func (a *app) execProject(ctx context.Context) (exec.Project, error) {
	p, err := a.project(ctx)
	return exec.Project{Repo: p.repo, Ledger: p.ledger, Queue: p.queue, ConfigFile: a.configFile, LibraryPath: a.libraryPath}, err
}

func newWorkCmd(a *app) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:     "work",
		GroupID: groupWork,
		Short:   "Work through the ready beads",
		Long: `Claim each ready bead, have an agent implement it in a linked worktree, run the
checks, have a stronger model review it, and land it as one commit that closes it.
A rejected attempt is tried again one tier up, with the findings.

Pending changes under .ddx/ are committed first. Nothing else of yours is touched.

While 'git ddx server' is running, the work goes to a background worker, with your
flags and environment, and this returns at once. Otherwise, or with --local, it runs here.

Exit status: 0 done or nothing to do, 1 error, 3 an attempted bead is unfinished,
4 stopped by the cost cap or a provider's limit, 130 interrupted.`,
		Example: `  git ddx work                      # drain the queue, then stop
  git ddx work --once               # make one attempt
  git ddx work --jobs 4 --max-cost 20
  git ddx work --poll-interval 30s  # keep watching for more
  git ddx work --once --harness agent --model minimax/minimax-m2.7`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := f.open(a, cmd)
			if err != nil {
				return err
			}
			if f.dryRun {
				return a.planWork(cmd.Context(), p, f)
			}
			if !f.local {
				switch client, err := server.FindHome().Connect(cmd.Context()); {
				case err == nil:
					return a.submit(cmd, client, p, f)
				case !errors.Is(err, server.ErrNoServer):
					return err
				}
				a.notices().Notice("no server is running, so the work runs here")
			}
			return a.work(cmd.Context(), p, f)
		},
	}
	f.bindAttempt(a, cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.Once, "once", false, "make at most one attempt")
	flags.IntVarP(&f.Jobs, "jobs", "j", 1, "attempts to run at once")
	flags.StringSliceVar(&f.Labels, "label", nil, "work only the beads that have this label")
	flags.DurationVar(&f.PollInterval, "poll-interval", 0, "look for more work this often; 0 drains the queue and stops")
	flags.BoolVar(&f.local, "local", false, "run in this process, even if a server is running")
	return cmd
}

func (a *app) work(ctx context.Context, p exec.Project, f runFlags) error {
	progress := a.newProgress()
	summary, err := exec.Work(ctx, p, f.Options, progress)
	if progress.close(); err != nil {
		return err
	}
	if f.json {
		if err := a.out.JSON(summary); err != nil {
			return err
		}
	} else {
		a.printSummary(summary)
	}
	if summary.Err != nil {
		return a.stopped(summary.StopReason, summary.Err)
	}
	for _, left := range summary.Unfinished {
		if left.Attempted {
			return exitUnfinished
		}
	}
	return nil
}

// newAgentCmd keeps the long name of work, for scripts that use it.
func newAgentCmd(a *app) *cobra.Command {
	loop := newWorkCmd(a)
	loop.Use, loop.GroupID = "execute-loop", ""
	cmd := &cobra.Command{Use: "agent", Short: "Long names of the work commands", Hidden: true}
	cmd.AddCommand(loop)
	return cmd
}

func newReapCmd() *cobra.Command {
	return &cobra.Command{
		Use:    exec.ReapCommand,
		Hidden: true,
		Args:   cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			exec.Reap(args[0], args[1:]...)
			return nil
		},
	}
}
