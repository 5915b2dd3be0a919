package land

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Watch follows what people do to a bead while an attempt works on it. It is safe for concurrent use.
type Watch struct {
	base     *Base
	settings *run.Settings
	claimed  *bead.Bead
	from     gitstore.OID

	mu sync.Mutex
	// edited is the bead in the user's checkout, as far as that has been committed.
	edited *bead.Bead
	tips   [2]gitstore.OID
	asked  time.Time
}

// Watch starts to follow a bead as a commit has it.
func (b *Base) Watch(s *run.Settings, claimed *bead.Bead, from gitstore.OID) *Watch {
	return &Watch{base: b, settings: s, claimed: claimed, from: from, edited: claimed, tips: [2]gitstore.OID{from, from}, asked: time.Now()}
}

// Look returns a failure if the bead no longer wants the attempt. It asks the remote if nobody has for
// maxAge. Whatever keeps it from finding out is left for the landing to meet.
func (w *Watch) Look(ctx context.Context, maxAge time.Duration) *run.Failure {
	w.mu.Lock()
	defer w.mu.Unlock()
	b := w.base
	edited, err := bead.InWorkingTree(b.repo).Load(w.claimed.ID)
	if err == nil && (!edited.UpdatedAt.Equal(w.edited.UpdatedAt) || queue.FingerprintOf(edited) != queue.FingerprintOf(w.edited)) && b.commitEdits(ctx, w.claimed) == nil {
		w.edited = edited
	}
	if b.ledger.Online() && time.Since(w.asked) > maxAge && time.Since(b.lastFetch().began) > maxAge {
		w.asked = time.Now()
		_, _, _ = b.Refresh(context.WithoutCancel(ctx), Refresh{Settings: w.settings})
	}
	pending := b.hasPending(w.claimed.ID)
	for i, tip := range w.currentTips() {
		if tip == "" || tip == w.tips[i] && !pending {
			continue
		}
		if later, _ := b.repo.Contains(tip, w.from); later || b.ByRequest() {
			if f := run.FailureIn(b.StillWanted(w.claimed, tip)); f != nil {
				return f
			}
		}
		w.tips[i] = tip
	}
	return nil
}

func (w *Watch) currentTips() (tips [2]gitstore.OID) {
	tips[0], _ = w.base.Local()
	if upstream := w.base.Upstream(); upstream != nil {
		tips[1], _ = w.base.repo.Ref(upstream.Tracking)
	}
	if !w.base.ByRequest() {
		return tips
	}
	// Only the later of the two, with the pending beads, is sure to have the bead.
	if behind, _ := w.base.repo.Contains(tips[1], tips[0]); behind {
		tips[0] = tips[1]
	}
	tips[0], _ = w.base.withPending(tips[0])
	tips[1] = ""
	return tips
}

// Versions returns the bead as each place had it at the last look, for its comments.
func (w *Watch) Versions() []*bead.Bead {
	w.mu.Lock()
	defer w.mu.Unlock()
	versions := []*bead.Bead{w.edited}
	for _, tip := range slices.Compact(slices.Clone(w.tips[:])) {
		if view, err := w.base.queue.ViewAt(cmp.Or(tip, w.from)); err == nil {
			if b, err := view.Load(w.claimed.ID); err == nil {
				versions = append(versions, b)
			}
		}
	}
	return versions
}
