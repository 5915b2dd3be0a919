package gitstore

import (
	"context"
	"fmt"
	"path/filepath"
)

// AddUsersWorktree makes a worktree that is the user's own from then on, on a new branch. It returns
// the branch's name, which has a number added if the one given is taken.
func (r *Repo) AddUsersWorktree(ctx context.Context, dir, branch string, commit OID) (string, error) {
	unlock, err := r.Lock(ctx, "worktrees")
	if err != nil {
		return "", err
	}
	defer unlock()
	name := branch
	for n := 2; ; n++ {
		if tip, err := r.Ref("refs/heads/" + name); err != nil {
			return "", err
		} else if tip == "" {
			break
		}
		name = fmt.Sprintf("%s-%d", branch, n)
	}
	_, err = r.git(context.WithoutCancel(ctx), "worktree", "add", "--quiet", "-b", name, dir, string(commit))
	return name, err
}

// ApplyForUser merges what a commit changed into a worktree that [Repo.AddUsersWorktree] has just
// made, without committing. After a *ConflictError the files have markers.
func (r *Repo) ApplyForUser(ctx context.Context, dir string, commit OID) error {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	w := r.FindWorktree(dir)
	if w == nil {
		return fmt.Errorf("git made no worktree at '%s'", dir)
	}
	return w.Apply(ctx, commit)
}
