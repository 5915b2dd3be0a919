package worker

import (
	"encoding/json"
	"os"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// LastStop is a run that ended before its queue was drained.
type LastStop struct {
	// Reason is the run's stop_reason.
	Reason string    `json:"reason"`
	Detail string    `json:"detail"`
	Hint   string    `json:"hint"`
	At     time.Time `json:"at"`
}

func lastStopFile(repo *gitstore.Repo) string {
	return repo.StatePath("last-stop", queue.Fingerprint(repo.GitDir))
}

// writeLastStop records a stop.
func writeLastStop(repo *gitstore.Repo, stop LastStop) error {
	data, err := json.Marshal(stop)
	if err != nil {
		return err
	}
	return gitstore.ReplaceFile(lastStopFile(repo), data)
}

// clearLastStop forgets the last stop.
func clearLastStop(repo *gitstore.Repo) error { return os.RemoveAll(lastStopFile(repo)) }

// ReadLastStop returns the last stop, or nil.
func ReadLastStop(repo *gitstore.Repo) (stop *LastStop) {
	data, _ := os.ReadFile(lastStopFile(repo))
	if json.Unmarshal(data, &stop) != nil {
		return nil
	}
	return stop
}
