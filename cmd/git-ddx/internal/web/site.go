package web

import (
	"context"
	"errors"
	"fmt"
	"html/template"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/life"
)

// site is one project's part of the board.
type site struct {
	name string
	// base begins each of its addresses.
	base      string
	settings  app.Settings
	project   *app.Project
	templates *template.Template
	// background has what must end before the project is closed.
	background sync.WaitGroup
	// fetching is held while the remote is asked, and missedAt is when it last did not answer, in Unix milliseconds.
	fetching sync.Mutex
	missedAt atomic.Int64

	overview memo[overview]
	diff     memo[[]diffFile]
}

// open adds a project to those that are served. The caller holds s.mu.
func (s *Server) open(root, name, base string) (*site, error) {
	opened := &site{name: name, base: base, settings: s.options.Settings}
	var err error
	if opened.templates, err = opened.parseTemplates(); err != nil {
		return nil, err
	}
	if opened.project, err = s.openProject(root, unheard{}); err != nil {
		return nil, err
	}
	opened.project.Ledger.RememberResults()
	opened.background.Go(opened.warm)
	s.sites[base] = opened
	return opened, nil
}

// openProject returns a project whose repository the caller must close.
func (s *Server) openProject(root string, notifier app.Notifier) (*app.Project, error) {
	repo, err := gitstore.Open(s.lifetime, root)
	if err != nil {
		return nil, err
	}
	repo.OnWarning = s.options.OnWarning
	p, err := app.Open(s.lifetime, repo, s.options.Settings, notifier)
	if err != nil {
		return nil, errors.Join(err, repo.Close())
	}
	return p, nil
}

// unheard is the notifier of a project that is only read. Pages collect their own warnings.
type unheard struct{}

func (unheard) Warn(string) {}
func (unheard) Hint(string) {}

// warm reads what the first search and the first chart would otherwise wait for. They report any error.
func (s *site) warm() {
	_, _ = s.project.Ledger.Results("")
	_, _ = s.project.Ledger.Spending(nil)
	if t, err := s.project.Tracker(); err == nil {
		_, _ = t.Search(nil)
	}
}

func (s *site) close() error {
	s.background.Wait()
	return s.project.Repo.Close()
}

func (s *site) reload(ctx context.Context) error {
	return errors.Join(s.project.Repo.Reload(ctx), s.project.Ledger.Reload(ctx, ""))
}

// freshen fetches if that is due. Only a request calls it, so a board that nobody looks at leaves the remote alone.
// A fetch that fails is tried three times, so a remote that is away is asked once a minute, and is not waited for.
func (s *site) freshen(ctx context.Context, wait bool) {
	if !s.project.Ledger.Stale() {
		s.missedAt.Store(0)
		return
	}
	missedAt := s.missedAt.Load()
	if time.Since(time.UnixMilli(missedAt)) < time.Minute || !s.fetching.TryLock() {
		return
	}
	fetch := func() {
		defer s.fetching.Unlock()
		if !s.project.Freshen(ctx) {
			s.missedAt.Store(time.Now().UnixMilli())
		}
	}
	if wait && missedAt == 0 {
		fetch()
	} else {
		s.background.Go(fetch)
	}
}

// version changes whenever a page may have, and costs only a look at a few folders. It also changes
// each minute, for what they do not show: a lease that runs out, or a file that is edited in place.
func (s *site) version() string {
	repo, now := s.project.Repo, time.Now()
	changed := repo.LastRefChange()
	for _, path := range []string{config.Dir, config.File, bead.Folder} {
		if info, err := os.Stat(filepath.Join(repo.Root, path)); err == nil && info.ModTime().After(changed) {
			changed = info.ModTime()
		}
	}
	if now.Sub(changed).Abs() < 2*time.Second { // more may follow within one tick of the file system's clock
		changed = now
	}
	state := fmt.Append(nil, changed.UnixNano(), now.Unix()/60, s.missedAt.Load())
	for _, running := range exec.Running(s.project.Exec()) { // a worker can die without writing anything
		state = fmt.Append(state, running.AttemptID)
	}
	return fmt.Sprintf(`"%x"`, xxhash.Sum64(state))
}

func (s *site) beadURL(id bead.ID) string { return s.base + "/beads/" + url.PathEscape(string(id)) }

func (s *site) attemptURL(id bead.ID, attempt life.AttemptID) string {
	return s.beadURL(id) + "/attempts/" + url.PathEscape(string(attempt))
}

// memo keeps the last value that was made, for as long as its key stays the same.
type memo[T any] struct {
	mu    sync.Mutex
	key   string
	value T
}

// get calls build unless the value for key is at hand. Nothing is at hand for the empty key.
func (m *memo[T]) get(key string, build func() (T, error)) (T, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if key != "" && key == m.key {
		return m.value, nil
	}
	value, err := build()
	if err == nil {
		m.key, m.value = key, value
	}
	return value, err
}
