package hooks

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Arrival is what new commits on the checked-out branch did to the queue.
type Arrival struct {
	Closed, Reopened []*queue.Item
	// Ready are the beads that no longer wait for anything.
	Ready []*queue.Item
}

// Arrive is the post-commit, post-merge and post-rewrite hook. It settles the claims of the beads
// that the new commits close, in this clone, and never writes to the working tree.
func Arrive(ctx context.Context, p exec.Project, hook Name, args []string, input string) (arrival Arrival, err error) {
	branch, err := p.Repo.Branch(ctx)
	if err != nil || branch == "" { // a step of a rebase, or an agent in its worktree
		return arrival, err
	}
	head, err := p.Repo.Ref("HEAD")
	if err != nil {
		return arrival, err
	}
	previous := "ORIG_HEAD"
	if amended, _, _ := strings.Cut(input, " "); hook == PostRewrite && slices.Contains(args, "amend") {
		return arrival, forgetAmended(ctx, p, gitstore.OID(amended), head) // post-commit has seen to the new commit
	} else if hook == PostCommit {
		previous = "HEAD^"
	}
	since, _ := p.Repo.Resolve(ctx, previous) // none, for a first commit
	s := settlement{Project: p, branch: branch}
	if s.view, err = p.Queue.View(); err != nil {
		return arrival, err
	}
	closed, reverted, err := s.changed(head, since)
	if err != nil {
		return arrival, err
	}
	for _, item := range closed {
		err = errors.Join(err, s.settle(ctx, item))
	}
	if since == "" || len(closed) == 0 && !reverted {
		return Arrival{Closed: closed}, err
	}
	arrival, compareErr := s.compare(since, closed, reverted)
	return arrival, errors.Join(err, compareErr)
}

type settlement struct {
	exec.Project
	branch string
	view   *queue.View
}

// changed returns the beads that the new commits close, and whether one of the commits is a revert.
func (s settlement) changed(head, since gitstore.OID) (closed []*queue.Item, reverted bool, err error) {
	var ids []bead.ID
	err = s.Repo.Walk(head, since, func(c gitstore.Commit) {
		ids, reverted = append(ids, queue.Closes(c.Message)...), reverted || queue.Reverts(c.Message)
	})
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if item, err := s.view.Item(id); err == nil && item.Closing != nil {
			closed = append(closed, item)
		}
	}
	return closed, reverted, err
}

// compare finds what is different from before the new commits.
func (s settlement) compare(since gitstore.OID, closed []*queue.Item, reverted bool) (arrival Arrival, err error) {
	open, err := s.view.Unfinished()
	if err != nil {
		return arrival, err
	}
	before, err := s.Queue.ViewAt(since)
	if err != nil {
		return arrival, err
	}
	wasClosed := func(item *queue.Item) bool {
		then, err := before.Item(item.ID)
		return err == nil && then.State == queue.Closed
	}
	arrival.Closed = slices.DeleteFunc(closed, wasClosed)
	for _, item := range open {
		if reverted && len(before.Closings(item.ID)) > 0 && wasClosed(item) {
			arrival.Reopened = append(arrival.Reopened, item)
		} else if item.State == queue.Ready && len(item.Edges) > 0 && s.wasHeld(before, item, arrival.Closed) {
			arrival.Ready = append(arrival.Ready, item)
		}
	}
	return arrival, nil
}

// wasHeld also covers a bead that had not been committed yet, by its own edges.
func (s settlement) wasHeld(before *queue.View, item *queue.Item, closed []*queue.Item) bool {
	if then, err := before.Item(item.ID); err == nil && len(then.HeldBy) > 0 {
		return true
	}
	return slices.ContainsFunc(item.Edges, func(e bead.Edge) bool {
		return e.Relation == bead.Blocks && slices.ContainsFunc(closed, func(c *queue.Item) bool { return c.ID == e.On })
	})
}

// settle records a closing that no attempt has recorded, and releases the bead's claim.
func (s settlement) settle(ctx context.Context, item *queue.Item) error {
	commit, err := s.Repo.ReadCommit(item.Closing.Commit)
	if err != nil {
		return err
	}
	landed := item.Claim.Landed
	byAttempt := strings.Contains(commit.Message, item.Closing.Key) // a fingerprint is never in the message
	if byAttempt && (landed == nil || !landed.Proposed) {
		return nil
	}
	if err := s.Ledger.RecordClosing(item.ID, commit); err != nil {
		return err
	}
	me, err := s.Repo.Identity()
	if err != nil {
		return err
	}
	published, err := s.published(commit.ID)
	if err != nil {
		return err
	}
	closing := refs.Landed{Key: item.Closing.Key, Commit: commit.ID, Branch: s.branch}
	return s.Ledger.ApplyHere(ctx, item.ID, refs.LandByCommit(me, closing, published))
}

// published reports whether the branch's upstream has a commit.
func (s settlement) published(commit gitstore.OID) (bool, error) {
	upstream, err := s.Repo.Upstream(s.branch)
	if err != nil || upstream == nil {
		return false, err
	}
	tip, err := s.Repo.Ref(upstream.Tracking)
	if err != nil || tip == "" {
		return false, err
	}
	return s.Repo.Contains(tip, commit)
}

// forgetAmended frees the beads that a commit closed until it was amended.
func forgetAmended(ctx context.Context, p exec.Project, old, head gitstore.OID) error {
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
		err = errors.Join(err, p.Ledger.ApplyHere(ctx, id, refs.ForgetLanding(old)))
	}
	return err
}
