package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// ErrEpicWaits reports an epic's branch that can take no bead for now.
var ErrEpicWaits = errors.New("it waits for its epic")

// Target is the branch that a change goes to under 'land: branch'.
type Target struct {
	// Owner is the bead whose claim records the branch: the change's own, or its epic.
	Owner bead.ID
	// Name and Head are empty for a branch that is yet to be made.
	Name string
	Head gitstore.OID
	// Revises is set if the change answers feedback. It is then all that the branch does, made again from Head.
	Revises bool

	// base is the tip of the base, with the pending beads.
	base gitstore.OID
	// replaces is the branch of the owner's last proposal, if that is over.
	replaces string
	// carried are the beads whose files go with the change.
	carried []bead.ID
	// merges is the commit of the base that an epic's branch must take in first, or "".
	merges gitstore.OID
}

// onRemote names a branch on the remote that claims go through.
func (b *Base) onRemote(branch string) gitstore.Upstream {
	remote := b.ledger.Remote()
	return gitstore.Upstream{Remote: remote, Ref: "refs/heads/" + branch, Tracking: "refs/remotes/" + remote + "/" + branch}
}

// Head returns the tip of a proposal's branch as last fetched, or "" if it has been deleted.
func (b *Base) Head(branch string) (gitstore.OID, error) {
	if upstream := b.Upstream(); upstream != nil {
		// Once branches are pushed, a local one of that name is the user's.
		if base, err := b.repo.Ref(upstream.Tracking); err != nil || base != "" {
			head, headErr := b.repo.Ref(b.onRemote(branch).Tracking)
			return head, cmp.Or(err, headErr)
		}
	}
	return b.repo.Ref("refs/heads/" + branch)
}

// headOf is [Base.Head], with our last commit in place of a branch that has been deleted.
func (b *Base) headOf(p *life.Request) (gitstore.OID, error) {
	head, err := b.Head(p.Branch)
	if head == "" && b.repo.Has(p.Last().Commit) {
		return p.Last().Commit, err
	}
	return head, err
}

// Aim returns the tip that a bead's change is made on under 'land: branch', given that of the base and the queue there.
// The error may match ErrEpicWaits.
func (b *Base) Aim(ctx context.Context, cfg *config.Config, tip Tip, view *queue.View, item *queue.Item) (_ Tip, err error) {
	t := &Target{Owner: item.ID, base: tip.Commit, carried: []bead.ID{item.ID}}
	tip.Target = t
	if item.Claim.Revising() && view.Request(item) != nil {
		err = b.aimAtRevision(ctx, &tip, item.Claim.Request)
	} else if epic := view.EpicOf(item.Head); epic != "" {
		err = b.aimAtEpic(ctx, cfg, &tip, view, item, epic)
	}
	if err == nil && t.Head != "" {
		tip.Commit, err = b.withPending(tip.Onto)
	}
	return tip, err
}

// aimAtRevision builds on the commit of the base that the branch was made from, unless the base must be merged in.
func (b *Base) aimAtRevision(ctx context.Context, tip *Tip, p *life.Request) error {
	head, err := b.headOf(p)
	if err != nil || head == "" {
		return err
	}
	tip.Target.Name, tip.Target.Head, tip.Target.Revises = p.Branch, head, true
	if !p.Revision.Merge {
		tip.Onto, err = b.repo.MergeBase(ctx, head, tip.Onto)
	}
	return err
}

func (b *Base) aimAtEpic(ctx context.Context, cfg *config.Config, tip *Tip, view *queue.View, item *queue.Item, id bead.ID) error {
	epic, err := view.Item(id)
	if err != nil {
		return err
	}
	t, p := tip.Target, view.Request(epic)
	if p == nil && cfg.Group != config.GroupEpic {
		return nil
	}
	family := append(view.Ancestors(item.Head), item.Head)
	t.Owner, t.carried = id, nil
	for _, h := range family {
		t.carried = append(t.carried, h.ID)
	}
	if p == nil {
		t.replaces = cmp.Or(epic.Claim.Request, &life.Request{}).Branch
		return nil
	}
	if t.Head, err = b.headOf(p); err != nil {
		return err
	}
	if parked := epic.Claim.Parked(); parked != nil {
		return fmt.Errorf("%w, %s: %s", ErrEpicWaits, id, parked.Why)
	} else if t.Head == "" {
		return fmt.Errorf("%w, %s: the branch %s is gone", ErrEpicWaits, id, p.Branch)
	}
	base := tip.Onto
	t.Name, tip.Onto = p.Branch, t.Head
	if lacks, err := b.lacksDependency(view, t.Head, family); err != nil || !lacks {
		return err
	}
	tree, err := b.repo.MergeCommits(ctx, t.Head, base)
	if err != nil || tree == "" {
		return cmp.Or(err, fmt.Errorf("%w, %s, whose branch conflicts with %s", ErrEpicWaits, id, b.Branch))
	}
	head, err := b.repo.ReadCommit(t.Head)
	if err != nil {
		return err
	}
	t.merges = base
	tip.Onto, err = b.derived(tree, nil, "Merge "+b.Branch, head)
	return err
}

// lacksDependency reports whether one of some beads depends on work that the base has, and a branch does not.
func (b *Base) lacksDependency(base *queue.View, head gitstore.OID, beads []*bead.Head) (bool, error) {
	branch, err := b.queue.ViewAt(head)
	if err != nil {
		return false, err
	}
	closedIn := func(view *queue.View, id bead.ID) bool {
		item, err := view.Item(id)
		return err == nil && item.State == queue.Closed
	}
	return slices.ContainsFunc(beads, func(h *bead.Head) bool {
		return slices.ContainsFunc(h.Edges, func(e bead.Edge) bool { return e.Relation.Holds() && closedIn(base, e.On) && !closedIn(branch, e.On) })
	}), nil
}

// branchChanges returns the commit of the base that a branch was made from, and what it has changed since.
func (b *Base) branchChanges(ctx context.Context, head, base gitstore.OID) (fork gitstore.Commit, changes []gitstore.Change, err error) {
	id, err := b.repo.MergeBase(ctx, head, base)
	if err != nil {
		return fork, nil, err
	}
	fork, forkErr := b.repo.ReadCommit(id)
	last, lastErr := b.repo.ReadCommit(head)
	if err := errors.Join(forkErr, lastErr); err != nil {
		return fork, nil, err
	}
	changes, err = b.repo.Changes(fork.Tree, last.Tree)
	return fork, changes, err
}

// Squashed returns all that a branch does to the code, by whomever, as one commit, or "" if that is nothing.
// Its message is the bead's title, for a revision whose implementer writes none.
func (b *Base) Squashed(ctx context.Context, tip Tip, of *bead.Bead) (gitstore.OID, error) {
	fork, changes, err := b.branchChanges(ctx, tip.Target.Head, tip.Onto)
	if err != nil {
		return "", err
	}
	return b.codeOf(fork, changes, strings.Join(strings.Fields(of.Title), " "))
}

// codeOf returns a commit that makes those of some changes that are not to beads, or "" if there are none.
func (b *Base) codeOf(parent gitstore.Commit, changes []gitstore.Change, message string) (gitstore.OID, error) {
	edits := map[string]gitstore.Entry{}
	for _, change := range changes {
		if _, isBead := bead.IDAt(change.Path); !isBead {
			edits[change.Path] = change.New
		}
	}
	if len(edits) == 0 {
		return "", nil
	}
	return b.derived(parent.Tree, edits, message, parent)
}

// Conflicts reports whether a host could not merge a branch. A host has no merge driver for bead files.
func (b *Base) Conflicts(ctx context.Context, head, base gitstore.OID) (bool, error) {
	fork, changes, err := b.branchChanges(ctx, head, base)
	if err != nil || fork.ID == base {
		return false, err
	}
	for _, change := range changes {
		if _, isBead := bead.IDAt(change.Path); !isBead {
			continue
		}
		if theirs, err := b.repo.Lookup(base, change.Path); err != nil || theirs != change.Old && theirs != change.New {
			return err == nil, err
		}
	}
	tree, err := b.repo.MergeCommits(ctx, head, base)
	return err == nil && tree == "", err
}
