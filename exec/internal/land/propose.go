package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// maxReply is how much of a revision's account is kept for its request.
const maxReply = 4 << 10

// propose puts a change on a branch for a pull request. What it pushes has passed the checks, and no branch is ever forced.
func (b *Base) propose(ctx context.Context, r Request) (landing Landing, err error) {
	if b.Upstream() != nil && !b.ledger.Online() {
		return Landing{}, run.ExternalFailure(refs.FaultOffline, errors.New("approved; 'sync' will push its branch"))
	}
	if err := b.commitEdits(ctx, r.Change.Bead); err != nil {
		return Landing{}, err
	}
	if owner := r.Tip.Target.Owner; owner != r.Change.Bead.ID { // a rival's landing would void the checks
		unlock, err := b.repo.Lock(ctx, "epic-"+owner.Encode())
		if err != nil {
			return Landing{}, err
		}
		defer unlock()
	}
	err = retry.Races().Limit(20).Do(ctx, isRace, func() error {
		tip, _, err := b.Refresh(ctx, Refresh{Settings: r.Change.Checks.Settings})
		if err == nil {
			err = b.confirm(ctx, r.Change, r.Tip.Target.base, tip)
		}
		if err != nil {
			return err
		}
		finish := b.finishChange
		if r.Tip.Target.Revises {
			finish = b.finishRevision
		}
		next, err := finish(ctx, &r, tip)
		if err != nil {
			return err
		}
		landing = Landing{Onto: r.Candidate.Onto, Owner: next.Owner, Beads: tip.Commit}
		if tip.Push {
			landing.Upstream = &tip.Upstream
		}
		next.Round.Bead, next.Round.Attempt, next.Round.At = r.Change.Bead.ID, r.Change.Attempt, time.Now().UTC()
		return b.locked(ctx, func() (err error) {
			landing.Landing, err = b.pushBranch(ctx, tip, r.Change, next)
			return err
		})
	})
	if isRace(err) {
		return Landing{}, run.ExternalFailure(refs.FaultOutpaced, fmt.Errorf("approved, but others keep pushing to its branch: %w", err))
	}
	return landing, err
}

// finishChange returns a bead's first commit, on the base or on its epic's branch as that is now.
func (b *Base) finishChange(ctx context.Context, r *Request, base Tip) (life.RoundAdded, error) {
	c := r.Change
	view, err := b.queue.ViewAt(base.Commit)
	if err != nil {
		return life.RoundAdded{}, err
	}
	item, err := view.Item(c.Bead.ID)
	if err != nil {
		return life.RoundAdded{}, err
	}
	tip, err := b.Aim(ctx, c.Checks.Settings.Config, base, view, item)
	if errors.Is(err, ErrEpicWaits) {
		return life.RoundAdded{}, run.ExternalFailure(refs.FaultSuperseded, fmt.Errorf("not landed, because %w", err))
	}
	if err == nil && r.Candidate.Onto != tip.Onto {
		if r.Candidate, err = b.Build(ctx, c, tip); err == nil {
			_, err = c.Judge(ctx, r.Candidate)
		}
	}
	if err != nil {
		return life.RoundAdded{}, err
	}
	t := tip.Target
	next := life.RoundAdded{Owner: t.Owner, Branch: t.Name, First: t.Name == "", Replaces: t.replaces, Round: r.Round}
	next.Round.Commit = r.Candidate.Commit
	if t.merges != "" {
		next.Round.Commit, err = b.afterMerge(ctx, r.Candidate, t)
	}
	return next, err
}

// afterMerge makes the merge that a candidate was built on for real, and puts the candidate on it.
func (b *Base) afterMerge(ctx context.Context, candidate Candidate, t *Target) (gitstore.OID, error) {
	merged, mergedErr := b.repo.ReadCommit(candidate.Onto)
	commit, commitErr := b.repo.ReadCommit(candidate.Commit)
	if err := errors.Join(mergedErr, commitErr); err != nil {
		return "", err
	}
	text := strings.TrimSpace(b.SignedOff(fmt.Sprintf("Merge branch '%s' into %s", b.Branch, t.Name)))
	merge, err := b.repo.Rewrite(ctx, gitstore.Commit{Author: commit.Author, Message: text}, merged.Tree, t.Head, t.merges)
	if err != nil {
		return "", err
	}
	return b.repo.Rewrite(ctx, commit, commit.Tree, merge)
}

// finishRevision returns the commit that takes a branch, as it is now, to the revised change. It is
// a merge if the change was made on a commit of the base that the branch lacks.
func (b *Base) finishRevision(ctx context.Context, r *Request, _ Tip) (life.RoundAdded, error) {
	t := r.Tip.Target
	now, err := b.Head(t.Name)
	candidate, candidateErr := b.repo.ReadCommit(r.Candidate.Commit)
	head, headErr := b.repo.ReadCommit(cmp.Or(now, t.Head))
	from, fromErr := b.repo.ReadCommit(t.Head)
	if err := errors.Join(err, candidateErr, headErr, fromErr); err != nil {
		return life.RoundAdded{}, err
	}
	tree := candidate.Tree
	if head.Tree != from.Tree {
		if tree, err = b.repo.MergeTrees(ctx, from.Tree, head.Tree, tree); err != nil {
			return life.RoundAdded{}, run.BeadFailure(refs.LandConflict, "", "it does not fit what was pushed to %s meanwhile", t.Name)
		}
	}
	parents := []gitstore.OID{head.ID}
	if has, err := b.repo.Contains(head.ID, r.Candidate.Onto); err != nil {
		return life.RoundAdded{}, err
	} else if !has {
		parents = append(parents, r.Candidate.Onto)
	}
	next := life.RoundAdded{Owner: t.Owner, Branch: t.Name, Round: r.Round}
	next.Round.Revises, next.Round.Reply = true, clip.Text(strings.TrimSpace(accountIn(candidate.Message)+"\n\n"+r.Round.Reply), maxReply)
	if tree == head.Tree && len(parents) == 1 {
		next.Round.Commit, next.Round.Unchanged = head.ID, true
		return next, nil
	}
	if next.Round.Commit, err = b.repo.Rewrite(ctx, candidate, tree, parents...); err != nil || tree == candidate.Tree {
		return next, err
	}
	_, err = r.Change.Judge(ctx, Candidate{next.Round.Commit, r.Candidate.Onto})
	return next, err
}

// revisionSubject begins the subject of a revision whose implementer gave it none of its own.
const revisionSubject = "Address feedback: "

// asRevision turns the messages of a change into those of a revision, which closes nothing.
func asRevision(messages []string, of *bead.Bead) (revised []string) {
	for _, text := range messages {
		text = strings.Replace(text, "\n"+queue.Trailers(of.ID, ""), "\n", 1)
		if strings.HasPrefix(text, of.Title+"\n") { // a commit-msg hook may accept only the second
			revised = append(revised, revisionSubject+text)
		}
		revised = append(revised, text)
	}
	return revised
}

// accountIn returns what a revision's message says in the implementer's words.
func accountIn(message string) string {
	paragraphs := strings.Split(message, "\n\n")
	if strings.HasPrefix(message, revisionSubject) {
		paragraphs = paragraphs[1:]
	}
	return strings.Join(paragraphs[:max(len(paragraphs)-1, 0)], "\n\n") // less the trailers
}

// pushBranch puts a commit on its branch, and releases the claim. A new branch is ddx/<bead> or,
// if that holds an earlier result, has the attempt's ID added.
func (b *Base) pushBranch(ctx context.Context, tip Tip, c Change, next life.RoundAdded) (_ life.Landing, err error) {
	if next.First {
		next.Branch = b.branchPrefix() + next.Owner.Encode()
		if taken, err := b.Head(next.Branch); err != nil {
			return life.Landing{}, err
		} else if taken != "" {
			next.Branch += "-" + string(c.Attempt)
		}
	}
	m := move{branch: next.Branch, to: next.Round.Commit}
	if tip.Push {
		b.keepPending(tip, c.Bead.ID)
		m.upstream = new(b.onRemote(next.Branch))
	} else if m.from, err = b.repo.Ref("refs/heads/" + next.Branch); err != nil {
		return life.Landing{}, err
	}
	if next.Owner == c.Bead.ID {
		m.closes(c.Lease, next)
	} else {
		m.closes(c.Lease, life.Published{Token: c.Attempt, Landing: next.Landing()})
		m.changes = append(m.changes, refs.On(next.Owner, next))
	}
	err = b.publish(ctx, m)
	if errors.Is(err, refs.ErrRefused) && next.First && strings.HasPrefix(next.Branch, life.BranchPrefix) &&
		b.ledger.Fetch(ctx, b.onRemote(rivalBranch)) == nil && b.branchPrefix() == life.SparePrefix {
		return b.pushBranch(ctx, tip, c, next)
	}
	if err == nil && !tip.Push {
		b.notices.Event(fmt.Sprintf("the branch %s was not pushed", next.Branch))
	}
	return next.Landing(), err
}

// rivalBranch is the name that no branch can have beside ours.
const rivalBranch = "ddx"

func (b *Base) branchPrefix() string {
	if rival, _ := b.Head(rivalBranch); rival != "" { // if it cannot be read, the push will tell
		return life.SparePrefix
	}
	return life.BranchPrefix
}

// keepPending makes a bead that the upstream has a pending one too. Changes to it then stay out of the
// checkout, where they would be in the way of the pull that brings its closing line.
func (b *Base) keepPending(tip Tip, id bead.ID) {
	file, err := b.beadFile(tip.Remote, id)
	if err == nil && file != nil {
		err = bead.AddPending(b.repo, map[bead.ID][]byte{id: file})
	}
	if err != nil {
		b.notices.Condition("cannot write the pending beads: " + err.Error())
	}
}
