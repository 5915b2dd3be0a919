package gitstore

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
)

// ErrPathClash reports a path that would be both a file and a folder.
var ErrPathClash = errors.New("a file and a folder have one name")

// EditTree returns a tree with the given paths set. The zero Entry deletes a file.
func (r *Repo) EditTree(root OID, files map[string]Entry) (OID, error) {
	tree, err := r.editTree(root, files)
	if err != nil {
		return "", err
	}
	return r.WriteTree(tree)
}

func (r *Repo) editTree(id OID, files map[string]Entry) (Tree, error) {
	tree, err := r.ReadTree(id)
	if err != nil {
		return nil, err
	}
	below := map[string]map[string]Entry{}
	for file, entry := range files {
		name, rest, nested := strings.Cut(file, "/")
		if nested && below[name] == nil {
			below[name] = map[string]Entry{}
		}
		if nested {
			below[name][rest] = entry
		} else if tree[name].Mode != ModeTree {
			delete(tree, name)
		}
	}
	for name, edits := range below {
		file, dir := tree[name].split()
		folder, err := r.editTree(dir, edits)
		switch {
		case err != nil:
			return nil, err
		case len(folder) > 0 && file.ID != "":
			return nil, fmt.Errorf("%w: %s", ErrPathClash, name)
		case len(folder) > 0:
			if dir, err = r.WriteTree(folder); err != nil {
				return nil, err
			}
			tree[name] = Entry{ModeTree, dir}
		case dir != "":
			delete(tree, name)
		}
	}
	for name, entry := range files {
		if strings.Contains(name, "/") || entry.ID == "" {
			continue
		}
		if tree[name].ID != "" {
			return nil, fmt.Errorf("%w: %s", ErrPathClash, name)
		}
		tree[name] = entry
	}
	return tree, nil
}

// MergeTrees merges two trees that were made from base, with the project's merge drivers and without
// a working tree. It fails if they conflict, and with a git older than 2.38.
func (r *Repo) MergeTrees(ctx context.Context, base, ours, theirs OID) (OID, error) {
	commit := func(tree OID, parents ...OID) (OID, error) {
		return r.StoreCommit(Commit{Tree: tree, Parents: parents, Author: Person{"git-ddx", "git-ddx"}, Time: time.Unix(1, 0).UTC(), Message: "Merge"})
	}
	fork, err := commit(base)
	if err != nil {
		return "", err
	}
	left, leftErr := commit(ours, fork)
	right, rightErr := commit(theirs, fork)
	if err := errors.Join(leftErr, rightErr); err != nil {
		return "", err
	}
	out, err := r.git(ctx, "merge-tree", "--write-tree", "--no-messages", string(left), string(right))
	return OID(out), err
}

// Rewrite makes a commit again with another tree and other parents. As in a rebase, it keeps its author and
// message, is signed if the user's commits are, and passes through no hook.
func (r *Repo) Rewrite(ctx context.Context, original Commit, tree OID, parents ...OID) (OID, error) {
	args := []string{"commit-tree", string(tree)}
	for _, parent := range parents {
		args = append(args, "-p", string(parent))
	}
	signs, err := r.git(ctx, "config", "--type=bool", "--default=false", "commit.gpgSign")
	if err != nil {
		return "", err
	}
	if signs == "true" {
		args = append(args, "--gpg-sign")
	}
	c := r.call(args...)
	c.stdin = original.Message + "\n"
	c.env = append(c.env[:len(c.env):len(c.env)], "GIT_AUTHOR_NAME="+original.Author.Name, "GIT_AUTHOR_EMAIL="+original.Author.Email)
	out, err := c.run(ctx)
	return OID(out), err
}
