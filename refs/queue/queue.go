// Package queue joins the bead files with history and claims, to say what state each bead is in.
package queue

import (
	"sync"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
)

// Queue is a repository's beads. It is safe for concurrent use; the views that it returns are not.
type Queue struct {
	repo         *gitstore.Repo
	ledger       *refs.Ledger
	dir          *bead.Dir
	commits      *bead.Commits
	historyCache *historyCache
	searchTexts  *searchTexts
}

// New returns the repository's queue.
func New(repo *gitstore.Repo, ledger *refs.Ledger) *Queue {
	return &Queue{repo, ledger, bead.InWorkingTree(repo), bead.InCommits(repo), &historyCache{repo: repo}, &searchTexts{}}
}

// View returns the queue as the working tree has it, with what the pending ref and the last fetch add to that.
func (q *Queue) View() (*View, error) {
	layers, tip, err := q.layers()
	if err != nil {
		return nil, err
	}
	return q.view(q.dir.With(layers), tip)
}

// Exceeds reports whether the working tree has more than so many bead files, and takes no longer if there are far more.
func (q *Queue) Exceeds(files int) bool { return q.dir.Exceeds(files) }

// ViewAt returns the queue as a commit has it.
func (q *Queue) ViewAt(commit gitstore.OID) (*View, error) {
	source, err := q.commits.At(commit)
	if err != nil {
		return nil, err
	}
	return q.view(source, commit)
}

func (q *Queue) view(source bead.Source, tip gitstore.OID) (*View, error) {
	history, err := q.historyCache.at(tip)
	if err != nil {
		return nil, err
	}
	v := newView(source, history, q.ledger)
	v.searchTexts, v.user = q.searchTexts, sync.OnceValue(q.user)
	return v, nil
}
