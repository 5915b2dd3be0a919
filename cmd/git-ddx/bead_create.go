package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

func newBeadCreateCmd(a *app) *cobra.Command {
	var draft bead.Draft
	var dependsOn []string
	var priority, parent string
	cmd := &cobra.Command{
		Use:   "create TITLE",
		Short: "Write down a bead, and print its ID",
		Example: `  git ddx bead create "Add a --version flag" --acceptance "app --version prints the version"
  git ddx bead create "Document it" --depends-on 4f2a --description-file notes.md`,
		Args: needs("TITLE"),
	}
	flags := cmd.Flags()
	flags.SetNormalizeFunc(beadFlagAliases)
	texts, asJSON := addLongTexts(flags), jsonFlag(cmd)
	flags.StringVar((*string)(&draft.ID), "id", "", "use this `ID` and not a random one")
	flags.StringVar(&draft.Verify, "verify", "", "a shell `command` that succeeds only when it is done")
	flags.StringVar(&draft.Role, "role", "", "the role that should work it (default implementer)")
	flags.StringVarP(&draft.Assignee, "assignee", "a", "", "the `person` responsible")
	flags.StringVarP(&priority, "priority", "p", "2", "0, the most urgent, to 4")
	flags.StringVarP((*string)(&draft.Type), "type", "t", "task", "task, bug, feature, chore, epic or any other word")
	flags.StringSliceVarP(&draft.Labels, "labels", "l", nil, "labels, separated by commas")
	flags.StringVar(&parent, "parent", "", "the `bead` that this one is part of")
	flags.StringSliceVar(&dependsOn, "depends-on", nil, "`beads` that must close first")

	cmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		if draft.Title = strings.TrimSpace(args[0]); draft.Title == "" {
			return usageError{errors.New("a bead needs a title")}
		}
		var err error
		if draft.Priority, err = bead.ParsePriority(priority); err != nil {
			return usageError{err}
		}
		prefix, err := a.idPrefix(t)
		if err != nil {
			return err
		}
		if !flags.Changed("id") {
			draft.ID = bead.NewID(prefix)
		} else if err := draft.ID.ValidateNew(); err != nil {
			return usageError{err}
		}
		if draft.Parent, err = t.resolveOptional(parent); err != nil {
			return err
		}
		if draft.DependsOn, err = t.resolve(dependsOn...); err != nil {
			return err
		}
		text, err := texts.read(flags)
		if err != nil {
			return err
		}
		draft.Description, draft.Acceptance = text[bead.KeyDescription], text[bead.KeyAcceptance]
		draft.Design, draft.Notes = text[bead.KeyDesign], text[bead.KeyNotes]
		if err := t.queue.Create(ctx, draft); err != nil {
			return err
		}
		if *asJSON {
			return a.reportBead(t, draft.ID, true)
		}
		a.out.Printf("%s\n", draft.ID)
		return nil
	})
	return cmd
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
