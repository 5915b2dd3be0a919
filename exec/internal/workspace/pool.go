package workspace

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Pool is the worktrees of one checkout: the folders 1, 2, 3… of one directory.
type Pool struct {
	repo *gitstore.Repo
	dir  string
}

// OpenPool returns the pool for the 'worktrees' setting, and creates nothing. Where the user cannot
// write to their cache folder, as in some containers, the default is the folder in .ddx/.
func OpenPool(repo *gitstore.Repo, location string) *Pool {
	dir := locate(repo.Root, location)
	if location == config.DefaultWorktrees() && !creatable(dir) {
		dir = locate(repo.Root, config.CheckoutWorktrees)
	}
	return &Pool{repo, dir}
}

// Dir is the directory that holds the worktrees.
func (p *Pool) Dir() string { return p.dir }

// Caches holds the toolchains' caches that programs in the sandbox share. It may not exist yet.
func (p *Pool) Caches() string { return filepath.Join(p.dir, homeName) }

// Slot is a worktree that its holder has to itself until Release.
type Slot struct {
	*gitstore.Worktree
	repo     *gitstore.Repo
	unlock   gitstore.Unlock
	renewing sync.WaitGroup
	// used is set if anything has been put in the worktree since it was cleaned.
	used bool
	// lent is the cache, while the checks have it.
	lent *Cache
}

// Scratch is a folder for the holder's temporary files. It may not exist, or hold what a dead holder left.
func (s *Slot) Scratch() string { return scratchOf(s.Root) }

// Home is the home folder of the programs that run in the worktree's sandbox. It may not exist yet.
func (s *Slot) Home() string { return homeOf(s.Root) }

func homeOf(worktree string) string {
	return filepath.Join(filepath.Dir(worktree), homeName, filepath.Base(worktree))
}

func scratchOf(worktree string) string {
	return filepath.Join(filepath.Dir(worktree), scratchName, filepath.Base(worktree))
}

// Release returns the worktree to the pool. Unless it has work to be saved, what was put in it is deleted.
func (s *Slot) Release() {
	s.renewing.Wait()
	if s.used && s.Journal() == nil {
		s.storeCache(context.Background())
		_ = s.clean(context.Background()) // it only frees space: the next user cleans again
	}
	s.unlock()
}

// lock returns nil if the slot is in use.
func (p *Pool) lock(dir string) (gitstore.Unlock, error) {
	return p.repo.TryLock("worktree-" + queue.Fingerprint(dir))
}

// Take returns the first free worktree, as its last user left it, or else a new and empty one.
func (p *Pool) Take(ctx context.Context, commit gitstore.OID) (*Slot, error) {
	if err := p.create(); err != nil {
		return nil, err
	}
	for number := 1; ; number++ {
		dir := filepath.Join(p.dir, strconv.Itoa(number))
		unlock, err := p.lock(dir)
		if err != nil {
			return nil, err
		}
		if unlock == nil {
			continue
		}
		worktree := p.repo.FindWorktree(dir)
		if worktree == nil {
			worktree, err = addWorktree(ctx, p.repo, dir, commit)
		}
		if err != nil {
			unlock()
			return nil, err
		}
		return &Slot{Worktree: worktree, repo: p.repo, unlock: unlock}, nil
	}
}

// addWorktree makes a worktree in place of whatever is at dir.
func addWorktree(ctx context.Context, repo *gitstore.Repo, dir string, commit gitstore.OID) (*gitstore.Worktree, error) {
	if err := discard(dir); err != nil {
		return nil, err
	}
	return repo.AddWorktree(ctx, dir, commit)
}

// discard deletes a worktree's folder. One that holds another user's files, as a check that uses
// Docker leaves, is renamed instead.
func discard(dir string) error {
	err := gitstore.RemoveTree(dir)
	if err != nil && os.Rename(dir, filepath.Join(filepath.Dir(dir), brokenPrefix+rand.Text())) == nil {
		return nil
	}
	return err
}

func numbers(dir string) ([]int, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var found []int
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil && n > 0 && entry.Name() == strconv.Itoa(n) {
			found = append(found, n)
		}
	}
	slices.Sort(found)
	return found, err
}

// freeSlot is a numbered folder that nobody else is using.
type freeSlot struct {
	number int
	dir    string
	// slot is nil if the folder is not a worktree.
	slot *Slot
}

func (f freeSlot) abandoned() bool { return f.slot != nil && f.slot.Journal() != nil }

// eachFree locks and visits each free slot of the given pools.
func (p *Pool) eachFree(pools []string, visit func(freeSlot) error) error {
	var errs []error
	for _, pool := range pools {
		found, err := numbers(pool)
		errs = append(errs, err)
		for _, number := range found {
			free := freeSlot{number: number, dir: filepath.Join(pool, strconv.Itoa(number))}
			unlock, err := p.lock(free.dir)
			if unlock == nil {
				errs = append(errs, err)
				continue
			}
			if worktree := p.repo.FindWorktree(free.dir); worktree != nil {
				free.slot = &Slot{Worktree: worktree, repo: p.repo, unlock: unlock}
			}
			errs = append(errs, visit(free))
			unlock()
		}
	}
	return errors.Join(errs...)
}

func (p *Pool) allDirs() []string { return append(p.formerDirs(), p.dir) }

// Abandoned calls visit for each free worktree whose last user died without finishing, in this pool
// or in a former one.
func (p *Pool) Abandoned(visit func(*Slot) error) error {
	return p.eachFree(p.allDirs(), func(free freeSlot) error {
		if !free.abandoned() {
			return nil
		}
		return visit(free.slot)
	})
}
