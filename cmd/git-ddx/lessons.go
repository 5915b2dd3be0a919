package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/refs"
)

func newLessonsCmd(c *cli) *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "lessons",
		Short: "List the faults that reviews keep finding",
		Long: `List the faults that reviews have found on more than one bead, the commonest first.
Implementers in every clone are told the first eight. A lesson that stops coming
up expires.`,
		Args: noSubcommand,
	}
	cmd.AddCommand(newLessonsKeepCmd(c), newLessonsDropCmd(c))
	return c.reports(cmd, &f, func(_ context.Context, p run.Project, _ []string) error {
		lessons, err := exec.Lessons(p)
		switch {
		case err != nil:
			return err
		case f.json:
			return c.out.JSON(lessons)
		case len(lessons) == 0:
			c.notef("No fault has come up on two beads.")
		}
		for _, lesson := range lessons {
			c.printLesson(lesson)
		}
		return nil
	})
}

func (c *cli) printLesson(lesson refs.Lesson) {
	const indent = "          "
	beads := make([]string, len(lesson.Beads))
	for i, id := range lesson.Beads {
		beads[i] = ui.Line(id)
	}
	lines := c.out.Wrap(ui.Line(lesson.Text), indent, 0)
	lines[0] = c.out.Paint(ui.Yellow, lesson.ID) + lines[0][len(lesson.ID):]
	c.out.Lines(lines)
	c.out.Lines(c.out.Wrap(c.out.Paint(ui.Dim, strings.Join(beads, ", ")+"; last "+ui.Ago(lesson.Last)), indent, 0))
}

func newLessonsKeepCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "keep ID",
		Short: "Turn a lesson into one of the project's patterns",
		Args:  needs("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := c.execProject(cmd.Context())
			if err != nil {
				return err
			}
			file, err := exec.KeepLesson(cmd.Context(), p, args[0], c.notices())
			if err != nil {
				return err
			}
			c.out.Printf("%s\n", file)
			c.hintf("it is in every prompt, unless you give it 'labels' or 'paths'; commit it to share it")
			return nil
		},
	}
}

func newLessonsDropCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:   "drop ID",
		Short: "Remove a lesson for good, in every clone",
		Args:  needs("ID"),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := c.execProject(cmd.Context())
			if err != nil {
				return err
			}
			lesson, err := exec.DropLesson(cmd.Context(), p, args[0], c.notices())
			if err == nil {
				c.notef("Dropped: %s", ui.Line(lesson.Text))
			}
			return err
		},
	}
}
