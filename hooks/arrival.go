package hooks

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Arrival is what new commits on the checked-out branch did to the queue.
type Arrival struct {
	Closed, Reopened []*queue.Item
	// Ready are the beads that no longer wait for anything.
	Ready []*queue.Item
}

// Arrive is the post-commit, post-merge and post-rewrite hook. It releases the claims of the beads
// that the new commits close, in this clone, and never writes to the working tree.
func Arrive(ctx context.Context, p run.Project, hook Name, args []string, input string) (changes Arrival, err error) {
	branch, err := p.Repo.Branch(ctx)
	if err != nil || branch == "" { // a step of a rebase, or an agent in its worktree
		return changes, err
	}
	head, err := p.Repo.Ref("HEAD")
	if err != nil {
		return changes, err
	}
	previous := "ORIG_HEAD"
	if amended, _, _ := strings.Cut(input, " "); hook == PostRewrite && slices.Contains(args, "amend") {
		return changes, forgetAmended(ctx, p, gitstore.OID(amended), head) // post-commit has handled the new commit
	} else if hook == PostCommit {
		previous = "HEAD^"
	}
	since, _ := p.Repo.Resolve(ctx, previous) // none, for a first commit
	n := newCommits{project: p, branch: branch}
	if n.view, err = p.Queue.View(); err != nil {
		return changes, err
	}
	closed, reverted, err := n.changed(head, since)
	if err != nil {
		return changes, err
	}
	for _, item := range closed {
		err = errors.Join(err, n.recordClosing(ctx, item))
	}
	if since == "" || len(closed) == 0 && !reverted {
		return Arrival{Closed: closed}, err
	}
	changes, compareErr := n.compare(since, closed, reverted)
	return changes, errors.Join(err, compareErr)
}

// newCommits looks at the commits that a hook was called for.
type newCommits struct {
	project run.Project
	branch  string
	view    *queue.View
}

// changed returns the beads that the new commits close, and whether one of the commits is a revert.
func (n newCommits) changed(head, since gitstore.OID) (closed []*queue.Item, reverted bool, err error) {
	var ids []bead.ID
	err = n.project.Repo.Walk(head, since, func(c gitstore.Commit) {
		ids = append(ids, queue.Closes(c.Message)...)
		reverted = reverted || queue.Reverts(c.Message)
	})
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if item, err := n.view.Item(id); err == nil && item.Closing != nil {
			closed = append(closed, item)
		}
	}
	return closed, reverted, err
}

// compare finds what is different from before the new commits.
func (n newCommits) compare(since gitstore.OID, closed []*queue.Item, reverted bool) (changes Arrival, err error) {
	open, err := n.view.Unfinished()
	if err != nil {
		return changes, err
	}
	before, err := n.project.Queue.ViewAt(since)
	if err != nil {
		return changes, err
	}
	wasClosed := func(item *queue.Item) bool {
		then, err := before.Item(item.ID)
		return err == nil && then.State == queue.Closed
	}
	changes.Closed = slices.DeleteFunc(closed, wasClosed)
	for _, item := range open {
		if reverted && len(before.Closings(item.ID)) > 0 && wasClosed(item) {
			changes.Reopened = append(changes.Reopened, item)
		} else if item.State == queue.Ready && len(item.Edges) > 0 && n.wasHeld(before, item, changes.Closed) {
			changes.Ready = append(changes.Ready, item)
		}
	}
	return changes, nil
}

// wasHeld reports whether a bead waited for another before the new commits. A bead that was not
// committed then is judged by whether it depends on one that they close.
func (n newCommits) wasHeld(before *queue.View, item *queue.Item, closed []*queue.Item) bool {
	if then, err := before.Item(item.ID); err == nil && len(then.HeldBy) > 0 {
		return true
	}
	return slices.ContainsFunc(item.Edges, func(e bead.Edge) bool {
		return e.Relation == bead.Blocks && slices.ContainsFunc(closed, func(c *queue.Item) bool { return c.ID == e.On })
	})
}

// recordClosing records a closing that no attempt has recorded, and releases the bead's claim.
func (n newCommits) recordClosing(ctx context.Context, item *queue.Item) error {
	commit, err := n.project.Repo.ReadCommit(item.Closing.Commit)
	if err != nil {
		return err
	}
	landed := item.Claim.Landing()
	byAttempt := strings.Contains(commit.Message, item.Closing.Key) // the key is an attempt's ID, or else a hash that the message cannot hold
	if byAttempt && (landed == nil || !landed.Proposed) {
		return nil
	}
	if err := n.project.Ledger.RecordClosing(item.ID, commit); err != nil {
		return err
	}
	me, err := n.project.Repo.Identity()
	if err != nil {
		return err
	}
	published, err := n.published(commit.ID)
	if err != nil {
		return err
	}
	closing := life.Landing{Key: item.Closing.Key, Commit: commit.ID, Branch: n.branch}
	return n.project.Ledger.WriteHere(ctx, refs.On(item.ID, life.ClosedByCommit{By: me, Landing: closing, Pushed: published}))
}

// published reports whether the branch's upstream has a commit.
func (n newCommits) published(commit gitstore.OID) (bool, error) {
	upstream, err := n.project.Repo.Upstream(n.branch)
	if err != nil || upstream == nil {
		return false, err
	}
	tip, err := n.project.Repo.Ref(upstream.Tracking)
	if err != nil || tip == "" {
		return false, err
	}
	return n.project.Repo.Contains(tip, commit)
}

// forgetAmended frees the beads that a commit closed until it was amended.
func forgetAmended(ctx context.Context, p run.Project, old, head gitstore.OID) error {
	before, err := p.Repo.ReadCommit(old)
	if err != nil {
		return err
	}
	after, err := p.Repo.ReadCommit(head)
	if err != nil {
		return err
	}
	for _, id := range queue.Closes(before.Message) {
		if id.Validate() != nil || slices.Contains(queue.Closes(after.Message), id) {
			continue
		}
		err = errors.Join(err, p.Ledger.WriteHere(ctx, refs.On(id, life.Unlanded{Commit: old})))
	}
	return err
}
