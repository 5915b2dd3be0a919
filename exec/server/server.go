package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

const lockName = "server.lock"

// Info describes a running server.
type Info struct {
	PID       int       `json:"pid"`
	Socket    string    `json:"socket"`
	StartedAt time.Time `json:"started_at"`
	Stopping  bool      `json:"stopping"`
	Projects  []Project `json:"projects"`
	// Workers holds the live ones.
	Workers []Worker `json:"workers"`
}

type server struct {
	home    Home
	program string // this executable's path, so that new workers run an upgrade
	logf    func(format string, args ...any)
	began   time.Time
	stop    context.CancelFunc

	mu       sync.Mutex // makes starting a worker and beginning to stop exclusive
	stopping bool
}

// Serve registers the project that holds dir, if one does, and serves until ctx ends or it is asked
// to stop. It then stops every worker, those of earlier servers too. logf is called from several goroutines.
func (h Home) Serve(ctx context.Context, dir string, logf func(format string, args ...any)) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	for _, folder := range slices.Compact([]string{h.state, h.runtime}) {
		lock, err := lockFolder(folder)
		if err != nil {
			return err
		}
		defer func() { _ = lock.Close() }()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s := &server{home: h, program: program, logf: logf, began: time.Now().UTC(), stop: stop}
	if err := s.registerStartDir(ctx, dir); err != nil {
		return err
	}
	listener, err := h.listen()
	if err != nil {
		return fmt.Errorf("cannot listen: %w", err)
	}
	defer h.unlink()
	logf("listening on %s", filepath.Join(h.runtime, socketName))

	web := &http.Server{Handler: s.routes(), ReadTimeout: requestTimeout, MaxHeaderBytes: 16 << 10}
	broken := make(chan error, 1)
	go func() { broken <- web.Serve(listener) }()
	select {
	case err := <-broken: // the workers need no server, so they go on
		return err
	case <-ctx.Done():
	}
	err = s.stopWorkers(context.WithoutCancel(ctx))
	lastReplies, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = web.Shutdown(lastReplies), web.Close()
	logf("stopped")
	return err
}

func lockFolder(dir string) (*flock.Flock, error) {
	if err := makePrivate(dir); err != nil {
		return nil, err
	}
	// A command that is waiting for the last server to end takes the lock for an instant, so try for a moment.
	short, cancel := context.WithTimeout(context.Background(), 4*pollEvery)
	defer cancel()
	lock := flock.New(filepath.Join(dir, lockName))
	_, err := lock.TryLockContext(short, pollEvery/5)
	if errors.Is(err, context.DeadlineExceeded) {
		err = hint.With(errors.New("a server is already running"),
			"it serves any number of projects: run 'git ddx server projects register' to add this one, or 'git ddx server status'")
	}
	return lock, err
}

// registerStartDir registers the project that holds dir, if one does, and logs the workers that earlier servers left.
func (s *server) registerStartDir(ctx context.Context, dir string) error {
	if _, err := s.home.Projects(); err != nil {
		return err
	}
	if p, err := s.home.Register(ctx, dir, ""); err == nil {
		s.logf("serving %s at %s", p.Name, p.Root)
	} else if !errors.Is(err, gitstore.ErrNoRepository) {
		s.logf("not serving the repository here: %v", err)
	}
	for _, w := range s.live() {
		s.logf("%s is still %s on %s", w.ID, w.State, w.Project)
	}
	return nil
}

func (s *server) live() []Worker {
	workers, err := s.home.workers(s.home.alive)
	if err != nil {
		s.logf("%v", err)
	}
	return slices.DeleteFunc(workers, func(w Worker) bool { return !w.State.Live() })
}

func (s *server) info() (Info, error) {
	projects, err := s.home.Projects()
	s.mu.Lock()
	defer s.mu.Unlock()
	return Info{os.Getpid(), filepath.Join(s.home.runtime, socketName), s.began, s.stopping, projects, s.live()}, err
}

func (s *server) stopWorkers(ctx context.Context) error {
	s.mu.Lock()
	s.stopping = true
	s.mu.Unlock()
	live := s.live()
	errs := make([]error, len(live))
	var all sync.WaitGroup
	for i, w := range live {
		s.logf("stopping %s", w.ID)
		all.Go(func() { _, errs[i] = s.home.StopWorker(ctx, w) })
	}
	all.Wait()
	return errors.Join(errs...)
}
