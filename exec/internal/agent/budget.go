package agent

import (
	"fmt"
	"sync"

	"github.com/git-ddx/git-ddx/exec/internal/failure"
	"github.com/git-ddx/git-ddx/refs"
)

// Budget counts metered spending across all of a worker's jobs.
type Budget struct {
	Limit float64 // 0 is none

	mu    sync.Mutex
	spent float64
}

func (b *Budget) add(usd float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.spent += usd
}

// Remaining returns what a run may spend, 0 meaning any amount, or an error if none may start.
func (b *Budget) Remaining() (float64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.Limit == 0 {
		return 0, nil
	}
	// Ten runs at $0.10 reach a cap of $1, though their sum in floating point falls just short.
	if left := b.Limit - b.spent; left > 1e-9 {
		return left, nil
	}
	return 0, failure.External(refs.FaultCostCap, fmt.Errorf("the cost cap of $%g is reached: $%.2f spent", b.Limit, b.spent))
}
