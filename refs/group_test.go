package refs_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

func TestABatchOfClaimsThatHalfFails(t *testing.T) {
	bids := func(ids ...bead.ID) (list []refs.Bid) {
		for _, id := range ids {
			list = append(list, refs.Bid{Bead: id, Claimed: life.Claimed{Holder: life.Holder{Token: refs.NewAttemptID()}, Term: time.Hour}})
		}
		return list
	}
	for _, atomic := range []string{"true", "false"} {
		// The remote refuses one of the beads, and a rival has another.
		ledgers := clones(t, 2, "receive.advertiseAtomic="+atomic, "receive.hideRefs=refs/ddx/claims/refused")
		require.NoError(t, ledgers[0].Acquire(t.Context(), bids("taken")...)[0].Err)

		grants := ledgers[1].Acquire(t.Context(), bids("first", "taken", "refused", "last")...)
		assert.ErrorAs(t, grants[1].Err, new(*life.HeldError), atomic)
		assert.ErrorIs(t, grants[2].Err, refs.ErrRefused, atomic)
		require.NoError(t, errors.Join(grants[0].Err, grants[3].Err, ledgers[0].Fetch(t.Context())), atomic)
		for id, lease := range map[bead.ID]*refs.Lease{"first": grants[0].Lease, "last": grants[3].Lease} {
			claim, err := ledgers[0].Claim(id)
			require.NoError(t, err)
			assert.NoError(t, claim.MayGoOn(lease.Token), atomic)
		}
	}
}
