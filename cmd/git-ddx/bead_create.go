package main

import (
	"cmp"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

func newBeadCreateCmd(a *app) *cobra.Command {
	var draft bead.Draft
	var dependsOn []string
	var priority string
	cmd := &cobra.Command{
		Use:   "create TITLE",
		Short: "Write down a bead, and print its ID",
		Args:  needs("TITLE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := a.project(cmd.Context())
			if err != nil {
				return err
			}
			cfg, err := a.config(p.repo)
			if err != nil {
				return err
			}
			if draft.Priority, err = bead.ParsePriority(priority); err != nil {
				return usageError{err}
			}
			draft.Title = args[0]
			draft.ID = cmp.Or(draft.ID, bead.NewID(cmp.Or(cfg.IDPrefix, bead.Prefix(filepath.Base(p.repo.Root)))))
			for _, id := range dependsOn {
				draft.DependsOn = append(draft.DependsOn, bead.ID(id))
			}
			if err := p.queue.Create(cmd.Context(), draft); err != nil {
				return err
			}
			a.out.Printf("%s\n", draft.ID)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&draft.ID), "id", "", "use this `ID` and not a random one")
	flags.StringVarP(&draft.Description, "description", "d", "", "what to do, and why")
	flags.StringVar(&draft.Acceptance, "acceptance", "", "how to tell that it is done")
	flags.StringVar(&draft.Verify, "verify", "", "a shell `command` that succeeds only when it is done")
	flags.StringVar(&draft.Role, "role", "", "the role that should work it (default implementer)")
	flags.StringVarP(&priority, "priority", "p", "2", "0, the most urgent, to 4")
	flags.StringVarP((*string)(&draft.Type), "type", "t", "task", "task, bug, feature, chore, epic or any other word")
	flags.StringSliceVarP(&draft.Labels, "labels", "l", nil, "labels, separated by commas")
	flags.StringVar((*string)(&draft.Parent), "parent", "", "the `bead` that this one is part of")
	flags.StringSliceVar(&dependsOn, "depends-on", nil, "`beads` that must close first")
	return cmd
}
