package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// LockFile records each plugin's source, commit and files. It is tracked.
const LockFile = config.Dir + "/plugins.lock"

const lockVersion = 1

// Plugin is an installed plugin.
type Plugin struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	Source
	Commit gitstore.OID `json:"commit,omitempty"`
}

// record is a plugin's entry in the lock file.
type record struct {
	Plugin
	// Files holds what was written, so that what the user has changed since can be told apart.
	Files map[string]fingerprint `json:"files"`
	// Pending holds what is about to be written. It is on disk only while that happens, or if the
	// process was killed meanwhile, and tells the next run that those files are the plugin's.
	Pending map[string]fingerprint `json:"pending,omitempty"`
}

func (r record) wrote(name string, now fingerprint) bool {
	return now != absent && now != unknown && (r.Files[name] == now || r.Pending[name] == now)
}

type lock struct {
	Version int      `json:"version"`
	Plugins []record `json:"plugins"`

	stored *file // nil if there is no lock file
}

func (t tree) readLock() (lock, error) {
	var l lock
	stored, state := t.read(LockFile)
	if state == absent {
		return l, nil
	}
	err := parseText(stored.data, func(text []byte) error { return json.Unmarshal(text, &l) })
	switch {
	case l.Version > lockVersion:
		return l, hint.With(fmt.Errorf("%s has format %d, which is newer than this git-ddx reads (%d)", LockFile, l.Version, lockVersion), "upgrade git-ddx")
	case err == nil && l.Version < 1:
		err = errors.New("it has no version")
	}
	if err != nil {
		return l, hint.With(fmt.Errorf("%s is damaged: %w", LockFile, err), "resolve any merge conflict in it, or run 'git checkout HEAD -- %s'", LockFile)
	}
	l.stored = &stored
	return l, nil
}

func (l lock) find(name string) (record, error) {
	var names []string
	for _, r := range l.Plugins {
		if r.Name == name {
			return r, nil
		}
		names = append(names, r.Name)
	}
	return record{}, hint.With(fmt.Errorf("no plugin '%s' is installed%s", name, config.Suggest(name, names)), "run 'git ddx installed' to see them all")
}

// with returns the lock file with a plugin's entry replaced, or removed if it has no files. It is
// nil if no entry is left.
func (l lock) with(r record) *file {
	records := slices.DeleteFunc(slices.Clone(l.Plugins), func(other record) bool { return other.Name == r.Name })
	if r.Files != nil {
		records = append(records, r)
	}
	if len(records) == 0 {
		return nil
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.Name, b.Name) })
	data, _ := json.MarshalIndent(lock{Version: lockVersion, Plugins: records}, "", "  ")
	return &file{data: append(data, '\n')}
}
