package refs

import (
	"cmp"
	"context"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// HandOver pushes the evidence and the kept results of beads, as far as [Ledger.Exchange] would.
func (l *Ledger) HandOver(ctx context.Context, ids []bead.ID, screen Screen) error {
	var dirs []string
	seen := map[bead.ID]bool{}
	for _, id := range ids {
		if !seen[id] {
			dirs, seen[id] = append(dirs, attemptsDir+id.Encode()+"/", iterationsDir+id.Encode()+"/"), true
		}
	}
	_, err := l.exchange(ctx, dirs, false, screen)
	return err
}

// FetchKept fetches the results that free beads have kept in other clones, if those have pushed them.
// It asks once for each state of a claim.
func (l *Ledger) FetchKept(ctx context.Context) error {
	if !l.Online() {
		return nil
	}
	pairs, err := l.pairs(claimsDir)
	if err != nil {
		return err
	}
	var stems []string
	known, sought := *cmp.Or(l.sought.Load(), new(map[pair]bool)), map[pair]bool{}
	for name, p := range pairs {
		if sought[p] = known[p]; known[p] {
			continue
		}
		c, _, err := l.resolve(name, p)
		sought[p] = !c.Live()
		if id := strings.TrimPrefix(name, claimsDir); err == nil && !c.Live() && c.Kept != nil && !l.Has(c.Kept.Commit) {
			stems = append(stems, iterationsDir+id+"/", attemptsDir+id+"/")
		}
	}
	if len(stems) > 0 {
		if err := l.fetch(ctx, stems, nil); err != nil {
			return err
		}
	}
	l.sought.Store(&sought)
	return nil
}
