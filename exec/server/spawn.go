package server

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// submission asks for a worker.
type submission struct {
	ProjectRoot string `json:"project_root"`
	// Flags are those of 'work', each as --name or --name=value.
	Flags []string `json:"flags"`
	// Dir is the worker's directory, which relative paths in the flags start from.
	Dir string `json:"dir"`
	// Env is its whole environment, as NAME=value. The entries are bytes because they need not be UTF-8.
	Env [][]byte `json:"env"`
}

var (
	errUnregistered = errors.New("is not registered with the server")
	errStopping     = errors.New("the server is stopping")
	errInvalid      = errors.New("invalid request")
)

func (s submission) validate() error {
	if !filepath.IsAbs(s.ProjectRoot) || !filepath.IsAbs(s.Dir) {
		return fmt.Errorf("%w: project_root and dir must be absolute paths", errInvalid)
	}
	for _, flag := range s.Flags {
		if !strings.HasPrefix(flag, "--") || flag == "--" {
			return fmt.Errorf("%w: '%s' is not of the form --name or --name=value", errInvalid, flag)
		}
	}
	return nil
}

// start runs a worker in a session of its own, so that it outlives the server and its terminal.
func (s *server) start(sub submission) (Worker, error) {
	if err := sub.validate(); err != nil {
		return Worker{}, err
	}
	projects, err := s.home.Projects()
	if err != nil {
		return Worker{}, err
	}
	i := slices.IndexFunc(projects, at(sub.ProjectRoot))
	if i < 0 {
		return Worker{}, hint.With(fmt.Errorf("'%s' %w", sub.ProjectRoot, errUnregistered),
			"run 'git ddx server projects register %s', or add --local", hint.Word(sub.ProjectRoot))
	}
	// The server's own flags come last, and so override the submitter's.
	cmd := exec.Command(s.program, slices.Concat([]string{"work"}, sub.Flags, []string{"--project=" + sub.ProjectRoot, "--local", "--json", "--color=never"})...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = sub.Dir, []string{}, &syscall.SysProcAttr{Setsid: true}
	for _, entry := range sub.Env {
		cmd.Env = append(cmd.Env, string(entry))
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopping {
		return Worker{}, hint.With(errStopping, "run it again once the server has stopped, or add --local")
	}
	id, err := s.nextID()
	if err != nil {
		return Worker{}, err
	}
	r := record{Version: version, ID: id, Project: projects[i].Name, ProjectRoot: sub.ProjectRoot, Flags: append([]string{}, sub.Flags...)}
	if err := s.launch(cmd, &r); err != nil {
		_ = os.RemoveAll(s.home.workerPath(id, ""))
		return Worker{}, fmt.Errorf("cannot start a worker: %w", err)
	}
	return Worker{record: r, State: Running}, nil
}

// nextID also forgets the oldest workers. The newest is always kept, so no ID is used twice.
func (s *server) nextID() (WorkerID, error) {
	numbers, err := s.home.numbers()
	if len(numbers) == 0 {
		return workerID(1), err
	}
	for _, n := range numbers[:max(len(numbers)-keptWorkers, 0)] {
		if !s.home.alive(workerID(n)) {
			_ = os.RemoveAll(s.home.workerPath(workerID(n), ""))
		}
	}
	return workerID(numbers[len(numbers)-1] + 1), err
}

func (s *server) launch(cmd *exec.Cmd, r *record) error {
	if err := makePrivate(s.home.workerPath(r.ID, "")); err != nil {
		return err
	}
	log, err := os.Create(s.home.workerPath(r.ID, logFile))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	summary, err := os.Create(s.home.workerPath(r.ID, summaryFile))
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = summary, log
	if err = syscall.Flock(int(summary.Fd()), syscall.LOCK_EX); err == nil {
		err = cmd.Start()
	}
	if err == nil {
		r.PID, r.StartedAt = cmd.Process.Pid, time.Now().UTC()
		if err = store(s.home.workerPath(r.ID, recordFile), *r); err != nil { // nobody could find it to stop it
			_, _ = cmd.Process.Kill(), cmd.Wait()
		}
	}
	if err != nil {
		_ = summary.Close()
		return err
	}
	s.logf("%s started on %s: %s", r.ID, r.Project, strings.Join(append([]string{"work"}, r.Flags...), " "))
	go s.await(cmd, *r, summary)
	return nil
}

// await shares the worker's lock until its exit status is written, so that no reader sees an end without one.
func (s *server) await(cmd *exec.Cmd, r record, lock *os.File) {
	_ = cmd.Wait()
	if code := cmd.ProcessState.ExitCode(); code >= 0 {
		r.ExitCode = &code
	}
	if err := store(s.home.workerPath(r.ID, recordFile), r); err != nil {
		s.logf("cannot record the end of %s: %v", r.ID, err)
	}
	s.logf("%s ended: %v", r.ID, cmd.ProcessState)
	_ = lock.Close()
}
