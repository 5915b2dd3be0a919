package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

func newBeadEditCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{Use: "edit BEAD", Short: "Change a bead in your git editor", Args: needs("BEAD")}
	asJSON := jsonFlag(cmd)
	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		item, err := t.View.Find(args[0])
		if err != nil {
			return err
		}
		changed, err := c.editBead(ctx, t, item.ID)
		if err != nil {
			return err
		}
		if !changed {
			c.notef("nothing changed")
		}
		return c.reportBead(t, item.ID, *asJSON)
	})
	return cmd
}

func (c *cli) editBead(ctx context.Context, t app.Tracker, id bead.ID) (changed bool, err error) {
	editor, err := t.Project.Repo.Editor(ctx)
	if err != nil {
		return false, err
	}
	form, read, err := t.View.Form(id)
	if err != nil {
		return false, err
	}
	file, err := os.CreateTemp(t.Project.Repo.GitDir, "BEAD_EDIT-*.md")
	if err != nil {
		return false, err
	}
	_, err = file.WriteString(form)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = runEditor(editor, file.Name())
	}
	edited, readErr := readInputText(file.Name())
	update, formErr := read(edited)
	err = errors.Join(err, readErr, formErr)
	if err == nil && update != nil {
		// Ctrl-C within an editor reaches us too, and must not discard what was saved afterwards.
		err = t.Apply(context.WithoutCancel(ctx), id, *update)
	}
	if err != nil && (update != nil || readErr != nil || formErr != nil) {
		return false, hint.With(fmt.Errorf("cannot change '%s': %w", id, err), "your text is kept in %s", file.Name())
	}
	return update != nil, errors.Join(err, os.Remove(file.Name()))
}

// runEditor runs the editor as git does: by the shell, with the file as its last argument.
func runEditor(editor, file string) error {
	cmd := exec.Command("/bin/sh", "-c", editor+` "$@"`, filepath.Base(editor), file)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stderr, os.Stderr // stdout is for results
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the editor '%s' failed: %w", editor, err)
	}
	return nil
}
