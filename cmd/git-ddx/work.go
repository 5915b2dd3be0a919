package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/notify"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/server"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// workCommands are those that run agents and move results along.
func workCommands(c *cli) []*cobra.Command {
	return []*cobra.Command{newPlanCmd(c), newWorkCmd(c), newTryCmd(c), newCheckCmd(c), newRunCmd(c), newReviewCmd(c), newSyncCmd(c), newServerCmd(c), newHooksCmd(c), newAgentCmd(c), newReapCmd(), newCatchUpCmd(c)}
}

// runFlags are the flags of work, try and run.
type runFlags struct {
	options run.Options
	project string
	json    bool
	dryRun  bool
	local   bool
}

func newRunFlags() runFlags { return runFlags{options: app.DefaultOptions()} }

// bindAgent adds the flags that choose an agent.
func (f *runFlags) bindAgent(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.options.Harness, "harness", "", "agent harness to use")
	flags.StringVar(&f.options.Model, "model", "", "model to use")
	flags.StringVar(&f.options.Provider, "provider", "", "named provider for the built-in agent, such as openrouter")
	flags.StringVar(&f.options.Effort, "effort", "", "effort level")
	flags.IntVar((*int)(&f.options.MinPower), "min-power", 0, "least power, from 1 to 10, to implement with")
	flags.IntVar((*int)(&f.options.MaxPower), "max-power", 0, "most power to escalate to")
	flags.Float64Var(&f.options.MaxCost, "max-cost", f.options.MaxCost, "stop at this many billed `dollars`; 0 is no limit; subscription and local use do not count")
	bindProject(cmd, &f.project)
	flags.BoolVar(&f.json, "json", false, "print JSON")
}

// bindAttempt adds the flags that work and try share.
func (f *runFlags) bindAttempt(c *cli, cmd *cobra.Command) {
	f.bindAgent(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.options.From, "from", "", "`revision` that agents start from (default HEAD); results still land on this branch")
	flags.StringVar(&f.options.Onto, "onto", "", "`branch` that results start from and land on, whatever is checked out")
	flags.BoolVar(&f.options.NoReview, "no-review", false, "land without review; the checks still run")
	flags.BoolVar(&c.settings.Offline, "offline", false, "do not use the remote; another clone may then work the same bead")
	flags.BoolVarP(&f.dryRun, "dry-run", "n", false, "show what would run, and change nothing")
}

// open checks the flags and opens the project that they name.
func (f *runFlags) open(c *cli, cmd *cobra.Command) (run.Project, error) {
	if err := app.CheckOptions(f.options); err != nil {
		return run.Project{}, err
	}
	p, err := c.namedProject(cmd.Context(), f.project)
	if err != nil {
		return p, err
	}
	p.Repo.Prompts = false // nobody may be there to answer
	if c.settings.Offline && p.Ledger.Remote() != "" && !f.dryRun {
		c.Warn("offline: other clones cannot see these claims and may work the same beads; the first to sync wins")
		c.hintf("run 'git ddx sync' when '%s' is back", p.Ledger.Remote())
	}
	return p, nil
}

func bindProject(cmd *cobra.Command, project *string) {
	cmd.Flags().StringVar(project, "project", "", "project's path or registered name (default $DDX_PROJECT_ROOT, or this repository)")
}

// namedProject opens the project that --project or the environment names, or else the one that we are in.
func (c *cli) namedProject(ctx context.Context, typed string) (p run.Project, err error) {
	if c.dir, err = app.Locate(typed); err != nil {
		return p, err
	}
	return c.execProject(ctx)
}

func (c *cli) execProject(ctx context.Context) (run.Project, error) {
	p, err := c.project(ctx)
	if err != nil {
		return run.Project{}, err
	}
	return p.Exec(), nil
}

func newWorkCmd(c *cli) *cobra.Command {
	f := newRunFlags()
	cmd := &cobra.Command{
		Use:     "work [BEAD...]",
		GroupID: groupWork,
		Short:   "Work through the ready beads",
		Long: `Claim each ready bead, have an agent implement it in a linked worktree, run the
checks, have a stronger model review it, and land it as one commit that closes it.
A rejected attempt is tried again on a higher tier, with the findings.

Given beads, it works only those and what is below them. It leaves alone a bead that is
assigned to somebody else.

Pending changes under .ddx/ are committed first. Nothing else of yours is touched.

While 'git ddx server' is running, the work goes to a background worker, with your
flags and environment, and this returns at once. Otherwise, or with --local, it runs here.

Exit status: 0 done or nothing to do, 1 error, 3 an attempted bead is unfinished,
4 stopped by the cost cap or a provider's limit, 130 interrupted.`,
		Example: `  git ddx work                      # drain the queue, then stop
  git ddx work --once               # make one attempt
  git ddx work --parent app-9c1e    # only this epic's beads
  git ddx work --jobs 4 --max-cost 20
  git ddx work --poll-interval 30s  # keep watching for more
  git ddx work --once --harness agent --model minimax/minimax-m2.7`,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.options.Beads = append(f.options.Beads, args...)
			p, err := f.open(c, cmd)
			if err != nil {
				return err
			}
			if f.dryRun {
				return c.planWork(cmd.Context(), p, f)
			}
			if !f.local {
				switch client, err := server.FindHome().Connect(cmd.Context()); {
				case err == nil:
					return c.submit(cmd, client, p, f)
				case !errors.Is(err, server.ErrNoServer):
					return err
				}
			}
			return c.work(cmd.Context(), p, f)
		},
	}
	f.bindAttempt(c, cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.options.Once, "once", false, "make at most one attempt")
	flags.IntVarP(&f.options.Jobs, "jobs", "j", f.options.Jobs, "attempts to run at once")
	flags.StringSliceVar(&f.options.Labels, "label", nil, "work only the beads that have this label")
	flags.StringVar(&f.options.Parent, "parent", "", "work only the beads below this `bead`")
	flags.IntVar(&f.options.MaxBeads, "max-beads", 0, "attempt at most this many different beads; 0 is no limit")
	flags.StringArrayVar(&f.options.Beads, "bead", nil, "a BEAD, for a server, which takes only flags")
	_ = flags.MarkHidden("bead")
	flags.Var((*durationFlag)(&f.options.PollInterval), "poll-interval", "look for more work this often; 0 drains the queue and stops")
	flags.Var((*durationFlag)(&f.options.For), "for", "start nothing new after this long, and finish what is running")
	flags.BoolVar(&f.local, "local", false, "run in this process, even if a server is running")
	return cmd
}

func (c *cli) work(ctx context.Context, p run.Project, f runFlags) error {
	progress := c.newProgress()
	notifier := notify.New(ctx, p, progress)
	summary, err := exec.Work(ctx, p, f.options, notifier)
	if err == nil {
		notifier.Ended(summary)
	}
	notifier.Close()
	progress.close()
	if err != nil {
		return err
	}
	if err := writeJobSummary(summary); err != nil {
		c.Warn("cannot write the summary to the job's page: " + err.Error())
	}
	if f.json {
		if err := c.out.JSON(summary); err != nil {
			return err
		}
	} else {
		c.printSummary(summary)
	}
	if summary.Err != nil {
		return c.stopped(summary.StopReason, summary.Err)
	}
	for _, left := range summary.Unfinished {
		if left.Attempted {
			return exitUnfinished
		}
	}
	return nil
}

// newAgentCmd keeps the long name of work, for scripts that use it.
func newAgentCmd(c *cli) *cobra.Command {
	loop := newWorkCmd(c)
	loop.Use, loop.GroupID = "execute-loop [BEAD...]", ""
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

func newCatchUpCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:    app.CatchUpCommand,
		Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			repo, err := c.repository(cmd.Context())
			if err != nil {
				return err
			}
			return app.CatchUp(cmd.Context(), repo, c.settings, c)
		},
	}
}

// durationFlag is a length of time as the config writes one, days included.
type durationFlag time.Duration

func (d *durationFlag) Set(text string) error {
	parsed, err := config.ParseDuration(text)
	*d = durationFlag(parsed)
	return err
}

func (d *durationFlag) String() string { return time.Duration(*d).String() }
func (*durationFlag) Type() string     { return "duration" }
