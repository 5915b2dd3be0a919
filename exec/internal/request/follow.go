package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/git-ddx/git-ddx/exec/internal/forge"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// pacePerRequest is the time between two sweeps of the host, for each open request. So a worker looks at
// 360 an hour at most, however many there are and however often it polls.
const pacePerRequest = 10 * time.Second

// Follow catches up with the proposals in a view of the base's tip. It reports whether it has changed
// any claim or moved the base, so that the view is out of date. An error is never the host's.
func (f *Follower) Follow(ctx context.Context, tip land.Tip, view *queue.View) (changed bool, err error) {
	f.askAgain(ctx, view)
	if f.settings.Current().Config.Land != config.LandBranch || !tip.Push {
		return false, nil
	}
	open, err := f.proposals(view)
	if err != nil || len(open) == 0 {
		return false, err
	}
	sights := make([]seen, len(open))
	if time.Since(f.swept) >= time.Duration(len(open))*pacePerRequest {
		f.swept, f.troubles = time.Now(), nil
		changed, sights = f.sweep(ctx, view, open)
	} else if _, _, err := f.connect(ctx); err == nil { // no conflict is paid for on a request that may have been closed
		open = nil
	}
	tried := map[[2]gitstore.OID]bool{}
	for i, p := range open {
		acted, err := f.act(ctx, tip, view, p, sights[i], tried)
		if err != nil && !errors.Is(err, life.ErrDecided) {
			return changed, err
		}
		changed = changed || acted
	}
	if open != nil {
		f.merged = tried
	}
	for _, trouble := range f.troubles {
		f.notices.Condition(trouble)
	}
	return changed, context.Cause(ctx)
}

// proposals lists those that wait to be merged, and that no attempt is revising.
func (f *Follower) proposals(view *queue.View) (open []*proposal, err error) {
	items, err := view.Unfinished()
	for _, item := range items {
		p, err := f.find(view, item)
		if err != nil {
			return nil, err
		}
		if p != nil && !item.Claim.Live() {
			open = append(open, p)
		}
	}
	return open, err
}

// sweep tells the host what it has missed, and reads what it says of each proposal.
func (f *Follower) sweep(ctx context.Context, view *queue.View, open []*proposal) (changed bool, sights []seen) {
	sights = make([]seen, len(open))
	client, _, err := f.connect(ctx)
	if err != nil {
		if !noHost(err) {
			f.troubles = append(f.troubles, "no pull request is followed: "+err.Error())
		}
		return false, sights
	}
	var reading errgroup.Group
	reading.SetLimit(forge.AtOnce)
	for i, p := range open {
		if draft, _ := isDraft(view, p); untold(p, draft) {
			changed = true
			if open[i], sights[i].err = f.tell(ctx, client, view, p, ""); p.Number == 0 && open[i].Number != 0 {
				f.notices.Event(fmt.Sprintf("the pull request for %s is %s", p.Branch, open[i].URL))
			}
		}
		if open[i].Number != 0 && sights[i].err == nil {
			reading.Go(func() error {
				s, err := look(ctx, client, open[i], f.project.Repo.Has)
				s.err = err
				sights[i] = s
				return nil
			})
		}
	}
	_ = reading.Wait() // each error is with its request
	for i, p := range open {
		s := &sights[i]
		if last := p.Last().Commit; s.err == nil && s.unheard == nil && p.Number != 0 && p.AutoMerge != last && len(s.feedback.causes) == 0 {
			if err := f.autoMerge(ctx, client, p, s.request); err == nil {
				changed, s.err = true, f.record(ctx, p, life.HostTold{AutoMerge: last})
			} else if !errors.Is(err, errNotDue) {
				f.troubles = append(f.troubles, troubleWith(p, err))
			}
		}
		f.noteTrouble(p, cmp.Or(s.err, s.unheard))
	}
	return changed, sights
}

// noteTrouble says once what goes wrong for every request.
func (f *Follower) noteTrouble(p *proposal, err error) {
	if err == nil {
		return
	}
	text := troubleWith(p, err)
	if limit, ok := errors.AsType[*forge.LimitError](err); ok {
		text = "pull requests wait, because " + limit.Error()
	}
	if !slices.Contains(f.troubles, text) && len(f.troubles) < 3 {
		f.troubles = append(f.troubles, text)
	}
}

// act does what follows from what has been seen of a proposal, which is nothing if there is no host to ask.
func (f *Follower) act(ctx context.Context, tip land.Tip, view *queue.View, p *proposal, s seen, tried map[[2]gitstore.OID]bool) (changed bool, err error) {
	switch {
	case s.err != nil:
		return false, nil
	case s.request.State == forge.Merged:
		return true, f.afterMerge(ctx, p, s.request)
	case s.request.State == forge.Closed:
		return true, f.block(ctx, view, p, s)
	case p.Revision != nil || p.head == "":
		return false, nil
	}
	fb, pair := s.feedback, [2]gitstore.OID{p.head, tip.Remote}
	if !f.merged[pair] {
		if fb.merge, err = f.base.Conflicts(ctx, p.head, tip.Remote); err != nil && ctx.Err() == nil {
			f.notices.Once("conflicts in pull requests go unnoticed, which takes git 2.38: " + err.Error())
		}
	}
	tried[pair] = !fb.merge
	if fb.merge {
		text := fmt.Sprintf("The branch conflicts with %s. Make the change fit today's code.", f.base.Branch)
		fb.add("conflict-"+p.head.Short(), "a conflict with "+f.base.Branch, life.Finding{Severity: "high", Summary: text})
	}
	if len(fb.causes) == 0 {
		return false, nil
	}
	result, next, err := f.sendBack(ctx, view, p, fb)
	if err == nil && next.Parked() != nil {
		f.notices.Event(fmt.Sprintf("%s was %s", p.owner.ID, next.Parked().Why))
	} else if err == nil {
		f.notices.Event(fmt.Sprintf("%s was %s", p.owner.ID, result.Detail))
	}
	return true, err
}

// afterMerge deals with the beads that a merge has not closed by itself. Either somebody took the closing
// line off the branch, or the bead landed on it too late, and must be done again.
func (f *Follower) afterMerge(ctx context.Context, merged *proposal, request forge.Request) error {
	tip, _, err := f.base.Refresh(ctx, land.Refresh{Settings: f.settings.Current()}) // the merge may be newer than the last fetch
	if err != nil {
		return err
	}
	view, p, err := f.reread(merged.owner.ID, tip.Commit)
	if err != nil || p == nil || p.Number != request.Number {
		return err
	}
	rounds := view.Waiting(p.Request)
	if !p.Shared {
		rounds = p.Rounds[:1]
	}
	for _, round := range rounds {
		// Without the commits to compare, the host's word stands.
		if included, unknown := f.project.Repo.Contains(gitstore.OID(request.Head), round.Commit); p.Shared && unknown == nil && !included {
			f.notices.Event(fmt.Sprintf("%s landed on %s after that was merged, and is open again", round.Bead, p.Branch))
			err = f.send(ctx, round.Bead, life.Unlanded{Key: string(round.Attempt)})
		} else if err = f.project.Queue.Close(ctx, "merged as "+request.URL, round.Bead); errors.Is(err, refs.ErrUnshared) {
			err = nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}
