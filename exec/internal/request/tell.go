package request

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/forge"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

const (
	// tellTimeout leaves an attempt time to record its result.
	tellTimeout = time.Minute
	// authorsTurn is how long a round is left for its own worker to reply to, so that nobody else does too.
	authorsTurn = 2 * time.Minute
)

// Link is where a landing's request is or, if there is none, the page on which to open it. Both may be empty.
type Link struct{ URL, NewPage string }

// Announce opens the request for a landing that has just been proposed, or brings it up to date.
func (f *Follower) Announce(ctx context.Context, landing land.Landing) Link {
	if landing.Upstream == nil {
		return Link{}
	}
	ctx, cancel := context.WithTimeout(ctx, tellTimeout)
	defer cancel()
	view, p, err := f.reread(landing.Owner, landing.Beads)
	if err != nil || p == nil {
		return Link{}
	}
	p.head = landing.Commit // a clone of one branch keeps no copy of what it pushes
	client, location, err := f.connect(ctx)
	switch {
	case err == nil:
		p, err = f.tell(ctx, client, view, p, landing.Commit)
	case errors.Is(err, forge.ErrUnknown) && p.URL == "":
		err = f.openWithGH(ctx, view, p)
	case errors.Is(err, forge.ErrUnknown):
		err = nil
	}
	if errors.Is(err, forge.ErrNoToken) {
		f.notices.Once(fmt.Sprintf("no pull request is opened or followed: %v; %s", err, hint.Of(err)))
	} else if err != nil {
		f.notices.Event(troubleWith(p, err) + "; the next 'work' or 'sync' tries again")
	}
	if from, err := f.branches(p.Branch); p.URL == "" && location.Kind != "" && err == nil {
		return Link{NewPage: location.NewRequestURL(from)}
	}
	return Link{URL: p.URL}
}

func troubleWith(p *proposal, err error) string {
	text := forge.Explain(err, "the pull request for "+p.Branch).Error()
	if advice := hint.Of(err); advice != "" {
		text += "; " + advice
	}
	return text
}

// reread returns the queue at a commit with the claims as they are now, and a bead's proposal in it.
func (f *Follower) reread(owner bead.ID, commit gitstore.OID) (*queue.View, *proposal, error) {
	view, err := f.project.Queue.ViewAt(commit)
	if err != nil {
		return nil, nil, err
	}
	item, err := view.Item(owner)
	if err != nil {
		return nil, nil, err
	}
	p, err := f.find(view, item)
	return view, p, err
}

// isDraft reports whether more beads are to land on a proposal's branch.
func isDraft(view *queue.View, p *proposal) (bool, error) {
	if !p.Shared {
		return false, nil
	}
	left, err := view.Remaining(p.owner.ID)
	return len(left) > 0, err
}

// untold reports whether a request has yet to be opened, or to hear of something.
func untold(p *proposal, draft bool) bool {
	if p.Number == 0 {
		return p.head != "" && p.Revision == nil
	}
	return p.Told < len(p.Rounds) || p.Draft && !draft
}

// tell makes the host agree with a proposal, and returns the proposal as that leaves it. It can be cut
// short and run again at any point. ours is a commit that this process has just pushed, or "".
func (f *Follower) tell(ctx context.Context, client *forge.Client, view *queue.View, p *proposal, ours gitstore.OID) (*proposal, error) {
	unlock, err := f.project.Repo.Lock(ctx, "requests")
	if err != nil {
		return p, err
	}
	defer unlock()
	claim, err := f.project.Ledger.Claim(p.owner.ID) // another attempt may have told it meanwhile
	if now := claim.Request; err == nil && now != nil && now.Branch == p.Branch {
		p = &proposal{now, p.owner, p.head}
	}
	draft, draftErr := isDraft(view, p)
	if err := errors.Join(err, draftErr); err != nil || !untold(p, draft) || !f.ourTurn(p, ours) {
		return p, err
	}
	request, err := f.publish(ctx, client, view, p, draft)
	if err != nil {
		return p, err
	}
	told := life.HostTold{Number: request.Number, URL: request.URL, Draft: request.Draft}
	replyErr := f.reply(ctx, client, p, request.Number)
	if replyErr == nil {
		told.Rounds = len(p.Rounds)
	}
	if ours == p.Last().Commit && f.autoMergeSoon(ctx, client, p, request) {
		told.AutoMerge = ours
	}
	return p, errors.Join(replyErr, f.record(ctx, p, told))
}

// ourTurn is false while a worker in another clone may be about to reply to its own revision.
func (f *Follower) ourTurn(p *proposal, ours gitstore.OID) bool {
	last := p.Last()
	if !last.Revises || last.Commit == ours || time.Since(last.At) > authorsTurn {
		return true
	}
	recorded, _ := f.project.Ledger.Recorded(last.Bead, last.Attempt)
	return recorded
}

// publish returns a proposal's request, which it opens if need be. Only an epic's is rewritten as it
// grows, so that what people add to any other stays.
func (f *Follower) publish(ctx context.Context, client *forge.Client, view *queue.View, p *proposal, draft bool) (request forge.Request, err error) {
	text, err := f.describe(view, p, client.Location)
	if err != nil {
		return request, err
	}
	from, err := f.branches(p.Branch)
	if err != nil {
		return request, err
	}
	text.Draft = draft
	if p.Number == 0 {
		request, err = client.Ensure(ctx, from, text)
	} else {
		request, err = client.Request(ctx, p.Number)
	}
	grown := slices.ContainsFunc(p.Rounds[min(max(p.Told, 1), len(p.Rounds)):], func(r life.Round) bool { return !r.Revises })
	if err != nil || !p.Shared || request.State != forge.Open || !grown && (draft || !request.Draft) {
		return request, err
	}
	text.Draft = draft && request.Draft // a person may have marked it ready
	err = client.Update(ctx, request, text)
	request.Draft = text.Draft
	return request, err
}

// reply says what each revision changed, once.
func (f *Follower) reply(ctx context.Context, client *forge.Client, p *proposal, number int) error {
	rounds := slices.DeleteFunc(slices.Clone(p.Rounds[min(p.Told, len(p.Rounds)):]), func(r life.Round) bool { return !r.Revises })
	if len(rounds) == 0 {
		return nil
	}
	comments, err := client.Comments(ctx, number)
	for _, round := range rounds {
		if key := string(round.Attempt); err == nil && !forge.Sent(comments, key) {
			err = client.Reply(ctx, number, forge.Signed(f.describeRevision(round), key))
		}
	}
	return err
}

// errNotDue reports a request that the host is not to be asked to merge.
var errNotDue = errors.New("not to be merged now")

// autoMerge asks the host to merge what we last pushed, and nothing that others have added to it.
func (f *Follower) autoMerge(ctx context.Context, client *forge.Client, p *proposal, request forge.Request) error {
	last := p.Last().Commit
	if !f.settings.Current().Config.AutoMerge || request.State != forge.Open || request.Draft || p.Revision != nil || request.Head != string(last) {
		return errNotDue
	}
	return forge.Explain(client.AutoMerge(ctx, request, p.Shared), "the host will not merge it by itself")
}

// autoMergeSoon gives the host a few seconds to take in a push. After that, each sweep asks again.
func (f *Follower) autoMergeSoon(ctx context.Context, client *forge.Client, p *proposal, request forge.Request) bool {
	request.Head = string(p.Last().Commit)
	notReady := func(err error) bool {
		refusal, ok := errors.AsType[*forge.StatusError](err)
		return ok && refusal.Status > http.StatusNotFound || errors.Is(err, forge.ErrNoPipeline)
	}
	err := retry.Policy{First: time.Second, Max: 4 * time.Second, Tries: 4}.Do(ctx, notReady, func() error { return f.autoMerge(ctx, client, p, request) })
	if err != nil && !errors.Is(err, errNotDue) {
		f.notices.Condition(troubleWith(p, err))
	}
	return err == nil
}
