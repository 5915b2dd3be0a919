package worker

import (
	"time"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// learnFrom is how far back a worker looks for what attempts cost, and which checks are flaky.
const learnFrom = 7 * 24 * time.Hour

func noOtherBead(bead.ID) bool { return false }

// learn takes in the project's recent evidence. Records that cannot be read only make it poorer.
func (w *Worker) learn() {
	results, _ := w.Project.Ledger.RecentResults(time.Now().Add(-learnFrom), noOtherBead)
	w.Attempts.Budget.Learn(results)
	w.Checks.Learn(results)
}

// countToday tells the budget what every worker has spent since midnight.
func (w *Worker) countToday() error {
	now := time.Now()
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	limit, costs := float64(w.Settings.Current().Config.Budget.PerDay), life.Charges{}
	if limit > 0 {
		var err error
		if costs, err = w.Project.Ledger.SpentSince(midnight); err != nil {
			return err
		}
	}
	w.Attempts.Budget.SetDay(limit, midnight, costs)
	return nil
}
