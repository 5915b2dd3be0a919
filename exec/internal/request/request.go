// Package request takes a branch that was made to be merged through its pull request. It opens the
// request, tells it of each new commit, and turns what comes back into the bead's next attempt.
package request

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/evidence"
	"github.com/git-ddx/git-ddx/exec/internal/forge"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Follower is one process's dealings with the host. Whatever goes wrong there is a notice, and is tried
// again later: all that a request is to be told is in its bead's claim. It is safe for concurrent use.
type Follower struct {
	project  run.Project
	settings *run.Source
	store    *evidence.Store
	notices  *run.Notices
	base     *land.Base

	mu     sync.Mutex
	client *forge.Client
	// refused is why there is no client for a location, and when that was found.
	refused   error
	refusedAt time.Time

	// The rest belongs to [Follower.Follow], which one goroutine calls.
	swept    time.Time
	asked    time.Time
	troubles []string
	// merged holds the pairs of a branch's tip and the base's that have been tried for a conflict.
	merged map[[2]gitstore.OID]bool
}

// NewFollower returns a Follower that has sent nothing yet.
func NewFollower(store *evidence.Store, base *land.Base, settings *run.Source) *Follower {
	return &Follower{project: store.Project, settings: settings, store: store, notices: store.Notices, base: base}
}

// errNotPushed reports a project whose branches reach no host.
var errNotPushed = errors.New("the branch has no upstream")

// errOffline reports a run that was told to leave the host alone.
var errOffline = errors.New("this run is offline")

// connect returns the client for the base's repository. The location is set even without a token.
func (f *Follower) connect(ctx context.Context) (*forge.Client, forge.Location, error) {
	upstream := f.base.Upstream()
	if upstream == nil {
		return nil, forge.Location{}, errNotPushed
	}
	location, err := forge.Locate(f.project.Repo, upstream.Remote)
	if !f.project.Ledger.Online() {
		err = errOffline
	}
	if err != nil {
		return nil, location, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.client != nil && f.client.Location == location {
		return f.client, location, nil
	}
	if time.Since(f.refusedAt) > time.Minute { // looking for a token starts a program
		if f.client, f.refused = forge.Connect(ctx, location); f.refused == nil {
			return f.client, location, nil
		}
		f.client, f.refusedAt = nil, time.Now()
	}
	return nil, location, f.refused
}

// noHost reports whether an error of connect's only means that the user has set no host up.
func noHost(err error) bool {
	return errors.Is(err, errNotPushed) || errors.Is(err, errOffline) || errors.Is(err, forge.ErrUnknown) || errors.Is(err, forge.ErrNoToken)
}

// branches names the two ends of a request.
func (f *Follower) branches(head string) (forge.Branches, error) {
	upstream := f.base.Upstream()
	if upstream == nil {
		return forge.Branches{}, errNotPushed
	}
	from := forge.Branches{Head: head, Base: strings.TrimPrefix(upstream.Ref, "refs/heads/")}
	if remote := f.project.Ledger.Remote(); remote != upstream.Remote {
		fork, err := forge.Locate(f.project.Repo, remote)
		if err != nil {
			return from, err
		}
		from.Fork = fork.Path
	}
	return from, nil
}

// proposal is a branch that waits to be merged, and the bead that owns it.
type proposal struct {
	*life.Request
	owner *queue.Item
	// head is the tip of the branch as last fetched, or "" if it has been deleted.
	head gitstore.OID
}

// find returns the proposal that a bead owns, or nil.
func (f *Follower) find(view *queue.View, owner *queue.Item) (*proposal, error) {
	p := view.Request(owner)
	if p == nil {
		return nil, nil
	}
	head, err := f.base.Head(p.Branch)
	return &proposal{p, owner, head}, err
}

// record notes what the host has been told, in the claim and in hand.
func (f *Follower) record(ctx context.Context, p *proposal, told life.HostTold) error {
	told.Branch = p.Branch
	p.Request = told.Onto(*p.Request)
	return f.send(ctx, p.owner.ID, told)
}

// send is no error if the remote is away: the record follows later.
func (f *Follower) send(ctx context.Context, id bead.ID, event life.Event) error {
	if err := f.project.Ledger.Send(ctx, id, event); !errors.Is(err, refs.ErrUnshared) {
		return err
	}
	return nil
}

// outgoing makes text fit to send to the host.
func (f *Follower) outgoing(text string) string {
	return forge.Inert(f.settings.Current().Masker.Mask(text))
}
