package app

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// BeadFields are the fields that one new bead, or every bead of a plan, starts with, as the user
// typed them. All are optional.
type BeadFields struct {
	// Priority is nil for the default.
	Priority               *string
	Type                   bead.Type
	Labels                 []string
	Assignee, Verify, Role string
	MinPower               string
	// Parent and DependsOn name existing beads.
	Parent    string
	DependsOn []string
}

// Template makes drafts from checked fields. It writes nothing: [queue.Queue.Create] stores drafts.
type Template struct {
	project  *Project
	view     *queue.View
	idPrefix string
	draft    bead.Draft
}

// Template checks the fields for new beads, and finds the beads that they name.
func (t Tracker) Template(f BeadFields) (Template, error) {
	prefix, err := t.Project.idPrefix()
	if err != nil {
		return Template{}, err
	}
	draft := bead.Draft{Type: f.Type, Labels: f.Labels, Assignee: f.Assignee, Verify: f.Verify, Role: f.Role, Priority: bead.DefaultPriority}
	if f.Priority != nil {
		if draft.Priority, err = bead.ParsePriority(*f.Priority); err != nil {
			return Template{}, UsageError{err}
		}
	}
	if f.MinPower != "" {
		if draft.MinPower, err = bead.ParsePower(f.MinPower); err != nil {
			return Template{}, UsageError{err}
		}
	}
	if draft.Parent, err = t.ResolveOptional(f.Parent); err != nil {
		return Template{}, err
	}
	if draft.DependsOn, err = t.Resolve(f.DependsOn...); err != nil {
		return Template{}, err
	}
	return Template{project: t.Project, view: t.View, idPrefix: prefix, draft: draft}, nil
}

// Draft returns one bead, with a random ID if id is nil. The caller adds its description and other long texts.
func (t Template) Draft(title string, id *bead.ID) (bead.Draft, error) {
	draft := t.draft
	draft.Title = strings.TrimSpace(title)
	if draft.Title == "" {
		return bead.Draft{}, Usagef("a bead needs a title")
	}
	if id == nil {
		draft.ID = bead.NewID(t.idPrefix)
		return draft, nil
	}
	if err := id.ValidateNew(); err != nil {
		return bead.Draft{}, UsageError{err}
	}
	draft.ID = *id
	return draft, nil
}

func (p *Project) idPrefix() (string, error) {
	cfg, err := LoadConfig(p.Repo, p.settings, p.notifier)
	if err != nil {
		return "", err
	}
	prefix := cmp.Or(strings.TrimRight(cfg.IDPrefix, "-"), bead.Prefix(filepath.Base(p.Repo.Root)))
	if bead.NewID(prefix).ValidateNew() != nil {
		return "", hint.With(fmt.Errorf("id_prefix %.40q cannot begin an ID", prefix),
			"set 'id_prefix' in .ddx/config.yaml to a short word without spaces or commas")
	}
	return prefix, nil
}
