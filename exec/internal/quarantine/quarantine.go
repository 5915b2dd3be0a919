// Package quarantine sets aside the settings that changed in the user's checkout while an agent was
// running. The agent may have made that change, so it counts only once a person has committed it.
package quarantine

import (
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

	"github.com/git-ddx/git-ddx/exec/internal/clip"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// In a checkout's git directory, watchDir has a file for each running agent, which lists the settings
// files as they were when it started. heldDir has a file for each path in quarantine.
const (
	watchDir = "ddx-watch"
	heldDir  = "ddx-quarantine"
)

// stamps maps each settings file's path to a text that changes when the file does.
type stamps map[string]string

func stampsOf(root string) stamps {
	found := stamps{}
	for _, top := range []string{config.Dir, ".ddx.yml"} {
		_ = fs.WalkDir(os.DirFS(root), top, func(name string, entry fs.DirEntry, err error) error {
			if name == bead.Folder || name == config.ExecutionsDir || name == config.Dir+"/worktrees" {
				return fs.SkipDir
			}
			if err != nil || entry.IsDir() {
				return nil
			}
			if info, err := entry.Info(); err == nil {
				found[name] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
			}
			return nil
		})
	}
	return found
}

// Watch notes the settings files before an agent runs. Call the function that it returns when the
// agent has ended. If the worker dies first, the next call of [Held] does that.
func Watch(repo *gitstore.Repo) (stop func() error, err error) {
	before, err := json.Marshal(stampsOf(repo.Root))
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
	var before stamps
	if data, err := os.ReadFile(watchFile); err != nil || json.Unmarshal(data, &before) != nil {
		return nil // its agent has just ended, and was dealt with
	}
	now := stampsOf(repo.Root)
	for _, path := range slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(now)) {
		if before[path] == now[path] {
			continue
		}
		if file := heldFile(repo, path); !exists(file) {
			if err := gitstore.ReplaceFile(file, []byte(path)); err != nil {
				return err
			}
		}
	}
	return nil
}

func heldFile(repo *gitstore.Repo, path string) string {
	return filepath.Join(repo.GitDir, heldDir, queue.Fingerprint(path))
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// Held lists the paths in quarantine, sorted. A path leaves it when it no longer differs from HEAD.
func Held(ctx context.Context, repo *gitstore.Repo) ([]string, error) {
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
	dirty, err := repo.Dirty(ctx, config.Dir, ".ddx.yml")
	if err != nil {
		return nil, err
	}
	var held []string
	for _, file := range files {
		if path, _ := os.ReadFile(file); slices.Contains(dirty, string(path)) {
			held = append(held, string(path))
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

// Explain says why held paths are not in force, and what to do about it.
func Explain(held []string) string {
	return fmt.Sprintf("%s changed in your checkout while an agent was running, so the change is neither committed nor obeyed; commit it yourself if it is yours",
		clip.LastLine(strings.Join(held, ", ")))
}

// CopySettings copies the checkout's settings files into an empty folder, with the held ones as HEAD has them.
func CopySettings(repo *gitstore.Repo, held []string, to string) error {
	head, err := repo.Ref("HEAD")
	if err != nil {
		return err
	}
	for _, path := range slices.AppendSeq(slices.Clone(held), maps.Keys(stampsOf(repo.Root))) {
		content, err := os.ReadFile(filepath.Join(repo.Root, path))
		if slices.Contains(held, path) {
			content, err = repo.ReadFile(head, path)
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
