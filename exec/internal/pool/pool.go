// Package pool lends out the linked worktrees in which attempts run. They are reused, because
// resetting one is far quicker than making one, and keeps its build caches.
package pool

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// journalName is the file, in a worktree's git directory, that says what the worktree is being used for.
const journalName = "ddx-attempt.json"

// Pool is the worktrees of one checkout: the folders 1, 2, 3… of one directory.
type Pool struct {
	repo *gitstore.Repo
	dir  string
}

// Open returns the pool for the 'worktrees' setting, and creates nothing. A location outside .ddx/
// gets a subfolder for this checkout, since other projects, or the user's own files, may be there.
func Open(repo *gitstore.Repo, location string) *Pool {
	if rest, ok := strings.CutPrefix(location, "~/"); ok {
		location = filepath.Join(os.Getenv("HOME"), rest)
	}
	dir := location
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(repo.Root, dir)
	}
	if dir != filepath.Join(repo.Root, config.Dir, "worktrees") {
		dir = filepath.Join(dir, filepath.Base(repo.Root)+"-"+queue.Fingerprint(repo.Root)[:8])
	}
	return &Pool{repo, dir}
}

// Dir is the directory that holds the worktrees.
func (p *Pool) Dir() string { return p.dir }

// Slot is a worktree that its holder has to itself until Release.
type Slot struct {
	*gitstore.Worktree
	repo     *gitstore.Repo
	unlock   gitstore.Unlock
	renewing sync.WaitGroup
}

// Release returns the worktree to the pool.
func (s *Slot) Release() {
	s.renewing.Wait()
	s.unlock()
}

// lock returns a slot's path, and nil if the slot is in use.
func (p *Pool) lock(number int) (string, gitstore.Unlock, error) {
	dir, err := filepath.EvalSymlinks(p.dir) // git records real paths
	if err != nil {
		return "", nil, err
	}
	dir = filepath.Join(dir, strconv.Itoa(number))
	unlock, err := p.repo.TryLock("worktree-" + queue.Fingerprint(dir))
	return dir, unlock, err
}

// Take returns the first free worktree, as its last user left it, or else a new and empty one.
func (p *Pool) Take(ctx context.Context, commit gitstore.OID) (*Slot, error) {
	if err := gitstore.MakeIgnoredDir(p.dir); err != nil {
		return nil, err
	}
	for number := 1; ; number++ {
		dir, unlock, err := p.lock(number)
		if err != nil {
			return nil, err
		}
		if unlock == nil {
			continue
		}
		worktree := p.repo.FindWorktree(dir)
		if worktree == nil {
			if worktree, err = p.repo.AddWorktree(ctx, dir, commit); err != nil {
				unlock()
				return nil, err
			}
		}
		return &Slot{Worktree: worktree, repo: p.repo, unlock: unlock}, nil
	}
}

func (p *Pool) numbers() ([]int, error) {
	entries, err := os.ReadDir(p.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var numbers []int
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil && n > 0 && entry.Name() == strconv.Itoa(n) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// eachFree calls visit for each slot that nobody is using. The Slot is nil for a folder that is not a worktree.
func (p *Pool) eachFree(visit func(number int, dir string, slot *Slot) error) error {
	numbers, err := p.numbers()
	for _, number := range numbers {
		dir, unlock, lockErr := p.lock(number)
		if err = errors.Join(err, lockErr); unlock == nil {
			continue
		}
		var slot *Slot
		if worktree := p.repo.FindWorktree(dir); worktree != nil {
			slot = &Slot{Worktree: worktree, repo: p.repo, unlock: unlock}
		}
		err = errors.Join(err, visit(number, dir, slot))
		unlock()
	}
	return err
}

// Abandoned calls visit for each free worktree whose last user died without finishing.
func (p *Pool) Abandoned(visit func(*Slot) error) error {
	return p.eachFree(func(_ int, _ string, slot *Slot) error {
		if slot == nil || slot.Journal() == nil {
			return nil
		}
		return visit(slot)
	})
}

// Trim removes the free worktrees beyond the first few, except any that holds abandoned work, and
// returns their paths. With dryRun it only returns them.
func (p *Pool) Trim(keep int, dryRun bool) (removed []string, err error) {
	err = p.eachFree(func(number int, dir string, slot *Slot) error {
		if number <= keep || slot != nil && slot.Journal() != nil {
			return nil
		}
		if removed = append(removed, dir); dryRun {
			return nil
		}
		return p.repo.RemoveWorktree(dir)
	})
	return removed, err
}

// Journal returns what the worktree's last user wrote and did not clear, or nil.
func (s *Slot) Journal() []byte {
	data, _ := os.ReadFile(filepath.Join(s.GitDir, journalName))
	return data
}

// WriteJournal records what the worktree is being used for, so that the next user can save the work
// if this one dies.
func (s *Slot) WriteJournal(data []byte) error {
	return gitstore.ReplaceFile(filepath.Join(s.GitDir, journalName), data)
}

// ClearJournal says that nothing in the worktree needs saving.
func (s *Slot) ClearJournal() error { return os.RemoveAll(filepath.Join(s.GitDir, journalName)) }

// Journals returns the journal of every worktree in the clone, in use or not.
func Journals(repo *gitstore.Repo) [][]byte {
	dir := filepath.Join(repo.CommonDir, "worktrees")
	entries, _ := os.ReadDir(dir)
	var journals [][]byte
	for _, entry := range entries {
		if data, err := os.ReadFile(filepath.Join(dir, entry.Name(), journalName)); err == nil {
			journals = append(journals, data)
		}
	}
	return journals
}
