package workspace

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// keepUnsaved is how long the pool of a repository that has vanished is kept if an attempt died in
// it. The repository may only have been moved, and its next run would then save the work.
const keepUnsaved = 30 * 24 * time.Hour

// removal removes worktrees and lists them. In a dry run it only lists them.
type removal struct {
	repo    *gitstore.Repo
	dryRun  bool
	removed []string
}

func (r *removal) remove(dir string) error {
	r.removed = append(r.removed, dir)
	if r.dryRun {
		return nil
	}
	return errors.Join(discard(dir), r.repo.RemoveWorktree(dir), os.RemoveAll(dir+inUseSuffix),
		gitstore.RemoveTree(scratchOf(dir)), gitstore.RemoveTree(homeOf(dir)), gitstore.RemoveTree(cacheOf(dir)))
}

// Trim removes the free worktrees beyond the first few, except any that holds abandoned work, and
// returns their paths. With dryRun it only returns them.
func (p *Pool) Trim(keep int, dryRun bool) ([]string, error) {
	r := removal{repo: p.repo, dryRun: dryRun}
	err := p.eachFree([]string{p.dir}, func(free freeSlot) error {
		if free.number <= keep || free.abandoned() {
			return nil
		}
		return r.remove(free.dir)
	})
	return r.removed, err
}

// RemoveFormer removes the pools that this checkout no longer uses, but for any worktree that is in
// use or holds abandoned work, and returns the worktrees' paths. With dryRun it only returns them.
func (p *Pool) RemoveFormer(dryRun bool) ([]string, error) {
	r := removal{repo: p.repo, dryRun: dryRun}
	err := p.eachFree(p.formerDirs(), func(free freeSlot) error {
		if free.abandoned() {
			return nil
		}
		return r.remove(free.dir)
	})
	for _, dir := range r.removed {
		if !dryRun {
			err = errors.Join(err, removeIfUnused(filepath.Dir(dir)))
		}
	}
	return r.removed, err
}

// Leftovers removes the folders that are no longer worktrees, and git's records of the worktrees
// whose folders are gone, and returns their paths. With dryRun it only returns them.
func (p *Pool) Leftovers(dryRun bool) ([]string, error) {
	r := removal{repo: p.repo, dryRun: dryRun}
	pools := p.allDirs()
	err := p.eachFree(pools, func(free freeSlot) error {
		if free.slot != nil {
			return nil
		}
		return r.remove(free.dir)
	})
	for _, pool := range pools {
		for _, dir := range p.repo.LostWorktrees(pool) {
			unlock, lockErr := p.lock(dir) // a worker may be replacing it
			err = errors.Join(err, lockErr)
			if unlock != nil {
				err = errors.Join(err, r.remove(dir))
				unlock()
			}
		}
	}
	return r.removed, err
}

// Remove removes this pool and the former ones, but for any worktree that is in use or holds
// abandoned work, and returns the worktrees' paths.
func (p *Pool) Remove() ([]string, error) {
	pools := p.allDirs()
	lost, lostErr := p.Leftovers(false)
	former, formerErr := p.RemoveFormer(false)
	idle, idleErr := p.Trim(0, false)
	err := errors.Join(lostErr, formerErr, idleErr)
	for _, dir := range pools {
		err = errors.Join(err, removeIfUnused(dir))
	}
	return slices.Concat(lost, former, idle), err
}

// RemoveOrphans removes the pools, beside this one or in the cache folder, whose checkout is gone,
// and returns the paths of their worktrees. With dryRun it only returns them.
func (p *Pool) RemoveOrphans(dryRun bool) (removed []string, err error) {
	parents := []string{filepath.Dir(p.dir), filepath.Dir(locate(p.repo.Root, config.DefaultWorktrees()))}
	former := p.formerDirs()
	for _, parent := range slices.Compact(parents) {
		entries, _ := os.ReadDir(parent)
		for _, entry := range entries {
			dir := filepath.Join(parent, entry.Name())
			if !isOrphan(dir) || slices.Contains(former, dir) {
				continue
			}
			found, _ := numbers(dir)
			for _, number := range found {
				removed = append(removed, filepath.Join(dir, strconv.Itoa(number)))
			}
			if !dryRun {
				err = errors.Join(err, gitstore.RemoveTree(dir))
			}
		}
	}
	return removed, err
}

// isOrphan also checks the folder's name, so that nothing but a pool is ever taken for one.
func isOrphan(dir string) bool {
	checkout := owner(dir)
	if checkout == "" || locate(checkout, filepath.Dir(dir)) != dir || !isGone(checkout) {
		return false
	}
	entries, _ := os.ReadDir(dir)
	return !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		info, err := entry.Info()
		return err == nil && strings.HasSuffix(entry.Name(), inUseSuffix) && time.Since(info.ModTime()) < keepUnsaved
	})
}
