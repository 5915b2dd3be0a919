package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// fieldFlags are the flags of 'bead update' that set one field each.
var fieldFlags = []struct {
	name, short string
	key         bead.Key
	usage       string
}{
	{"title", "", bead.KeyTitle, "the title"},
	{"status", "s", bead.KeyStatus, "open, in_progress, blocked, deferred, pinned or closed"},
	{"priority", "p", bead.KeyPriority, "0, the most urgent, to 4"},
	{"type", "t", bead.KeyType, "task, bug, feature, chore, epic or any other word"},
	{"assignee", "a", bead.KeyAssignee, "the `person` responsible"},
	{"verify", "", bead.KeyVerify, "a shell `command` that succeeds only when it is done; it runs at the top"},
	{"role", "", bead.KeyRole, "the role that should work it"},
	{"min-power", "", bead.KeyMinPower, "the least `power`, from 1 to 10, to implement it with"},
	{"defer", "", bead.KeyDeferUntil, "keep it from being ready until a `time`: 2027-01-31, 2027-01-31T09:00:00Z or 36h"},
}

type updateFlags struct {
	flags                  *pflag.FlagSet
	texts                  longTexts
	labels, added, removed []string
	assignments, unset     []string
	parent                 string
	claim, unclaim, force  bool
}

func newBeadUpdateCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update BEAD",
		Short: "Change a bead's fields",
		Long:  "Change a bead's fields. An empty value clears a field.",
		Example: `  git ddx bead update 4f2a --priority 1 --add-label cli
  git ddx bead update 4f2a --set estimated_minutes=30 --unset external_ref`,
		Args: needs("BEAD"),
	}
	flags := cmd.Flags()
	f := &updateFlags{flags: flags}
	flags.SetNormalizeFunc(beadFlagAliases)
	f.texts = addLongTexts(flags)
	for _, field := range fieldFlags {
		flags.StringP(field.name, field.short, "", field.usage)
	}
	flags.StringSliceVarP(&f.labels, "labels", "l", nil, "replace the labels")
	flags.StringSliceVar(&f.added, "add-label", nil, "add `labels`")
	flags.StringSliceVar(&f.removed, "remove-label", nil, "remove `labels`")
	flags.StringVar(&f.parent, "parent", "", "the `bead` that this one is part of")
	flags.StringArrayVar(&f.assignments, "set", nil, "set any other field, as `key=value`; a value that is JSON is kept as JSON")
	flags.StringSliceVar(&f.unset, "unset", nil, "remove the fields with these `keys`")
	flags.BoolVar(&f.claim, "claim", false, "claim it too, as 'bead claim' does")
	flags.BoolVar(&f.unclaim, "unclaim", false, "release it too, as 'bead unclaim' does")
	flags.BoolVar(&f.force, "force", false, "with --unclaim, release a claim that is not yours")
	offlineClaimFlag(c, cmd)
	cmd.MarkFlagsMutuallyExclusive("claim", "unclaim")
	asJSON := jsonFlag(cmd)

	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		item, err := t.View.Find(args[0])
		if err != nil {
			return err
		}
		edit, err := f.edit()
		if err != nil {
			return err
		}
		if err := t.Update(ctx, item.ID, edit); err != nil {
			return err
		}
		c.noteWhereVerifyRuns(t, flags.Lookup("verify").Value.String())
		return c.reportBead(t, item.ID, *asJSON)
	})
	return cmd
}

func (f *updateFlags) edit() (app.Edit, error) {
	texts, err := f.texts.read(f.flags)
	if err != nil {
		return app.Edit{}, err
	}
	for _, field := range fieldFlags {
		if f.flags.Changed(field.name) {
			texts[field.key] = strings.TrimSpace(f.flags.Lookup(field.name).Value.String())
		}
	}
	for _, assignment := range f.assignments {
		key, value, ok := strings.Cut(assignment, "=")
		key = strings.TrimSpace(key)
		if !ok || key == "" {
			return app.Edit{}, app.Usagef("--set needs key=value, not '%s'", assignment)
		}
		texts[bead.Key(key)] = value
	}
	for _, key := range f.unset {
		texts[bead.Key(strings.TrimSpace(key))] = ""
	}
	edit := app.Edit{Fields: texts, AddLabels: f.added, RemoveLabels: f.removed, Claim: f.claim, Unclaim: f.unclaim, Force: f.force}
	if f.flags.Changed("labels") {
		edit.Labels = &f.labels
	}
	if f.flags.Changed("parent") {
		edit.Parent = &f.parent
	}
	return edit, nil
}
