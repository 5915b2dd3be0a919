package gitstore

import (
	"cmp"
	"context"
	"strings"
)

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

// FirstToMention returns the commit in tip's history that put a text into a file, or ErrMissing.
func (r *Repo) FirstToMention(ctx context.Context, tip OID, file, text string) (Commit, error) {
	out, err := r.git(ctx, "log", "--format=%H", "--no-show-signature", "--no-patch", "-S"+text, string(tip), "--", ":(literal)"+file)
	if err != nil || out == "" {
		return Commit{}, cmp.Or(err, ErrMissing)
	}
	return r.ReadCommit(OID(out[strings.LastIndex(out, "\n")+1:]))
}
