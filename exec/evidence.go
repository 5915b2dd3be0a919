package exec

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/git-ddx/git-ddx/exec/internal/clip"
	"github.com/git-ddx/git-ddx/exec/internal/secret"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
)

const (
	// maxEvidence is the most of one file that is kept as evidence.
	maxEvidence = 2 << 20
	// maxLiveLog is the most that one run writes to its live log before only the end is kept.
	maxLiveLog = 32 << 20
)

// evidence is an attempt's folder under .ddx/executions: live logs while it runs, and afterwards a
// copy of what its ref holds. The empty evidence keeps nothing.
type evidence string

func evidenceOf(repo *gitstore.Repo, id refs.AttemptID) evidence {
	return evidence(filepath.Join(repo.Root, config.ExecutionsDir, bead.ID(id).Encode()))
}

func openEvidence(repo *gitstore.Repo, id refs.AttemptID) (evidence, error) {
	e := evidenceOf(repo, id)
	if err := e.makeDir(); err != nil {
		return "", err
	}
	return e, nil
}

// makeDir precedes every write, since the user may run 'git clean -x' at any time.
func (e evidence) makeDir() error {
	// Live logs are not masked yet, so only their owner may read them.
	return errors.Join(gitstore.MakeIgnoredDir(filepath.Dir(string(e))), os.MkdirAll(string(e), 0o700))
}

func (e evidence) path(file refs.File) string { return filepath.Join(string(e), string(file)) }

func (e evidence) write(file refs.File, text string) error {
	if e == "" {
		return nil
	}
	if err := e.makeDir(); err != nil {
		return err
	}
	return os.WriteFile(e.path(file), []byte(text), 0o666)
}

// liveLog appends to a file as output arrives. It never fails, since a full disk must not stop the
// output from reaching whoever else reads it.
type liveLog struct {
	mu       sync.Mutex
	file     *os.File
	written  int
	overflow *clip.Buffer
}

func (e evidence) log(file refs.File) (*liveLog, error) {
	name := os.DevNull
	if e != "" {
		if err := e.makeDir(); err != nil {
			return nil, err
		}
		name = e.path(file)
	}
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	return &liveLog{file: f, overflow: clip.NewBuffer(maxEvidence)}, err
}

func (l *liveLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.written += len(p); l.written > maxLiveLog {
		return l.overflow.Write(p)
	}
	_, _ = l.file.Write(p)
	return len(p), nil
}

func (l *liveLog) close() {
	_, _ = l.file.WriteString(l.overflow.String())
	_ = l.file.Close()
}

// logFiles are the pieces of evidence that are written while an attempt runs.
func logFiles() []refs.File {
	return []refs.File{refs.PromptFile, refs.AgentLogFile, refs.ChecksFile, refs.ReviewPromptFile, refs.ReviewLogFile, refs.SubmodulesFile}
}

// seal masks and caps the folder's files, adds the result, and returns all but the result. The
// error is about the copy on disk; the files returned are good regardless.
func (e evidence) seal(result refs.Result, masker *secret.Masker) (files map[refs.File][]byte, err error) {
	files = map[refs.File][]byte{}
	if result.Review != nil {
		review, _ := json.MarshalIndent(result.Review, "", "  ")
		files[refs.ReviewFile] = append(review, '\n')
		err = e.write(refs.ReviewFile, string(files[refs.ReviewFile]))
	}
	for _, file := range logFiles() {
		raw, readErr := os.ReadFile(e.path(file))
		if readErr != nil || e == "" {
			continue
		}
		sealed := masker.Mask(clip.Text(string(raw), maxEvidence))
		if files[file] = []byte(sealed); sealed != string(raw) {
			err = errors.Join(err, e.write(file, sealed))
		}
	}
	record, jsonErr := result.JSON()
	return files, errors.Join(err, jsonErr, e.write(refs.ResultFile, string(record)))
}
