package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/setup"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func newBeadImportCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Take over the beads of bd, br or DDx",
		Long: `Take over the beads of bd, br or DDx, all or none. Without a file, read
.beads/issues.jsonl and .ddx/beads.jsonl; - is stdin. The source is left alone, and
a repository that is not set up yet is set up as by 'git ddx init'.

Run it again to take later changes to the source. Newer changes made here stay.`,
		Args: needsAtMost(1),
	}
	dryRun, asJSON := cmd.Flags().BoolP("dry-run", "n", false, "report what would happen, and write nothing"), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		repo, err := a.repository(ctx)
		if err != nil {
			return err
		}
		incoming, names, err := readIncoming(repo, args)
		if err != nil {
			return err
		}
		ledger, err := refs.Open(ctx, repo, true)
		if err != nil {
			return err
		}
		report, err := queue.New(repo, ledger).Import(ctx, incoming, *dryRun)
		if err != nil {
			return err
		}
		if *asJSON {
			err = a.out.JSON(report)
		} else {
			a.printImport(report, strings.Join(names, " and "), *dryRun)
		}
		if len(incoming.Beads) == 0 {
			a.warn("there are no beads in " + strings.Join(names, " or "))
		}
		a.warnImport(report, incoming.Dolt)
		if !*dryRun {
			a.finishImport(ctx, repo, report)
		}
		return err
	}
	return cmd
}

func readIncoming(repo *gitstore.Repo, args []string) (_ *bead.Incoming, names []string, err error) {
	dir := ""
	if len(args) == 0 {
		if args, err = bead.FindImports(repo.Root); err != nil {
			return nil, nil, err
		}
		dir = repo.Root
	}
	var incoming bead.Incoming
	for _, name := range args {
		file, err := openInput(filepath.Join(dir, name))
		if err != nil {
			return nil, nil, err
		}
		err = incoming.Read(inputName(name), file)
		if _ = file.Close(); err != nil {
			return nil, nil, err
		}
		incoming.Dolt = incoming.Dolt || name != "-" && bead.BesideDolt(filepath.Join(dir, name))
		names = append(names, inputName(name))
	}
	return &incoming, names, nil
}

// finishImport sets the repository up if it never was, since bead files merge only with its attributes.
func (a *app) finishImport(ctx context.Context, repo *gitstore.Repo, r queue.ImportReport) {
	if !setup.Finished(repo.Root) {
		a.installHooks(ctx, repo) // first, so that an import which is killed here does it next time
		if _, err := setup.Init(ctx, repo, a.configFile); err != nil {
			a.warn("this repository is not fully set up: " + err.Error())
			a.hintf("mend that and run 'git ddx init' before you merge any beads")
		} else {
			a.notef("%s", a.spell("set this repository up, as 'git ddx init' does"))
		}
	}
	if r.Created+r.Updated+r.Deleted+r.KeptLocal > 0 {
		a.hintf("run 'git ddx bead status' to see the queue, and commit .ddx to share it")
	}
}

// hintImport points to another tracker's beads if there are none here yet, and reports whether it did.
func (a *app) hintImport(repo *gitstore.Repo) bool {
	file := bead.InWorkingTree(repo).Unimported()
	if file != "" {
		a.hintf("run 'git ddx bead import' to take over the beads in %s", file)
	}
	return file != ""
}

func (a *app) printImport(r queue.ImportReport, from string, dryRun bool) {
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
	a.out.Printf("%s from %s: %s\n", verb, ui.Line(from), strings.Join(counts, ", "))
	printSome(a, r.Skipped, func(s bead.Skip) string {
		return fmt.Sprintf("skipped %s: %s", strings.TrimSpace(fmt.Sprint(s.Place, " ", s.ID)), s.Reason)
	})
	if n := len(r.MissingTargets); n > 0 {
		a.out.Printf("kept %s to missing beads, which hold nothing up:\n", ui.Count(n, "edge"))
	}
	printSome(a, r.MissingTargets, func(d queue.Dependency) string { return fmt.Sprintf("%s -> %s (%s)", d.From, d.On, d.Relation) })
}

// printSome prints the first few of a list, or with --verbose all of it.
func printSome[T any](a *app, list []T, line func(T) string) {
	const few = 10
	for i, item := range list {
		if i == few && !a.verbose {
			a.out.Printf("  and %d more; --verbose lists them all\n", len(list)-few)
			return
		}
		a.out.Printf("  %s\n", ui.Line(line(item)))
	}
}

func (a *app) warnImport(r queue.ImportReport, dolt bool) {
	for _, status := range r.CustomStatuses {
		a.warn(fmt.Sprintf("beads with the custom status '%s' are neither ready nor closed", status))
		a.hintf("run 'git ddx bead list --status %s' to see them, and close or reopen them", status)
	}
	a.warnCycles(r.Cycles)
	if dolt {
		a.warn("this bd keeps its data in Dolt, so the file is an export and may be stale")
		a.hintf("to be sure, run 'bd export --all -o .beads/issues.jsonl' and import again")
	}
}
