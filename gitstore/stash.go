package gitstore

import (
	"context"
	"strings"
)

// StashRef names the user's latest stash.
const StashRef = "refs/stash"

// RestoreStash puts a stash back on the user's list, and reports whether it had been taken off.
func (r *Repo) RestoreStash(ctx context.Context, stash OID) (bool, error) {
	listed, err := r.git(ctx, "stash", "list", "--format=%H")
	if err != nil || strings.Contains(listed, string(stash)) {
		return false, err
	}
	commit, err := r.ReadCommit(stash)
	if err == nil {
		_, err = r.git(ctx, "stash", "store", "--message="+commit.Subject(), string(stash))
	}
	return true, err
}
