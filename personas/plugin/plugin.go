// Package plugin installs personas, patterns and skills into a project.
//
// It writes only under .ddx/, .agents/ and .claude/, runs none of a plugin's code, and never
// overwrites or removes a file that the user wrote or changed.
package plugin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// Outcome is what a command did to one plugin.
type Outcome struct {
	Plugin
	// Before is the plugin as it was, or nil if it was not installed.
	Before *Plugin
	// Written and Removed list files, other than the lock file.
	Written, Removed []string
	// Kept lists the user's files that were left in place of the plugin's.
	Kept []string
	// Notes say what else was left out, and why.
	Notes []string
}

// Install installs a plugin, or replaces the one of the same name. After an error nothing has changed.
func Install(ctx context.Context, repo *gitstore.Repo, source Source) (Outcome, error) {
	return install(ctx, repo, source, "")
}

// Update installs a plugin again from its recorded source and ref.
func Update(ctx context.Context, repo *gitstore.Repo, name string) (Outcome, error) {
	l, err := tree(repo.Root).readLock()
	if err != nil {
		return Outcome{}, err
	}
	r, err := l.find(name)
	if err != nil {
		return Outcome{}, err
	}
	return install(ctx, repo, r.Source, name)
}

func install(ctx context.Context, repo *gitstore.Repo, source Source, expectedName string) (done Outcome, err error) {
	c, err := source.read(ctx, repo)
	switch {
	case err != nil:
	case expectedName != "" && c.Name != expectedName:
		err = hint.With(fmt.Errorf("it is now called '%s'", c.Name), "run 'git ddx uninstall %s', and install it again", expectedName)
	default:
		done, err = change(ctx, repo, c)
	}
	if err != nil {
		return done, fmt.Errorf("cannot install '%s': %w", source.Origin(), err)
	}
	return done, nil
}

// Uninstall removes a plugin's files, other than those that the user has changed.
func Uninstall(ctx context.Context, repo *gitstore.Repo, name string) (Outcome, error) {
	return change(ctx, repo, &contents{Plugin: Plugin{Name: name}})
}

// change makes the project hold c in place of the plugin of that name. Without files, it removes it.
func change(ctx context.Context, repo *gitstore.Repo, c *contents) (Outcome, error) {
	unlock, err := repo.LockFiles(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer unlock()
	t := tree(repo.Root)
	l, err := t.readLock()
	if err != nil {
		return Outcome{}, err
	}
	p := plan{tree: t, Outcome: Outcome{Plugin: c.Plugin, Notes: c.notes}, next: record{Plugin: c.Plugin}}
	if p.old, err = l.find(c.Name); err == nil {
		p.Before = &p.old.Plugin
	} else if c.files == nil {
		return Outcome{}, err
	}
	wanted, err := p.place(c, l)
	if err != nil {
		return Outcome{}, err
	}
	p.removeAllBut(wanted)
	p.write(wanted)

	final := l.with(p.next)
	if len(p.edits) == 0 && final != nil && l.stored != nil && final.fingerprint() == l.stored.fingerprint() {
		return p.Outcome, nil
	}
	during := l.with(record{c.Plugin, p.present, p.next.Files})
	return p.Outcome, t.apply(slices.Concat([]edit{{LockFile, l.stored, during}}, p.edits, []edit{{LockFile, during, final}}))
}

// plan is the edits that turn one version of a plugin into another.
type plan struct {
	tree tree
	Outcome
	old, next record
	present   map[string]fingerprint // the old version's files as they are now, if unchanged
	edits     []edit
}

// place returns the plugin's files by where they really go.
func (p *plan) place(c *contents, l lock) (map[string]file, error) {
	if c.files != nil {
		p.next.Files = map[string]fingerprint{}
	}
	wanted := map[string]file{}
	for _, name := range slices.Sorted(maps.Keys(c.files)) {
		at, err := p.tree.locate(name)
		for _, other := range l.Plugins {
			if other.Name != c.Name && other.Files[at] != absent {
				err = hint.With(fmt.Errorf("'%s' belongs to the plugin '%s'", at, other.Name), "run 'git ddx uninstall %s' first", other.Name)
			}
		}
		switch {
		case err == nil:
			wanted[at] = c.files[name]
		case c.Kind != BuiltIn:
			return nil, err
		case !slices.Contains(p.Notes, "left out some files: "+err.Error()): // the program has its own copy
			p.Notes = append(p.Notes, "left out some files: "+err.Error())
		}
	}
	return wanted, nil
}

func (p *plan) removeAllBut(wanted map[string]file) {
	p.present = map[string]fingerprint{}
	for _, name := range p.old.names() {
		// The lock file came with the repository, so its paths are checked like a plugin's.
		at, err := p.tree.locate(name)
		if err != nil {
			p.Notes = append(p.Notes, fmt.Sprintf("left '%s' alone: %v", name, err))
			continue
		}
		content, now := p.tree.read(at)
		_, stays := wanted[at]
		switch ours := p.old.wrote(name, now); {
		case p.present[at] != absent || now == absent:
		case ours && stays:
			p.present[at] = now
		case ours:
			p.present[at] = now
			p.edits, p.Removed = append(p.edits, edit{at, &content, nil}), append(p.Removed, at)
		case !stays:
			p.Kept = append(p.Kept, at)
		}
	}
}

func (p *plan) write(wanted map[string]file) {
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		next := wanted[name]
		content, now := p.tree.read(name)
		ours, same := p.present[name] != absent, now == next.fingerprint()
		switch {
		case now == absent:
			p.edits, p.Written = append(p.edits, edit{name, nil, &next}), append(p.Written, name)
		case ours && (!same || next.executable && !content.executable):
			p.edits, p.Written = append(p.edits, edit{name, &content, &next}), append(p.Written, name)
		case !ours && !same:
			p.Kept = append(p.Kept, name)
			if was := p.old.Files[name]; was != absent { // so that undoing the change lets the file be updated
				p.next.Files[name] = was
			}
			continue
		case !ours && p.old.Files[name] == absent: // the user's own copy stays theirs
			continue
		}
		p.next.Files[name] = next.fingerprint()
	}
}
