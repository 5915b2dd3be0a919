package exec

import (
	"fmt"
	"sync"
)

// purse counts metered spending across all of a worker's jobs.
type purse struct {
	limit float64 // 0 is none

	mu    sync.Mutex
	spent float64
}

func (p *purse) add(usd float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spent += usd
}

// remaining returns what a run may spend, 0 meaning any amount, or an error if none may start.
func (p *purse) remaining() (float64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.limit == 0 {
		return 0, nil
	}
	// Ten runs at $0.10 reach a cap of $1, though their sum in floating point falls just short.
	if left := p.limit - p.spent; left > 1e-9 {
		return left, nil
	}
	return 0, fmt.Errorf("the cost cap of $%g is reached: $%.2f spent", p.limit, p.spent)
}
