// Package laststop remembers why a checkout's last run stopped early, for 'status' to say.
package laststop

import (
	"encoding/json"
	"os"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Stop is a run that ended before its queue was drained.
type Stop struct {
	// Reason is the run's stop_reason.
	Reason string    `json:"reason"`
	Detail string    `json:"detail"`
	Hint   string    `json:"hint"`
	At     time.Time `json:"at"`
}

func file(repo *gitstore.Repo) string {
	return repo.StatePath("last-stop", queue.Fingerprint(repo.GitDir))
}

// Write records a stop.
func Write(repo *gitstore.Repo, stop Stop) error {
	data, err := json.Marshal(stop)
	if err != nil {
		return err
	}
	return gitstore.ReplaceFile(file(repo), data)
}

// Clear forgets the last stop.
func Clear(repo *gitstore.Repo) error { return os.RemoveAll(file(repo)) }

// Read returns the last stop, or nil.
func Read(repo *gitstore.Repo) (stop *Stop) {
	data, _ := os.ReadFile(file(repo))
	if json.Unmarshal(data, &stop) != nil {
		return nil
	}
	return stop
}
