package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
)

// The files in a worker's folder.
const (
	recordFile = "worker.json"
	logFile    = "log" // its stderr
	// summaryFile is its stdout, locked before it starts. None of its children inherits that, so the
	// lock lasts exactly as long as the worker does.
	summaryFile = "summary.json"
	stopFile    = "stop" // it has been asked to stop
)

const (
	// keptWorkers is how many workers that have ended are remembered.
	keptWorkers = 100
	// stopGrace is longer than an attempt may take to release its claim over a bad network.
	stopGrace = 150 * time.Second
	pollEvery = 50 * time.Millisecond
)

var errNoWorker = errors.New("no such worker")

// WorkerID is "w-" and a number that grows with each worker.
type WorkerID string

func workerID(number int) WorkerID { return WorkerID("w-" + strconv.Itoa(number)) }

// State is where a worker is in its life.
type State string

// The states of a worker.
const (
	Running  State = "running"
	Stopping State = "stopping"
	Finished State = "finished" // it ran out of work, or made its one attempt
	Stopped  State = "stopped"  // it was told to
	Failed   State = "failed"   // an error, a limit or the cost cap ended it
	Died     State = "died"     // it was killed or it crashed, and printed no summary or error
)

// Live reports whether the worker's process exists.
func (s State) Live() bool { return s == Running || s == Stopping }

// record is what the server writes of a worker. It never holds the environment.
type record struct {
	Version     int       `json:"version"`
	ID          WorkerID  `json:"worker_id"`
	Project     string    `json:"project"`
	ProjectRoot string    `json:"project_root"`
	Flags       []string  `json:"flags"`
	PID         int       `json:"pid"`
	StartedAt   time.Time `json:"started_at"`
	// ExitCode stays nil if a signal ended the worker, or if it outlived its server.
	ExitCode *int `json:"exit_code"`
}

// Worker is one run of 'work' in the background.
type Worker struct {
	record
	State State `json:"state"`
	// Detail says why it failed or died.
	Detail  string     `json:"detail"`
	EndedAt *time.Time `json:"ended_at"`
	// Summary is what it printed at its end, if it got that far.
	Summary *worker.Summary `json:"summary"`
}

func (h Home) workerPath(id WorkerID, file string) string {
	return filepath.Join(h.state, "workers", string(id), file)
}

// numbers lists the workers' numbers, lowest first.
func (h Home) numbers() (numbers []int, err error) {
	if h.state == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(h.workerPath("", ""))
	if absent(err) {
		return nil, nil
	}
	for _, entry := range entries {
		if n, _ := strconv.Atoi(strings.TrimPrefix(entry.Name(), "w-")); workerID(n) == WorkerID(entry.Name()) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// Workers lists the workers, newest first. One that cannot be read is reported in the error and hides no other.
func (h Home) Workers() ([]Worker, error) { return h.workers(func(WorkerID) bool { return true }) }

// WorkersOf lists a project's newest worker, and then its other live ones.
func (h Home) WorkersOf(root string) ([]Worker, error) {
	found := false
	return h.workers(func(id WorkerID) bool {
		var r record
		if found && !h.alive(id) || load(h.workerPath(id, recordFile), &r) != nil || r.ProjectRoot != root {
			return false
		}
		found = true
		return true
	})
}

func (h Home) workers(want func(WorkerID) bool) ([]Worker, error) {
	numbers, err := h.numbers()
	workers := []Worker{}
	for _, n := range slices.Backward(numbers) {
		if !want(workerID(n)) {
			continue
		}
		if w, readErr := h.worker(workerID(n)); readErr == nil {
			workers = append(workers, w)
		} else if !errors.Is(readErr, errNoWorker) { // not yet started, or just forgotten
			err = errors.Join(err, readErr)
		}
	}
	return workers, err
}

// Worker returns the one that a user means by its ID or its number. The empty text means the newest.
func (h Home) Worker(typed string) (Worker, error) {
	typed = strings.TrimSpace(typed)
	if typed == "" {
		workers, err := h.Workers()
		if len(workers) > 0 {
			return workers[0], nil
		} else if err != nil {
			return Worker{}, err
		}
		return Worker{}, hint.With(fmt.Errorf("%w: none has been started", errNoWorker), "run 'git ddx work' while a server is running")
	}
	n, err := strconv.Atoi(strings.TrimPrefix(typed, "w-"))
	if err != nil || h.state == "" {
		return Worker{}, noWorker(typed)
	}
	return h.worker(workerID(n))
}

func noWorker(typed string) error {
	return hint.With(fmt.Errorf("%w '%s'", errNoWorker, typed), "run 'git ddx server workers list'")
}

func (h Home) alive(id WorkerID) bool {
	lock := flock.New(h.workerPath(id, summaryFile), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock() // shared, so that one reader's lock is not taken for the worker's by another
	_ = lock.Close()
	return err == nil && !free
}

func (h Home) worker(id WorkerID) (w Worker, err error) {
	alive := h.alive(id) // first, so that what is read of a dead worker is final
	if err := load(h.workerPath(id, recordFile), &w.record); absent(err) {
		return w, noWorker(string(id))
	} else if err != nil {
		return w, err
	}
	w.ID = id
	_, notAsked := os.Stat(h.workerPath(id, stopFile))
	if alive {
		w.State = Running
		if notAsked == nil {
			w.State = Stopping
		}
		return w, nil
	}
	ended := w.StartedAt
	for _, file := range []string{recordFile, logFile, summaryFile} {
		if info, err := os.Stat(h.workerPath(id, file)); err == nil && info.ModTime().After(ended) {
			ended = info.ModTime().UTC()
		}
	}
	w.EndedAt = &ended
	if data, _ := os.ReadFile(h.workerPath(id, summaryFile)); json.Unmarshal(data, &w.Summary) != nil {
		w.Summary = nil
	}
	switch {
	case w.Summary == nil && notAsked == nil:
		w.State = Stopped
	case w.Summary == nil:
		w.State, w.Detail = Failed, h.lastError(id)
		if w.Detail == "" {
			w.State, w.Detail = Died, "killed or crashed; the next run saves its work"
		}
	case w.Summary.StopReason == worker.StopReason(refs.FaultInterrupted):
		w.State = Stopped
	case w.Summary.StopDetail != "":
		w.State, w.Detail = Failed, w.Summary.StopDetail
	default:
		w.State = Finished
	}
	return w, nil
}

// lastError returns the error with which a worker refused to begin, or "".
func (h Home) lastError(id WorkerID) string {
	log, _ := os.ReadFile(h.workerPath(id, logFile))
	for line := range strings.Lines(string(log)) {
		if message, ok := strings.CutPrefix(line, "error: "); ok {
			return strings.TrimSpace(message)
		}
	}
	return ""
}

// ReadLog gives emit a worker's log, some whole lines at a time. With follow, it goes on until the worker ends.
func (h Home) ReadLog(ctx context.Context, id WorkerID, follow bool, emit func(lines string)) error {
	log, err := os.Open(h.workerPath(id, logFile))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	for pending := ""; ; {
		more := follow && h.alive(id) // first, so that what it writes before it ends is not missed
		data, err := io.ReadAll(log)
		pending += string(data)
		if err != nil || !more {
			emit(pending)
			return err
		}
		if whole := strings.LastIndexByte(pending, '\n') + 1; whole > 0 {
			emit(pending[:whole])
			pending = pending[whole:]
		}
		if err := retry.Sleep(ctx, 2*pollEvery); err != nil {
			return err
		}
	}
}

// StopWorker has a worker stop its agents, keep their work and release its claims, and waits for
// that. One that takes longer than stopGrace is killed, and the next run saves its work.
func (h Home) StopWorker(ctx context.Context, w Worker) (Worker, error) {
	if !w.State.Live() {
		return w, nil
	}
	// A second signal would kill it, so only whoever makes this file sends one. If a full disk
	// prevents that, it must still stop.
	marker, err := os.OpenFile(h.workerPath(w.ID, stopFile), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		_ = marker.Close()
	}
	if !errors.Is(err, fs.ErrExist) {
		if err := h.signal(w, syscall.SIGINT); err != nil { // SIGTERM would have it push its work
			return w, err
		}
	}
	for deadline := time.Now().Add(stopGrace); h.alive(w.ID); {
		if time.Now().After(deadline) {
			if err := h.signal(w, syscall.SIGKILL); err != nil {
				return w, err
			}
		}
		if err := retry.Sleep(ctx, pollEvery); err != nil {
			return w, err
		}
	}
	return h.worker(w.ID)
}

// signal trusts the process ID only while the lock shows that it is still the worker's.
func (h Home) signal(w Worker, signal syscall.Signal) error {
	if w.PID <= 1 {
		return fmt.Errorf("the record of %s names no process", w.ID)
	}
	if !h.alive(w.ID) {
		return nil
	}
	if err := syscall.Kill(w.PID, signal); err != nil && !errors.Is(err, syscall.ESRCH) {
		return fmt.Errorf("cannot stop %s: %w", w.ID, err)
	}
	return nil
}
