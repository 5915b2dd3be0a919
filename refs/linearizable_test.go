package refs_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// clones returns the ledgers of several clones of one bare remote.
func clones(t *testing.T, count int, remoteConfig ...string) (ledgers []*refs.Ledger) {
	dir := filepath.Dir(gittest.NewRepo(t))
	gittest.Git(t, dir, "clone", "--quiet", "--bare", "repo", "remote.git")
	for _, setting := range remoteConfig {
		name, value, _ := strings.Cut(setting, "=")
		gittest.Git(t, dir, "-C", "remote.git", "config", name, value)
	}
	for n := range count {
		gittest.Git(t, dir, "clone", "--quiet", "remote.git", fmt.Sprint(n))
		repo, err := gitstore.Open(t.Context(), filepath.Join(dir, fmt.Sprint(n)))
		require.NoError(t, err)
		t.Cleanup(func() { _ = repo.Close() })
		ledger, err := refs.Open(t.Context(), repo, false)
		require.NoError(t, err)
		ledgers = append(ledgers, ledger)
	}
	return ledgers
}

type action string

const (
	claim   action = "claim"
	renew   action = "renew"
	release action = "release"
)

type request struct {
	bead   bead.ID
	action action
	token  life.AttemptID
	// brief leases have run out by the time anybody else looks, and so can be taken over.
	brief bool
}

type reply struct {
	ok bool
	// releases is the count of earlier releases that a successful claim found in the record.
	releases int
}

type lock struct {
	holder   life.AttemptID
	brief    bool
	releases int
}

// fencedLock is what one claim ref must behave as, whoever asks and whenever.
var fencedLock = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byBead := map[bead.ID][]porcupine.Operation{}
		for _, op := range history {
			byBead[op.Input.(request).bead] = append(byBead[op.Input.(request).bead], op)
		}
		return slices.Collect(maps.Values(byBead))
	},
	Init: func() any { return lock{} },
	Step: func(state, input, output any) (bool, any) {
		s, in, out := state.(lock), input.(request), output.(reply)
		allowed := s.holder == in.token
		if in.action == claim {
			allowed = s.holder == "" || s.brief
		}
		switch {
		case !out.ok || in.action == renew:
			return out.ok == allowed, s
		case in.action == claim:
			return allowed && out.releases == s.releases, lock{in.token, in.brief, s.releases}
		}
		return allowed, lock{releases: s.releases + 1}
	},
}

func TestClaimsAreLinearizable(t *testing.T) {
	for _, atomic := range []string{"true", "false"} {
		t.Run("atomic pushes "+atomic, func(t *testing.T) { checkLinearizable(t, clones(t, 3, "receive.advertiseAtomic="+atomic)) })
	}
}

// checkLinearizable gives each clone a client for each of three beads, so that their writes are pushed in groups.
func checkLinearizable(t *testing.T, each []*refs.Ledger) {
	ledgers := slices.Concat(each, each, each)
	histories := make([][]porcupine.Operation, len(ledgers))
	var clock atomic.Int64
	var group errgroup.Group
	for n, ledger := range ledgers {
		group.Go(func() error {
			c := client{ledger: ledger, bead: bead.ID(fmt.Sprint(n / len(each))), random: rand.New(rand.NewPCG(1, uint64(n)))}
			for range 14 {
				call := clock.Add(1)
				in, out, err := c.act(t)
				if err != nil {
					return err
				}
				histories[n] = append(histories[n], porcupine.Operation{ClientId: n, Input: in, Output: out, Call: call, Return: clock.Add(1)})
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	history := slices.Concat(histories...)
	require.True(t, porcupine.CheckOperations(fencedLock, history))

	// The history had contention in it, and the check would have noticed a claim that wrongly succeeded.
	refused := slices.IndexFunc(history, func(op porcupine.Operation) bool {
		return op.Input.(request).action == claim && !op.Output.(reply).ok
	})
	require.GreaterOrEqual(t, refused, 0)
	history[refused].Output = reply{ok: true, releases: -1}
	assert.False(t, porcupine.CheckOperations(fencedLock, history))
}

type client struct {
	bead   bead.ID
	ledger *refs.Ledger
	random *rand.Rand
	lease  *refs.Lease
	token  life.AttemptID
}

func (c *client) act(t *testing.T) (in request, out reply, err error) {
	switch {
	case c.lease == nil:
		in = request{c.bead, claim, refs.NewAttemptID(), c.random.IntN(2) == 0}
		claimed := life.Claimed{Holder: life.Holder{Token: in.token}, Term: time.Hour}
		if in.brief {
			claimed.Term = -time.Hour
		}
		var found refs.Claim
		if err = c.ledger.Fetch(t.Context()); err == nil {
			err = retry.Races().Do(t.Context(), retry.On(life.ErrChanged), func() (err error) {
				if found, err = c.ledger.Claim(c.bead); err == nil {
					grant := c.ledger.Acquire(t.Context(), refs.Bid{Bead: c.bead, Seen: found.Rev, Claimed: claimed})[0]
					c.lease, found, err = grant.Lease, grant.Claim, grant.Err
				}
				return err
			})
		}
		c.token, out.releases = in.token, found.Retry.Attempts
	case c.random.IntN(2) == 0:
		in = request{bead: c.bead, action: renew, token: c.token}
		err = c.lease.Renew(t.Context())
	default:
		in = request{bead: c.bead, action: release, token: c.token}
		err = c.ledger.Write(t.Context(), c.lease.Change(life.Finished{Token: c.token, Ending: life.Ending{Cause: life.Wrong}}))
		c.lease = nil
	}
	out.ok = err == nil
	if errors.Is(err, life.ErrLost) || errors.As(err, new(*life.HeldError)) {
		c.lease, err = nil, nil
	}
	return in, out, err
}
