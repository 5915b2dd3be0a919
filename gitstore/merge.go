package gitstore

import "context"

// MergeBase returns the commit at which two branches last agreed.
func (r *Repo) MergeBase(ctx context.Context, a, b OID) (OID, error) {
	out, err := r.git(ctx, "merge-base", string(a), string(b))
	return OID(out), err
}

// MergeCommits returns the tree of a merge, or "" if it would conflict. It fails with a git older than 2.38.
func (r *Repo) MergeCommits(ctx context.Context, a, b OID) (OID, error) {
	out, err := r.git(ctx, "merge-tree", "--write-tree", "--no-messages", string(a), string(b))
	if saidNo(err) {
		return "", nil
	}
	return OID(out), err
}
