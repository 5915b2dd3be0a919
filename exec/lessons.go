package exec

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/secret"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs"
)

// Lessons lists the faults that have come up on more than one bead, the commonest first.
func Lessons(p run.Project) ([]refs.Lesson, error) {
	experience, err := p.Ledger.Experience()
	lessons, masker := []refs.Lesson{}, secret.New(os.Environ())
	for _, lesson := range experience.Lessons(time.Now()) {
		if lesson.Learnt() {
			lesson.Text = masker.Mask(lesson.Text)
			lessons = append(lessons, lesson)
		}
	}
	return lessons, err
}

func findLesson(p run.Project, typed string) (refs.Lesson, error) {
	lessons, err := Lessons(p)
	typed = strings.ToLower(strings.TrimSpace(typed))
	lessons = slices.DeleteFunc(lessons, func(l refs.Lesson) bool {
		return typed == "" || !strings.HasPrefix(l.ID, typed)
	})
	switch {
	case err != nil:
		return refs.Lesson{}, err
	case len(lessons) == 0:
		return refs.Lesson{}, hint.With(fmt.Errorf("there is no lesson '%s'", typed), "run 'git ddx lessons'")
	case len(lessons) > 1:
		return refs.Lesson{}, fmt.Errorf("'%s' begins the IDs of %d lessons", typed, len(lessons))
	}
	return lessons[0], nil
}

// DropLesson removes a lesson for good, in every clone.
func DropLesson(ctx context.Context, p run.Project, typed string, observer run.Observer) (refs.Lesson, error) {
	lesson, err := findLesson(p, typed)
	if err != nil {
		return lesson, err
	}
	return lesson, dropLesson(ctx, p, lesson, observer)
}

func dropLesson(ctx context.Context, p run.Project, lesson refs.Lesson, observer run.Observer) error {
	err := p.Ledger.DropLesson(ctx, lesson.ID)
	if errors.Is(err, refs.ErrUnshared) {
		observer.Notice("its removal is " + err.Error())
		return nil
	}
	return err
}

// KeepLesson turns a lesson into one of the project's patterns, and returns that file.
func KeepLesson(ctx context.Context, p run.Project, typed string, observer run.Observer) (file string, err error) {
	lesson, err := findLesson(p, typed)
	if err != nil {
		return "", err
	}
	if file, err = personas.CreatePattern(p.Repo.Root, "lesson-"+lesson.ID, lesson.Text); err != nil {
		return "", err
	}
	return file, dropLesson(ctx, p, lesson, observer)
}
