package land

import (
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// allOurs reports whether each commit is a change under .ddx/ alone, or a landing as git-ddx made
// it. A merge is the user's, and so is a landing that they have amended or rebased.
func (b *Base) allOurs(commits []gitstore.Commit) (bool, error) {
	for _, c := range commits {
		ours, err := b.isLanding(c)
		if err == nil && !ours {
			ours, err = b.ledger.Bookkeeping(c)
		}
		if err != nil || !ours {
			return false, err
		}
	}
	return true, nil
}

func (b *Base) isLanding(c gitstore.Commit) (bool, error) {
	attempt, ids := queue.AttemptOf(c.Message), queue.Closes(c.Message)
	if attempt == "" || len(ids) != 1 || len(c.Parents) != 1 || ids[0].Validate() != nil {
		return false, nil
	}
	claim, err := b.ledger.Claim(ids[0])
	// A worker that still holds the claim has yet to record what it landed.
	if err != nil || claim.Landing() != nil && claim.Landing().Commit == c.ID || claim.Holder() != nil && claim.Holder().Token == attempt {
		return err == nil, err
	}
	results, err := b.ledger.Results(ids[0])
	return slices.ContainsFunc(results, func(r refs.Result) bool { return r.AttemptID == attempt && r.ResultRev == c.ID }), err
}
