// Package evidence keeps the record of an attempt: its logs, the journal that it writes while it runs,
// its result, and what is left to save if its worker dies.
package evidence

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/git-ddx/git-ddx/exec/internal/secret"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

const (
	// maxEvidence is the most of one file that is kept as evidence.
	maxEvidence = 2 << 20
	// maxLiveLog is the most that one run writes to its live log before only the end is kept.
	maxLiveLog = 32 << 20
)

// Folder is an attempt's folder under .ddx/executions: live logs while it runs, and afterwards a
// copy of what its ref holds. The empty Folder keeps nothing.
type Folder string

// FolderOf returns an attempt's folder, which is made when it is first written to.
func FolderOf(repo *gitstore.Repo, id life.AttemptID) Folder {
	return Folder(filepath.Join(repo.Root, config.ExecutionsDir, bead.ID(id).Encode()))
}

// makeDir precedes every write, since the user may run 'git clean -x' at any time.
func (f Folder) makeDir() error {
	// Live logs are not wholly masked yet, so only their owner may read them.
	return errors.Join(gitstore.MakeIgnoredDir(filepath.Dir(string(f))), os.MkdirAll(string(f), 0o700))
}

// Path names one of the folder's files.
func (f Folder) Path(file refs.File) string { return filepath.Join(string(f), string(file)) }

// Write replaces one of the folder's files.
func (f Folder) Write(file refs.File, text string) error {
	if f == "" {
		return nil
	}
	if err := f.makeDir(); err != nil {
		return err
	}
	return os.WriteFile(f.Path(file), []byte(text), 0o666)
}

// LiveLog appends to a file as output arrives. It never fails, since a full disk must not stop the
// output from reaching whoever else reads it.
type LiveLog struct {
	mu       sync.Mutex
	file     *os.File
	masked   *secret.Stream
	written  int
	overflow *clip.Buffer
}

// Log opens one of the folder's files for appending. The caller must close it. What masker knows is
// masked at once, since whoever reads the log meanwhile has another environment.
func (f Folder) Log(file refs.File, masker *secret.Masker) (*LiveLog, error) {
	name := os.DevNull
	if f != "" {
		if err := f.makeDir(); err != nil {
			return nil, err
		}
		name = f.Path(file)
	}
	opened, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	return &LiveLog{file: opened, masked: masker.Stream(), overflow: clip.NewBuffer(maxEvidence)}, err
}

func (l *LiveLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.append(l.masked.Next(string(p)))
	return len(p), nil
}

func (l *LiveLog) append(text string) {
	l.written += len(text)
	if l.written > maxLiveLog {
		_, _ = l.overflow.Write([]byte(text))
	} else {
		_, _ = l.file.WriteString(text)
	}
}

// Close writes the end of the output that did not fit.
func (l *LiveLog) Close() {
	l.append(l.masked.Rest())
	_, _ = l.file.WriteString(l.overflow.String())
	_ = l.file.Close()
}

// logFiles are the pieces of evidence that are written while an attempt runs.
func logFiles() []refs.File {
	return []refs.File{refs.PromptFile, refs.AgentLogFile, refs.ChecksFile, refs.ReviewPromptFile, refs.ReviewLogFile, refs.SubmodulesFile}
}

// seal masks and caps the folder's files, adds the result, and returns all but the result. The
// error is about the copy on disk; the files returned are good regardless.
func (f Folder) seal(result refs.Result, masker *secret.Masker) (files map[refs.File][]byte, err error) {
	files = map[refs.File][]byte{}
	if result.Review != nil {
		review, _ := json.MarshalIndent(result.Review, "", "  ")
		files[refs.ReviewFile] = append(review, '\n')
		err = f.Write(refs.ReviewFile, string(files[refs.ReviewFile]))
	}
	for _, file := range logFiles() {
		raw, readErr := os.ReadFile(f.Path(file))
		if readErr != nil || f == "" {
			continue
		}
		sealed := masker.Mask(clip.Text(string(raw), maxEvidence))
		files[file] = []byte(sealed)
		if sealed != string(raw) {
			err = errors.Join(err, f.Write(file, sealed))
		}
	}
	record, jsonErr := result.JSON()
	return files, errors.Join(err, jsonErr, f.Write(refs.ResultFile, string(record)))
}
