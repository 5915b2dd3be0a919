package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// loginInterval is how soon a refreshed login reaches the user's file, and from there the other agents,
// whose own tokens the refresh may have revoked.
const loginInterval = 500 * time.Millisecond

// maxLogin is the size of the largest login that is kept.
const maxLogin = 1 << 20

// Folder is where an agent CLI keeps its settings. The sandbox has a new one there for each session.
type Folder struct {
	Path string
	// Settings are paths from there. Each is given under its last name: a file as a copy, a folder read-only.
	Settings []string
	// Logins are JSON files in the folder. They are copied in, and copied back when they are refreshed.
	Logins []string
}

// standIn fills dir, and returns the mounts that put it in the folder's place.
func (f Folder) standIn(v view, dir string, kept *logins) ([]mount, error) {
	if err := os.Mkdir(dir, 0o700); err != nil || !filepath.IsAbs(f.Path) {
		return nil, err
	}
	at := v.place(f.Path)
	mounts := []mount{{writable, dir, at}}
	for _, name := range slices.Concat(f.Settings, f.Logins) {
		from, base := filepath.Join(f.Path, name), filepath.Base(name)
		if isDir(from) {
			mounts = append(mounts, mount{readOnly, from, filepath.Join(at, base)})
			continue
		}
		content, err := os.ReadFile(from)
		if err != nil {
			continue
		}
		if err := os.WriteFile(filepath.Join(dir, base), content, 0o600); err != nil {
			return nil, err
		}
		if slices.Contains(f.Logins, name) {
			kept.files = append(kept.files, &login{real: resolved(from), copy: filepath.Join(dir, base), agreed: content})
		}
	}
	return mounts, nil
}

// login is a file of the user's and its copy in the sandbox.
type login struct {
	real, copy string
	// agreed is what both last held.
	agreed []byte
}

// sync passes on a change in either file. If both have changed, the user's counts.
func (l *login) sync() error {
	outside, inside := readLogin(l.real), readLogin(l.copy)
	to, content := l.copy, outside
	if bytes.Equal(outside, l.agreed) {
		to, content = l.real, inside
	}
	if bytes.Equal(content, l.agreed) || !json.Valid(content) || to == l.real && !sameAccounts(l.agreed, content) {
		return nil
	}
	if err := replacePrivately(to, content); err != nil {
		return fmt.Errorf("cannot keep the refreshed login %s: %w", l.real, err)
	}
	l.agreed = content
	return nil
}

// replacePrivately replaces a file with one that only the user can ever have read.
func replacePrivately(name string, content []byte) error {
	file, err := os.CreateTemp(filepath.Dir(name), ".login-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), name)
}

// readLogin follows no link and waits on no pipe, since the agent may have put one there.
func readLogin(name string) []byte {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	content, _ := io.ReadAll(io.LimitReader(file, maxLogin))
	return content
}

// sameAccounts tells a refresh from a logout or a new account: it keeps every field, and adds no object.
func sameAccounts(before, after []byte) bool {
	var old, next map[string]json.RawMessage
	if json.Unmarshal(before, &old) != nil || json.Unmarshal(after, &next) != nil {
		return false
	}
	lost := slices.ContainsFunc(slices.Collect(maps.Keys(old)), func(key string) bool { return next[key] == nil && string(old[key]) != "null" })
	added := slices.ContainsFunc(slices.Collect(maps.Keys(next)), func(key string) bool { return old[key] == nil && next[key][0] == '{' })
	return !lost && !added
}

// logins are those of one session.
type logins struct {
	files          []*login
	stopping, done chan struct{}
}

func (l *logins) sync() (err error) {
	for _, file := range l.files {
		err = errors.Join(err, file.sync())
	}
	return err
}

func (l *logins) keepInStep() {
	if len(l.files) == 0 {
		return
	}
	l.stopping, l.done = make(chan struct{}), make(chan struct{})
	go func() {
		defer close(l.done)
		for {
			select {
			case <-l.stopping:
				return
			case <-time.After(loginInterval):
				_ = l.sync() // stop tries once more, and reports
			}
		}
	}()
}

func (l *logins) stop() error {
	if l.stopping == nil {
		return nil
	}
	close(l.stopping)
	<-l.done
	return l.sync()
}
