package pool

import "errors"

// Leftovers removes the pool's folders that are no longer worktrees, and git's records of the
// worktrees whose folders are gone, and returns their paths. With dryRun it only returns them.
func (p *Pool) Leftovers(dryRun bool) (found []string, err error) {
	remove := func(dir string) error {
		if found = append(found, dir); dryRun {
			return nil
		}
		return p.repo.RemoveWorktree(dir)
	}
	err = p.eachFree(func(_ int, dir string, slot *Slot) error {
		if slot != nil {
			return nil
		}
		return remove(dir)
	})
	for _, dir := range p.repo.LostWorktrees(p.dir) {
		err = errors.Join(err, remove(dir))
	}
	return found, err
}
