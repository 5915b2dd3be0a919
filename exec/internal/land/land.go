package land

import (
	"context"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Request asks for a change to be landed.
type Request struct {
	Change Change
	// Candidate has passed the checks, and Tip is what it was built on.
	Candidate Candidate
	Tip       Tip
	Worker    life.WorkerID
	// Round is what a pull request is told of it.
	Round life.Round
	// RenewAhead says that the workspace's next user will probably start from this landing.
	RenewAhead bool
	// Waiting is told, perhaps often, that the change waits for other results, and why. It is given no
	// reason while the change is being checked.
	Waiting func(why string)
}

// Landing is a change that has landed.
type Landing struct {
	life.Landing
	Onto gitstore.OID
	// Upstream is where it was pushed, together with the release of its claim. It is nil if it was not.
	Upstream *gitstore.Upstream
	// Owner is the bead whose claim records a proposed landing, and Beads a commit that has that bead.
	Owner bead.ID
	Beads gitstore.OID
	// PassedOn is set if 'recheck: overlap' spared it a check of this tree; see [refs.Checks].
	PassedOn gitstore.OID
}

// Land takes a change through the merge queue. A branch for a pull request moves no base, and so needs no place in it.
func (b *Base) Land(ctx context.Context, r Request) (Landing, error) {
	if r.Change.Checks.Settings.Config.Land == config.LandBranch {
		return b.propose(ctx, r)
	}
	e := &entry{Request: r, ctx: ctx, since: time.Now(), done: make(chan verdict, 1), wantedAt: r.Tip.Commit}
	checked, err := e.adopt(b.repo, r.Candidate)
	if err != nil {
		return Landing{}, err
	}
	e.passed = []trial{checked}
	defer context.AfterFunc(ctx, b.lander.wakeUp)()
	b.lander.add(e)
	v := <-e.done
	return v.landing, v.err
}

// WaitForUser is how long to wait, about half a minute, for a git command of the user's that holds their checkout.
func WaitForUser() retry.Policy {
	return retry.Policy{First: 50 * time.Millisecond, Max: time.Second, Tries: 45}
}
