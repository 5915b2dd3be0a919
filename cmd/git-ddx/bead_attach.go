package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

func newBeadAttachCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "attach BEAD [FILE...]",
		Short: "Keep screenshots, logs or samples with a bead",
		Long: fmt.Sprintf(`Keep files with a bead, off the branch and up to %d MiB together. A file replaces one of the same name.
The agents find them in the folder $DDX_ATTACHMENTS, in any clone. 'git ddx bead show' lists them.`, refs.MaxAttached>>20),
		Example: `  git ddx bead attach app-3f2a broken.png server.log
  git ddx bead attach app-3f2a --save /tmp/files
  git ddx bead attach app-3f2a --remove server.log`,
		Args: needsAtLeast("BEAD"),
	}
	remove := cmd.Flags().StringArray("remove", nil, "remove the attachment with this `name`")
	save := cmd.Flags().String("save", "", "write the attachments into this `folder`")
	asJSON := jsonFlag(cmd)
	cmd.RunE = c.tracked(func(ctx context.Context, t app.Tracker, args []string) error {
		item, err := t.View.Find(args[0])
		if err != nil {
			return err
		}
		add, err := readAttachments(args[1:])
		switch {
		case err != nil:
		case len(add)+len(*remove) > 0:
			err = t.Attach(ctx, item.ID, add, *remove)
		case *save == "":
			err = app.Usagef("missing FILE")
		default:
			t.Project.Freshen(ctx)
		}
		if err != nil {
			return err
		}
		attached, err := t.Project.Ledger.Attachments(item.ID)
		if err == nil && *save != "" {
			err = saveAttachments(attached, *save)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return c.out.JSON(attached)
		}
		c.notef("%s has %s", item.ID, ui.Count(len(attached), "attachment"))
		return nil
	})
	return cmd
}

func readAttachments(paths []string) (list []refs.Attachment, err error) {
	for _, path := range paths {
		name := filepath.Base(path)
		switch info, err := os.Stat(path); {
		case err != nil:
			return nil, fmt.Errorf("cannot attach '%s': %w", path, errors.Unwrap(err))
		case !info.Mode().IsRegular():
			return nil, fmt.Errorf("cannot attach '%s': it is not a plain file", path)
		case info.Size() > refs.MaxAttached:
			return nil, fmt.Errorf("cannot attach '%s': it has more than %d MiB", path, refs.MaxAttached>>20)
		case slices.ContainsFunc(list, func(a refs.Attachment) bool { return a.Name == name }):
			return nil, fmt.Errorf("cannot attach two files called '%s'", name)
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		list = append(list, refs.Attachment{Name: name, Content: content})
	}
	return list, nil
}

// saveAttachments overwrites no file that has other content.
func saveAttachments(list []refs.Attachment, dir string) error {
	for _, a := range list {
		file := filepath.Join(dir, a.Name)
		if old, err := os.ReadFile(file); err == nil && !bytes.Equal(old, a.Content) {
			return hint.With(fmt.Errorf("%s exists already", file), "name another folder")
		}
		if err := gitstore.ReplaceFile(file, a.Content); err != nil {
			return fmt.Errorf("cannot save '%s': %w", a.Name, err)
		}
	}
	return nil
}

func (c *cli) showAttachments(t app.Tracker, id bead.ID) {
	attached, err := t.Project.Ledger.Attachments(id)
	if err != nil {
		c.Warn(err.Error())
	}
	var lines []string
	for _, a := range attached {
		lines = append(lines, fmt.Sprintf("%s  %s", ui.Line(a.Name), c.out.Paint(ui.Dim, ui.Count(a.Size, "byte"))))
	}
	c.showSection("Attachments", strings.Join(lines, "\n"))
}
