package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

type createFlags struct {
	flags  *pflag.FlagSet
	fields app.BeadFields
	texts  longTexts
	id     bead.ID
	plan   string
	dryRun bool
}

func newBeadCreateCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create TITLE",
		Short: "Write down a bead, or a whole plan, and print the ID",
		Long: `Write down a bead, and print its ID.

With --from-file, make a linked set of beads from a Markdown plan, all or none. Each
'## TITLE' starts a bead, and a '# TITLE' makes an epic of those below it. Lines such as
'Acceptance:', 'Depends on:', 'Priority:', 'Type:', 'Labels:' and 'Verify:' set fields; the rest is
the description. A dependency is named by its heading, or by the ID of an existing bead.

It also reads to-do lists, checklists (spec-kit, Kiro, OpenSpec, BMAD), tasks as third-level
headings, and a task to each file (Backlog.md). Finished tasks are left out, and the plan's order
becomes dependencies. --dry-run shows what would become of each line.`,
		Example: `  git ddx bead create "Add a --version flag" --acceptance "app --version prints the version"
  git ddx bead create "Document it" --depends-on 4f2a --description-file notes.md
  git ddx bead create --from-file specs/001-search/tasks.md --dry-run`,
	}
	flags := cmd.Flags()
	f := &createFlags{flags: flags}
	flags.SetNormalizeFunc(beadFlagAliases)
	f.texts = addLongTexts(flags)
	flags.StringVar((*string)(&f.id), "id", "", "use this `ID` and not a random one")
	flags.StringVar(&f.fields.Verify, "verify", "",
		"a shell `command` that succeeds only when it is done; it runs at the top")
	flags.StringVar(&f.fields.Role, "role", "", "the role that should work it (default implementer)")
	flags.StringVar(&f.fields.MinPower, "min-power", "", "the least `power`, from 1 to 10, to implement it with")
	flags.StringVarP(&f.fields.Assignee, "assignee", "a", "", "the `person` responsible")
	f.fields.Priority = flags.StringP("priority", "p", fmt.Sprint(int(bead.DefaultPriority)), "0, the most urgent, to 4")
	flags.StringVarP((*string)(&f.fields.Type), "type", "t", string(bead.Task), "task, bug, feature, chore, epic or any other word")
	flags.StringSliceVarP(&f.fields.Labels, "labels", "l", nil, "labels, separated by commas")
	flags.StringVar(&f.fields.Parent, "parent", "", "the `bead` that this one is part of")
	flags.StringSliceVar(&f.fields.DependsOn, "depends-on", nil, "`beads` that must close first")
	flags.StringVarP(&f.plan, "from-file", "f", "", "make the beads of the Markdown plan in `file`, of a folder of task files, or - for stdin")
	flags.BoolVarP(&f.dryRun, "dry-run", "n", false, "draw the beads that would be made, and write nothing")
	cmd.MarkFlagsMutuallyExclusive("from-file", "id")
	for _, text := range f.texts {
		cmd.MarkFlagsMutuallyExclusive("from-file", text.name)
		cmd.MarkFlagsMutuallyExclusive("from-file", text.name+"-file")
	}
	asJSON := jsonFlag(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if f.plan != "" {
			return needs()(cmd, args)
		}
		return needs("TITLE")(cmd, args)
	}
	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		template, err := t.Template(f.fields)
		if err != nil {
			return err
		}
		c.noteWhereVerifyRuns(t, f.fields.Verify)
		if f.plan != "" {
			return c.createPlan(ctx, t, template, f, *asJSON)
		}
		draft, err := f.draft(template, args[0])
		if err != nil {
			return err
		}
		if f.dryRun {
			if err := t.Project.Queue.CheckCreate(ctx, draft); err != nil {
				return err
			}
			return c.previewDrafts([]bead.Draft{draft}, *asJSON)
		}
		if err := t.Project.Queue.Create(ctx, draft); err != nil {
			return err
		}
		if *asJSON {
			return c.reportBead(t, draft.ID, true)
		}
		c.out.Printf("%s\n", draft.ID)
		return nil
	})
	return cmd
}

// noteWhereVerifyRuns is for somebody who writes a --verify in a subfolder, and may expect it to run there.
func (c *cli) noteWhereVerifyRuns(t app.Tracker, verify string) {
	here, _ := os.Getwd()
	here, _ = filepath.EvalSymlinks(here)
	dir, err := filepath.Rel(t.Project.Repo.Root, here)
	if verify != "" && err == nil && dir != "." && filepath.IsLocal(dir) && !strings.HasPrefix(verify, "cd ") {
		c.notef("--verify runs at the top of the repository; to run it in this folder, use --verify %s",
			hint.Word("cd "+hint.Word(dir)+" && "+verify))
	}
}

// draft reads the long texts last, so that nobody types one on stdin for a bead that is then refused.
func (f *createFlags) draft(template app.Template, title string) (bead.Draft, error) {
	var id *bead.ID
	if f.flags.Changed("id") {
		id = &f.id
	}
	draft, err := template.Draft(title, id)
	if err != nil {
		return draft, err
	}
	texts, err := f.texts.read(f.flags)
	draft.Description = texts[bead.KeyDescription]
	draft.Acceptance = texts[bead.KeyAcceptance]
	draft.Design = texts[bead.KeyDesign]
	draft.Notes = texts[bead.KeyNotes]
	return draft, err
}

func (c *cli) createPlan(ctx context.Context, t app.Tracker, template app.Template, f *createFlags, asJSON bool) error {
	plan, err := readPlan(ctx, template, f.plan)
	if err != nil {
		return err
	}
	c.describePlan(plan, inputName(f.plan))
	if f.dryRun {
		c.accountForLines(plan)
		return c.previewDrafts(plan.Drafts, asJSON)
	}
	return c.createDrafts(ctx, t, plan.Drafts, asJSON)
}
