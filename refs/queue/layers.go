package queue

import (
	"context"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// layers returns the lines that the working tree lacks, and the commit whose history says what is closed. On the branch that
// results land on, that is HEAD: a bead that has landed upstream waits for a pull. On any other, it is that branch's tip.
func (q *Queue) layers() (layers bead.Layers, tip gitstore.OID, err error) {
	if layers.Pending, err = bead.ReadPending(q.repo); err != nil {
		return layers, "", err
	}
	head, err := q.repo.Ref("HEAD")
	if err != nil || head == "" {
		return layers, "", err
	}
	target, err := q.ledger.Tip()
	if err != nil || target == "" || target == head {
		return layers, head, err
	}
	if has, err := q.repo.Contains(head, target); err != nil || has {
		return layers, head, err
	}
	checkedOut, err := q.repo.Branch(context.Background())
	if err != nil {
		return layers, "", err
	}
	tip = head
	if checkedOut != q.ledger.Branch() {
		if q.ledger.Target() == "" { // the user has switched since the ledger asked
			return layers, head, nil
		}
		tip = target
	}
	layers.Incoming, err = bead.ReadIncoming(q.repo, head, target, tip == target)
	return layers, tip, err
}

// published returns the test of whether the upstream of the branch that results land on has a bead.
func (q *Queue) published() func(bead.ID) bool {
	upstream, _ := q.repo.Upstream(q.ledger.Branch())
	if upstream == nil || q.ledger.Remote() == "" {
		return nil
	}
	tip, _ := q.repo.Ref(upstream.Tracking)
	return func(id bead.ID) bool {
		entry, _ := q.repo.Lookup(tip, id.Path()) // if that cannot be told, the change goes to the bead's file
		return tip != "" && entry.ID != ""
	}
}
