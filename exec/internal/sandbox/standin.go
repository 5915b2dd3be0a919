package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
)

// loginInterval is how soon a refreshed login reaches the user's file, and one of theirs the sandbox.
const loginInterval = 200 * time.Millisecond

// Folder is where an agent CLI keeps its settings. The sandbox has a stand-in for it.
type Folder struct {
	// The folder is Name, which may be empty, in Base. Variable is the one that names Base to the CLI.
	Variable, Base, Name string
	// Settings are paths from there. Each is given under its last name: a file as a copy, a folder read-only.
	Settings []string
	// Logins are JSON files in the folder. They are copied in, and copied back when they are refreshed.
	Logins []string
}

// Path is where the folder is on this machine.
func (f Folder) Path() string { return filepath.Join(f.Base, f.Name) }

// standIn takes the place of a Folder. A refresh token works once, and a CLI's processes take turns to use
// it by a lock in their folder. So all sessions that have one login at the same time share a stand-in, in any
// worker. It lies in the user's folder, where the next one finds a refresh that a killed worker did not pass on.
type standIn struct {
	Folder
	// state holds the stand-in, and what each login's two files last agreed on.
	state string
	// member is nil unless the stand-in is shared. Each session that has it holds a shared lock on state.
	member         *os.File
	stopping, done chan struct{}
}

func (s *standIn) dir() string { return filepath.Join(s.state, "folder") }

// replace gives the session a stand-in for a folder. It returns the mounts that belong at the folder's path, and
// others.
func (s *Session) replace(f Folder, scratch string) (atPath, others []mount, err error) {
	if !filepath.IsAbs(f.Base) {
		return nil, nil, nil
	}
	kind, at := s.sandbox.kind, s.sandbox.view.place(f.Path())
	in, err := join(f, kind, scratch)
	if err != nil {
		return nil, nil, err
	}
	s.standIns = append(s.standIns, in)
	for _, name := range f.Settings {
		if from := filepath.Join(f.Path(), name); isDir(from) {
			others = append(others, mount{readOnly, from, filepath.Join(at, filepath.Base(name))})
		}
	}
	itself := mount{writable, in.dir(), at}
	if kind == Bubblewrap || f.Variable == "HOME" && resolved(f.Base) == s.sandbox.home {
		return []mount{itself}, others, nil
	}
	base := in.dir()
	if f.Name != "" {
		base = filepath.Join(s.shared(), f.Variable)
		if err = os.MkdirAll(base, 0o700); err == nil {
			_, err = makeLink(base, f.Name, in.dir(), true)
		}
	}
	s.folderVariables = append(s.folderVariables, f.Variable+"="+base)
	return []mount{itself}, others, err
}

// join returns a stand-in with the user's settings and logins as they are now. Unless it is shared, it is in scratch.
func join(f Folder, kind Kind, scratch string) (*standIn, error) {
	s := &standIn{Folder: f, state: scratch}
	hasLogin := slices.ContainsFunc(f.Logins, func(name string) bool { return exists(filepath.Join(f.Path(), name)) })
	if !hasLogin {
		return s, s.fill(kind)
	}
	err := s.inTurn(func() (err error) {
		shared := filepath.Join(f.Path(), ".git-ddx-"+string(kind))
		if os.MkdirAll(shared, 0o700) == nil { // else it is read-only
			s.state = shared
			if s.member, err = lock(shared, syscall.LOCK_SH); err != nil {
				return err
			}
		}
		return cmp.Or(s.fill(kind), s.syncLogins())
	})
	if err != nil {
		_ = s.member.Close()
		return nil, err
	}
	s.stopping, s.done = make(chan struct{}), make(chan struct{})
	go s.keepInStep()
	return s, nil
}

// fill undoes whatever an agent has done to the settings.
func (s *standIn) fill(kind Kind) (err error) {
	if err := cmp.Or(os.MkdirAll(s.dir(), 0o700), gitstore.MakeIgnoredDir(s.state)); err != nil {
		return err
	}
	for _, name := range s.Settings {
		from, to := filepath.Join(s.Path(), name), filepath.Join(s.dir(), filepath.Base(name))
		target, _ := os.Readlink(to)
		content, unreadable := os.ReadFile(from)
		switch {
		case isDir(from) && (kind == Bubblewrap || target == from): // it is mounted or linked
		case isDir(from):
			_, err = makeLink(s.dir(), filepath.Base(name), from, true)
		case unreadable != nil:
			err = gitstore.RemoveTree(to)
		case isDir(to):
			err = cmp.Or(gitstore.RemoveTree(to), replacePrivately(to, content))
		default:
			err = replacePrivately(to, content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *standIn) syncLogins() (err error) {
	for _, name := range s.Logins {
		file := login{
			resolved(filepath.Join(s.Path(), name)), filepath.Join(s.dir(), name),
			filepath.Join(s.state, name),
		}
		err = errors.Join(err, file.sync())
	}
	return err
}

func (s *standIn) keepInStep() {
	defer close(s.done)
	for {
		select {
		case <-s.stopping:
			return
		case <-time.After(loginInterval):
			_ = s.inTurn(s.syncLogins) // leave tries once more, and reports
		}
	}
}

// leave passes on a refreshed login. The last session to leave a shared stand-in deletes it.
func (s *standIn) leave() error {
	if s.stopping == nil {
		return nil
	}
	close(s.stopping)
	<-s.done
	defer func() { _ = s.member.Close() }()
	return s.inTurn(func() error {
		if err := s.syncLogins(); err != nil || s.member == nil {
			return err
		}
		if syscall.Flock(int(s.member.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
			return syscall.Flock(int(s.member.Fd()), syscall.LOCK_UN)
		}
		return gitstore.RemoveTree(s.state)
	})
}

// inTurn calls change while no other session changes the stand-in or its logins.
func (s *standIn) inTurn(change func() error) error {
	turn, err := lock(s.Path(), syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer func() { _ = turn.Close() }()
	return change()
}

// lock locks a folder until the file is closed, and leaves nothing in it.
func lock(dir string, how int) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), how); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	return file, nil
}
