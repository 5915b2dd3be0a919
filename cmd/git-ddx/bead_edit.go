package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

func newBeadEditCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "edit BEAD", Short: "Change a bead in your git editor", Args: needs("BEAD")}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.tracked(func(ctx context.Context, t tracker, args []string) error {
		item, err := t.view.Find(args[0])
		if err != nil {
			return err
		}
		changed, err := a.editBead(ctx, t, item.ID)
		if err != nil {
			return err
		}
		if !changed {
			a.notef("nothing changed")
		}
		return a.reportBead(t, item.ID, *asJSON)
	})
	return cmd
}

func (a *app) editBead(ctx context.Context, t tracker, id bead.ID) (changed bool, err error) {
	editor, err := t.repo.Editor(ctx)
	if err != nil {
		return false, err
	}
	form, read, err := t.view.Form(id)
	if err != nil {
		return false, err
	}
	file, err := os.CreateTemp(t.repo.GitDir, "BEAD_EDIT-*.md")
	if err != nil {
		return false, err
	}
	_, err = file.WriteString(form)
	if err = errors.Join(err, file.Close()); err == nil {
		err = runEditor(editor, file.Name())
	}
	edited, readErr := readInputText(file.Name())
	update, formErr := read(edited)
	if err = errors.Join(err, readErr, formErr); err == nil && update != nil {
		// Ctrl-C within an editor reaches us too, and must not discard what was saved afterwards.
		err = a.warnUnshared(t.queue.Update(context.WithoutCancel(ctx), id, *update))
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
