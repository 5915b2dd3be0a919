package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

type createFlags struct {
	*pflag.FlagSet
	draft                  bead.Draft
	texts                  longTexts
	dependsOn              []string
	priority, parent, plan string
}

func newBeadCreateCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create TITLE",
		Short: "Write down a bead, or a whole plan, and print the ID",
		Long: `Write down a bead, and print its ID.

With --from-file, make a linked set of beads from a Markdown plan, all or none. Each
'## TITLE' starts a bead, and a '# TITLE' makes an epic of those below it. Lines such as
'Acceptance:', 'Depends on:', 'Priority:', 'Type:', 'Labels:' and 'Verify:' set fields; the rest is
the description. A dependency is named by its heading, or by the ID of an existing bead.`,
		Example: `  git ddx bead create "Add a --version flag" --acceptance "app --version prints the version"
  git ddx bead create "Document it" --depends-on 4f2a --description-file notes.md
  git ddx bead create --from-file plan.md`,
	}
	f := &createFlags{FlagSet: cmd.Flags()}
	f.SetNormalizeFunc(beadFlagAliases)
	f.texts = addLongTexts(f.FlagSet)
	f.StringVar((*string)(&f.draft.ID), "id", "", "use this `ID` and not a random one")
	f.StringVar(&f.draft.Verify, "verify", "", "a shell `command` that succeeds only when it is done")
	f.StringVar(&f.draft.Role, "role", "", "the role that should work it (default implementer)")
	f.StringVarP(&f.draft.Assignee, "assignee", "a", "", "the `person` responsible")
	f.StringVarP(&f.priority, "priority", "p", "2", "0, the most urgent, to 4")
	f.StringVarP((*string)(&f.draft.Type), "type", "t", "task", "task, bug, feature, chore, epic or any other word")
	f.StringSliceVarP(&f.draft.Labels, "labels", "l", nil, "labels, separated by commas")
	f.StringVar(&f.parent, "parent", "", "the `bead` that this one is part of")
	f.StringSliceVar(&f.dependsOn, "depends-on", nil, "`beads` that must close first")
	f.StringVarP(&f.plan, "from-file", "f", "", "make the beads of the Markdown plan in `file`, or - for stdin")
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
	cmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		prefix, err := a.idPrefix(t)
		if err != nil {
			return err
		}
		if err := f.resolve(t); err != nil {
			return err
		}
		if f.plan != "" {
			return a.createPlan(ctx, t, f, prefix, *asJSON)
		}
		if err := f.describe(args[0], prefix); err != nil {
			return err
		}
		if err := t.queue.Create(ctx, f.draft); err != nil {
			return err
		}
		if *asJSON {
			return a.reportBead(t, f.draft.ID, true)
		}
		a.out.Printf("%s\n", f.draft.ID)
		return nil
	})
	return cmd
}

// resolve fills in what a bead and the beads of a plan have in common.
func (f *createFlags) resolve(t tracker) (err error) {
	if f.draft.Priority, err = bead.ParsePriority(f.priority); err != nil {
		return usageError{err}
	}
	if f.draft.Parent, err = t.resolveOptional(f.parent); err != nil {
		return err
	}
	f.draft.DependsOn, err = t.resolve(f.dependsOn...)
	return err
}

func (f *createFlags) describe(title, prefix string) error {
	d := &f.draft
	if d.Title = strings.TrimSpace(title); d.Title == "" {
		return usageError{errors.New("a bead needs a title")}
	}
	if !f.Changed("id") {
		d.ID = bead.NewID(prefix)
	} else if err := d.ID.ValidateNew(); err != nil {
		return usageError{err}
	}
	text, err := f.texts.read(f.FlagSet)
	d.Description, d.Acceptance, d.Design, d.Notes = text[bead.KeyDescription], text[bead.KeyAcceptance], text[bead.KeyDesign], text[bead.KeyNotes]
	return err
}

func (a *app) createPlan(ctx context.Context, t tracker, f *createFlags, prefix string, asJSON bool) error {
	text, err := readInputText(f.plan)
	if err != nil {
		return err
	}
	drafts, err := t.view.Plan(text, prefix, f.draft)
	if err == nil {
		err = t.queue.Create(ctx, drafts...)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", inputName(f.plan), err)
	}
	ids := make([]bead.ID, len(drafts))
	for i, draft := range drafts {
		if ids[i] = draft.ID; !asJSON {
			a.out.Printf("%s\n", draft.ID)
		}
	}
	if asJSON {
		return a.reportBeads(t, ids, true)
	}
	a.notef("created %s", ui.Count(len(ids), "bead"))
	a.hintf("run 'git ddx bead dep tree' to see how they are linked")
	return nil
}

func (a *app) idPrefix(t tracker) (string, error) {
	cfg, err := a.config(t.repo)
	if err != nil {
		return "", err
	}
	prefix := cmp.Or(strings.TrimRight(cfg.IDPrefix, "-"), bead.Prefix(filepath.Base(t.repo.Root)))
	if bead.NewID(prefix).ValidateNew() != nil {
		return "", hint.With(fmt.Errorf("id_prefix %.40q cannot begin an ID", prefix),
			"set 'id_prefix' in .ddx/config.yaml to a short word without spaces or commas")
	}
	return prefix, nil
}

// resolveOptional returns the bead that the user means, or "" if they typed nothing.
func (t tracker) resolveOptional(typed string) (bead.ID, error) {
	if typed == "" {
		return "", nil
	}
	item, err := t.view.Find(typed)
	if err != nil {
		return "", err
	}
	return item.ID, nil
}
