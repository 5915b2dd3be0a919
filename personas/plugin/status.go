package plugin

import (
	"context"
	"maps"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
)

// Status is an installed plugin, compared with what is on disk.
type Status struct {
	Plugin
	// Changed and Missing list the plugin's files that the user has edited, and that are not there.
	Changed []string `json:"changed"`
	Missing []string `json:"missing"`
	// Interrupted is set if an install or update was killed before it finished.
	Interrupted bool `json:"interrupted,omitempty"`
}

func (r record) names() []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(r.Files)), maps.Keys(r.Pending))
	slices.Sort(names)
	return slices.Compact(names)
}

// Installed returns the plugins of the working tree at root, in order of name.
func Installed(root string) ([]Status, error) {
	t := tree(root)
	l, err := t.readLock()
	if err != nil {
		return nil, err
	}
	all := []Status{}
	for _, r := range l.Plugins {
		s := Status{Plugin: r.Plugin, Changed: []string{}, Missing: []string{}, Interrupted: r.Pending != nil}
		for _, name := range r.names() {
			switch _, now := t.find(name); {
			case now == absent:
				s.Missing = append(s.Missing, name)
			case !r.wrote(name, now):
				s.Changed = append(s.Changed, name)
			}
		}
		all = append(all, s)
	}
	return all, nil
}

// find locates and reads a path from the lock file.
func (t tree) find(name string) (file, fingerprint) {
	at, err := t.locate(name)
	if err != nil {
		return file{}, unknown
	}
	return t.read(at)
}

// Restore writes those of the named files of a plugin that are missing and of which the project
// holds another copy, as it does of each skill. It uses no network, and returns what it wrote.
func Restore(ctx context.Context, repo *gitstore.Repo, plugin string, names []string) ([]string, error) {
	unlock, err := repo.LockFiles(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	t := tree(repo.Root)
	l, err := t.readLock()
	if err != nil {
		return nil, err
	}
	r, err := l.find(plugin)
	if err != nil {
		return nil, err
	}
	copies := map[fingerprint]*file{}
	for name := range r.Files {
		if content, now := t.find(name); r.wrote(name, now) {
			copies[now] = &content
		}
	}
	var edits []edit
	var restored []string
	for _, name := range names {
		at, err := t.locate(name)
		if _, now := t.find(name); err == nil && now == absent && copies[r.Files[name]] != nil {
			edits, restored = append(edits, edit{at, nil, copies[r.Files[name]]}), append(restored, name)
		}
	}
	if err := t.apply(edits); err != nil {
		return nil, err
	}
	return restored, nil
}
