package worker

import (
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/gitstore/bead"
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
	return attempt.CountToday(w.Attempts.Budget, w.Project.Ledger, w.Settings.Current().Config.Budget.PerDay)
}
