package run

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// In a checkout's git directory, watchDir has a file for each running agent, which lists the settings
// files as they were when it started. heldDir has a file for each path in quarantine.
const (
	watchDir = "ddx-watch"
	heldDir  = "ddx-quarantine"
)

// ownFile holds a person's settings for one checkout. Git-ddx never commits it.
const ownFile = config.RootFile

// version is a settings file at one moment. The zero value is a file that does not exist.
type version struct {
	// Stamp changes when the file is written.
	Stamp string `json:"stamp"`
	// Content is kept of configs and personas, for which git may have no copy.
	Content []byte `json:"content,omitempty"`
}

// versions maps each settings file's path to its version.
type versions map[string]version

func versionsIn(root string) versions {
	found := versions{}
	for _, top := range []string{config.Dir, ownFile} {
		_ = fs.WalkDir(os.DirFS(root), top, func(name string, entry fs.DirEntry, err error) error {
			if name == bead.Folder || name == config.ExecutionsDir || name == config.CheckoutWorktrees {
				return fs.SkipDir
			}
			if err != nil || entry.IsDir() {
				return nil
			}
			if info, err := entry.Info(); err == nil {
				v := version{Stamp: fmt.Sprint(info.Size(), info.ModTime().UnixNano())}
				if isConfigOrPersona(name) {
					v.Content, _ = os.ReadFile(filepath.Join(root, name))
				}
				found[name] = v
			}
			return nil
		})
	}
	return found
}

func isConfigOrPersona(path string) bool {
	return path == ownFile || path == config.File || strings.HasPrefix(path, personas.Dir+"/") && strings.HasSuffix(path, ".md")
}

// hold is the record of one path in quarantine.
type hold struct {
	Path string `json:"path"`
	// Untracked is set if HEAD lacked the file when it changed. Before then stands in for it.
	Untracked bool    `json:"untracked"`
	Before    version `json:"before"`
	// Stamp is that of the last change during an agent's run.
	Stamp string `json:"stamp"`
}

func readHold(file string) (h hold, found bool) {
	data, err := os.ReadFile(file)
	return h, err == nil && json.Unmarshal(data, &h) == nil
}

// lasts reports whether the path is still in quarantine, given its version and whether git lists it as changed.
func (h hold) lasts(repo *gitstore.Repo, now version, dirty bool) bool {
	ignored := !dirty && isConfigOrPersona(h.Path)
	if !h.Untracked || inHead(repo, h.Path) || !ignored && h.Path != ownFile {
		return dirty
	}
	return now.Stamp == h.Stamp && !bytes.Equal(now.Content, h.Before.Content)
}

func inHead(repo *gitstore.Repo, path string) bool {
	head, _ := repo.Ref("HEAD") // a branch without a commit has no files
	entry, _ := repo.Lookup(head, path)
	return entry.ID != ""
}

// WatchSettings notes the settings files before an agent runs. Call the function that it returns when the
// agent has ended. If the worker dies first, the next call of [Held] does that.
func WatchSettings(repo *gitstore.Repo) (stop func() error, err error) {
	before, err := json.Marshal(versionsIn(repo.Root))
	if err != nil {
		return nil, err
	}
	name := "agent-" + strings.ToLower(rand.Text())
	unlock, err := repo.Lock(context.Background(), name)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(repo.GitDir, watchDir, name)
	stop = func() error {
		defer unlock()
		return endWatch(repo, file)
	}
	if err := gitstore.ReplaceFile(file, before); err != nil {
		return nil, errors.Join(err, stop())
	}
	return stop, nil
}

func endWatch(repo *gitstore.Repo, file string) error {
	if err := holdChanged(repo, file); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(file), repo.ForgetLock(filepath.Base(file)))
}

// holdChanged puts in quarantine the files that differ from what a watch file lists.
func holdChanged(repo *gitstore.Repo, watchFile string) error {
	var before versions
	if data, err := os.ReadFile(watchFile); err != nil || json.Unmarshal(data, &before) != nil {
		return nil // its agent has just ended, and was dealt with
	}
	now := versionsIn(repo.Root)
	for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now)) {
		if before[path].Stamp == now[path].Stamp {
			continue
		}
		h, found := readHold(heldFile(repo, path))
		if found && h.Stamp == now[path].Stamp {
			continue
		} else if !found {
			h = hold{Path: path, Untracked: !inHead(repo, path), Before: before[path]}
		}
		h.Stamp = now[path].Stamp
		data, err := json.Marshal(h)
		if err == nil {
			err = gitstore.ReplaceFile(heldFile(repo, path), data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func heldFile(repo *gitstore.Repo, path string) string {
	return filepath.Join(repo.GitDir, heldDir, queue.Fingerprint(path))
}

// Quarantined lists the paths in quarantine, sorted.
func Quarantined(ctx context.Context, repo *gitstore.Repo) ([]string, error) {
	for _, file := range filesIn(repo, watchDir) {
		look := holdChanged
		if name := filepath.Base(file); repo.Abandoned(name) || !slices.Contains(repo.Locks(), name) {
			look = endWatch
		}
		if err := look(repo, file); err != nil {
			return nil, err
		}
	}
	files := filesIn(repo, heldDir)
	if len(files) == 0 {
		return nil, nil
	}
	dirty, err := repo.Dirty(ctx, config.Dir, ownFile)
	if err != nil {
		return nil, err
	}
	var held []string
	now := versionsIn(repo.Root)
	for _, file := range files {
		if h, found := readHold(file); found && h.lasts(repo, now[h.Path], slices.Contains(dirty, h.Path)) {
			held = append(held, h.Path)
		} else {
			err = errors.Join(err, os.RemoveAll(file))
		}
	}
	slices.Sort(held)
	return held, err
}

func filesIn(repo *gitstore.Repo, dir string) (files []string) {
	entries, _ := os.ReadDir(filepath.Join(repo.GitDir, dir))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") { // being written
			files = append(files, filepath.Join(repo.GitDir, dir, entry.Name()))
		}
	}
	return files
}

// ExplainQuarantine says why held paths are not in force, and what to do about it.
func ExplainQuarantine(held []string) string {
	return fmt.Sprintf("%s changed in your checkout while an agent was running, so the change is neither committed nor obeyed; "+
		"if it is yours, commit it or, if git does not keep the file, save it again while no agent runs",
		clip.LastLine(strings.Join(held, ", ")))
}

// CopySettings copies the checkout's settings files into an empty folder, with the held ones as HEAD has them
// or, if it has not, as they were before.
func CopySettings(repo *gitstore.Repo, held []string, to string) error {
	head, err := repo.Ref("HEAD")
	if err != nil {
		return err
	}
	for _, path := range slices.AppendSeq(slices.Clone(held), maps.Keys(versionsIn(repo.Root))) {
		content, err := os.ReadFile(filepath.Join(repo.Root, path))
		if slices.Contains(held, path) {
			content, err = repo.ReadFile(head, path)
			if h, _ := readHold(heldFile(repo, path)); errors.Is(err, gitstore.ErrMissing) && h.Untracked && h.Before.Content != nil {
				content, err = h.Before.Content, nil
			}
		}
		if err == nil {
			err = gitstore.ReplaceFile(filepath.Join(to, path), content)
		}
		if err != nil && !errors.Is(err, gitstore.ErrMissing) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
