package main

import (
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func newBeadImportCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Take over the tasks of bd, br, DDx, Ralph, Task Master or GitHub",
		Long: `Take over the beads of bd, br or DDx, Ralph's prd.json, Task Master's tasks.json or
the output of 'gh issue list --json', all or none. Without a file, look for them in this
folder and those above it; - is stdin. The source is left alone, and a repository that
is not set up yet is set up as by 'git ddx init'.

With --forge --label LABEL, take the open issues that have that label from GitHub,
GitLab or Gitea, with the comments of people who have write access.

Run it again to take later changes to the source. Newer changes made here stay.`,
		Args: needsAtMost(1),
	}
	dryRun, asJSON := cmd.Flags().BoolP("dry-run", "n", false, "report what would happen, and write nothing"), jsonFlag(cmd)
	fromForge := cmd.Flags().Bool("forge", false, "take issues from the remote's host")
	label := cmd.Flags().String("label", "", "with --forge, the `label` that the issues have")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *fromForge != (strings.TrimSpace(*label) != "") || *fromForge && len(args) > 0 {
			return app.Usagef("--forge and --label go together, and without a file")
		}
		ctx := cmd.Context()
		repo, err := c.repository(ctx)
		if err != nil {
			return err
		}
		imported, err := app.Import(ctx, repo, c.settings, app.ImportRequest{Files: args, From: ".", Stdin: os.Stdin, DryRun: *dryRun, IssueLabel: strings.TrimSpace(*label)})
		if err != nil {
			return err
		}
		report := imported.Report
		if *asJSON {
			err = c.out.JSON(report)
		} else {
			c.printImport(report, strings.Join(imported.Sources, " and "), *dryRun)
		}
		if imported.Empty {
			c.Warn("there are no beads in " + strings.Join(imported.Sources, " or "))
		}
		for _, warning := range imported.Warnings {
			c.Warn(warning)
		}
		c.warnImport(report, imported.Dolt)
		if imported.Setup != nil {
			c.reportSetup(*imported.Setup)
		}
		if !*dryRun && report.Created+report.Updated+report.Deleted+report.KeptLocal > 0 {
			if cfg, err := config.Load(repo.Root, c.settings.ConfigFile); err == nil && cfg.Land == config.LandBranch {
				c.hintf("run 'git ddx bead status' to see the queue, and 'git ddx sync' to share it")
			} else {
				c.hintf("run 'git ddx bead status' to see the queue, and commit .ddx to share it")
			}
		}
		return err
	}
	return cmd
}

func (c *cli) reportSetup(done app.Setup) {
	c.reportHooks(done.Hooks, done.HooksErr)
	if done.InitErr != nil {
		c.Warn("this repository is not fully set up: " + done.InitErr.Error())
		c.hintf("mend that and run 'git ddx init' before you merge any beads")
		return
	}
	c.notef("%s", c.spell("set this repository up, as 'git ddx init' does"))
	c.noteRoot(c.repo)
}

// hintImport points to another tracker's beads if there are none here yet, and reports whether it did.
func (c *cli) hintImport(repo *gitstore.Repo) bool {
	dir, files, err := app.FindTracker(repo, ".")
	if err != nil {
		return false
	}
	if ids, err := bead.InWorkingTree(repo).IDs(); err != nil || len(ids) > 0 {
		return false
	}
	c.hintf("run 'git ddx bead import' to take over the beads in %s", path.Join(dir, files[0]))
	return true
}

// noteRoot tells a user in a subfolder where the set-up went.
func (c *cli) noteRoot(repo *gitstore.Repo) {
	here, hereErr := os.Stat(".")
	root, rootErr := os.Stat(repo.Root)
	if hereErr == nil && rootErr == nil && !os.SameFile(here, root) {
		c.notef("The set-up is at the repository's root, %s, and serves this folder too.", repo.Root)
	}
}

func (c *cli) printImport(r queue.ImportReport, from string, dryRun bool) {
	verb := "imported"
	if dryRun {
		verb = "would import"
	}
	counts := []string{fmt.Sprintf("%d new", r.Created)}
	for _, count := range []struct {
		n    int
		what string
	}{
		{r.Updated, "updated"}, {r.Unchanged, "unchanged"}, {r.KeptLocal, "changed here since"}, {r.Deleted, "deleted"}, {len(r.Skipped), "skipped"},
	} {
		if count.n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", count.n, count.what))
		}
	}
	c.out.Printf("%s from %s: %s\n", verb, ui.Line(from), strings.Join(counts, ", "))
	printSome(c, r.Skipped, func(s bead.Skip) string {
		return fmt.Sprintf("skipped %s: %s", strings.TrimSpace(fmt.Sprint(s.Place, " ", s.ID)), s.Reason)
	})
	if n := len(r.MissingTargets); n > 0 {
		c.out.Printf("kept %s to missing beads, which hold nothing up:\n", ui.Count(n, "edge"))
	}
	printSome(c, r.MissingTargets, func(d queue.Dependency) string { return fmt.Sprintf("%s -> %s (%s)", d.From, d.On, d.Relation) })
}

// printSome prints the first few of a list, or with --verbose all of it.
func printSome[T any](c *cli, list []T, line func(T) string) {
	const few = 10
	for i, item := range list {
		if i == few && !c.verbose {
			c.out.Printf("  and %d more; --verbose lists them all\n", len(list)-few)
			return
		}
		c.out.Printf("  %s\n", ui.Line(line(item)))
	}
}

func (c *cli) warnImport(r queue.ImportReport, dolt bool) {
	for _, status := range r.CustomStatuses {
		c.Warn(fmt.Sprintf("beads with the custom status '%s' are neither ready nor closed", status))
		c.hintf("run 'git ddx bead list --status %s' to see them, and close or reopen them", status)
	}
	c.warnCycles(r.Cycles)
	if dolt {
		c.Warn("this bd keeps its data in Dolt, so the file is an export and may be stale")
		c.hintf("to be sure, run 'bd export --all -o .beads/issues.jsonl' and import again")
	}
}
