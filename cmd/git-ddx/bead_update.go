package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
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
	{"verify", "", bead.KeyVerify, "a shell `command` that succeeds only when it is done"},
	{"role", "", bead.KeyRole, "the role that should work it"},
	{"defer", "", bead.KeyDeferUntil, "keep it from being ready until a `time`: 2027-01-31, 2027-01-31T09:00:00Z or 36h"},
}

type updateFlags struct {
	*pflag.FlagSet
	texts                    longTexts
	labels, added, removed   []string
	assignments, unset       []string
	parent                   string
	claim, unclaim, isForced bool
}

func newBeadUpdateCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update BEAD",
		Short: "Change a bead's fields",
		Long:  "Change a bead's fields. An empty value clears a field.",
		Example: `  git ddx bead update 4f2a --priority 1 --add-label cli
  git ddx bead update 4f2a --set estimated_minutes=30 --unset external_ref`,
		Args: needs("BEAD"),
	}
	f := &updateFlags{FlagSet: cmd.Flags()}
	f.SetNormalizeFunc(beadFlagAliases)
	f.texts = addLongTexts(f.FlagSet)
	for _, field := range fieldFlags {
		f.StringP(field.name, field.short, "", field.usage)
	}
	f.StringSliceVarP(&f.labels, "labels", "l", nil, "replace the labels")
	f.StringSliceVar(&f.added, "add-label", nil, "add `labels`")
	f.StringSliceVar(&f.removed, "remove-label", nil, "remove `labels`")
	f.StringVar(&f.parent, "parent", "", "the `bead` that this one is part of")
	f.StringArrayVar(&f.assignments, "set", nil, "set any other field, as `key=value`; a value that is JSON is kept as JSON")
	f.StringSliceVar(&f.unset, "unset", nil, "remove the fields with these `keys`")
	f.BoolVar(&f.claim, "claim", false, "claim it too, as 'bead claim' does")
	f.BoolVar(&f.unclaim, "unclaim", false, "release it too, as 'bead unclaim' does")
	f.BoolVar(&f.isForced, "force", false, "with --unclaim, release a claim that is not yours")
	offlineClaimFlag(a, cmd)
	cmd.MarkFlagsMutuallyExclusive("claim", "unclaim")
	asJSON := jsonFlag(cmd)

	cmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		item, err := t.view.Find(args[0])
		if err != nil {
			return err
		}
		update, err := f.update(t)
		if err != nil {
			return err
		}
		// The claim comes first: whoever loses a race for it must not go on to change the bead.
		if f.claim {
			err = a.claimBead(ctx, t, item.ID)
		} else if f.unclaim {
			err = a.warnUnshared(t.queue.Unclaim(ctx, item.ID, f.isForced))
		}
		if err != nil {
			return err
		}
		if err := a.warnUnshared(t.queue.Update(ctx, item.ID, update)); err != nil {
			return err
		}
		return a.reportBead(t, item.ID, *asJSON)
	})
	return cmd
}

func (f *updateFlags) update(t tracker) (queue.Update, error) {
	u := queue.Update{AddLabels: f.added, RemoveLabels: f.removed}
	texts, err := f.texts.read(f.FlagSet)
	if err != nil {
		return u, err
	}
	for _, field := range fieldFlags {
		if f.Changed(field.name) {
			texts[field.key] = strings.TrimSpace(f.Lookup(field.name).Value.String())
		}
	}
	for _, assignment := range f.assignments {
		key, value, ok := strings.Cut(assignment, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return u, usagef("--set needs key=value, not '%s'", assignment)
		}
		texts[bead.Key(key)] = value
	}
	for _, key := range f.unset {
		texts[bead.Key(strings.TrimSpace(key))] = ""
	}
	for key, text := range texts {
		if err := u.Assign(key, text); err != nil {
			return u, usageError{err}
		}
	}
	if f.Changed("labels") {
		u.Labels = &f.labels
	}
	if f.Changed("parent") {
		parent, err := t.resolveOptional(f.parent)
		if err != nil {
			return u, err
		}
		u.Parent = &parent
	}
	if len(texts)+len(f.added)+len(f.removed) == 0 && u.Labels == nil && u.Parent == nil && !f.claim && !f.unclaim {
		return u, usagef("nothing to change")
	}
	return u, nil
}
