package app

import (
	"errors"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Tracker is a project's beads at one moment. It serves one request, and is not safe for
// concurrent use. Its changes do not show in its View; take a new Tracker to see them.
type Tracker struct {
	Project *Project
	View    *queue.View
}

// Tracker returns the beads as the working tree has them now.
func (p *Project) Tracker() (Tracker, error) {
	view, err := p.Queue.View()
	return Tracker{Project: p, View: view}, err
}

// Resolve returns the beads that the user means, each once. A unique prefix or suffix names a bead.
func (t Tracker) Resolve(typed ...string) ([]bead.ID, error) { return resolveEach(typed, t.find) }

// ResolveWithDeleted is Resolve that also accepts the whole ID of a deleted bead.
func (t Tracker) ResolveWithDeleted(typed ...string) ([]bead.ID, error) {
	return resolveEach(typed, func(word string) (bead.ID, error) {
		if _, err := t.View.Load(bead.ID(word)); err == nil { // Load reads a deleted bead, which Find leaves out
			return bead.ID(word), nil
		}
		return t.find(word)
	})
}

// ResolveOptional returns the bead that the user means, or "" if they typed nothing.
func (t Tracker) ResolveOptional(typed string) (bead.ID, error) {
	if typed == "" {
		return "", nil
	}
	return t.find(typed)
}

func (t Tracker) find(typed string) (bead.ID, error) {
	item, err := t.View.Find(typed)
	if err != nil {
		return "", err
	}
	return item.ID, nil
}

func resolveEach(typed []string, find func(string) (bead.ID, error)) ([]bead.ID, error) {
	var ids []bead.ID
	for _, word := range typed {
		id, err := find(word)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// warnUnshared turns the error for a change that was made here, but did not reach the remote, into a warning.
func (t Tracker) warnUnshared(err error) error {
	if errors.Is(err, refs.ErrUnshared) {
		t.Project.notifier.Warn("the change is " + err.Error())
		t.Project.notifier.Hint("it goes with the next command that reaches the remote, such as 'git ddx status'")
		return nil
	}
	return err
}
