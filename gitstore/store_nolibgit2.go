//go:build !libgit2

package gitstore

// Libgit2Version is the version of the linked libgit2, or "" in a build without it.
func Libgit2Version() string { return "" }

func preferLibgit2(_ *Repo, fallback *plumbing) Store { return fallback }
