package gitstore

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// ownRefs is the start of every ref name that only git-ddx writes.
const ownRefs = "refs/ddx"

// ownFolders hold those refs.
var ownFolders = []string{ownRefs + "/", ownRefs + "-remotes/"}

// staleLock is how long git waits for a ref's lock, which a live writer holds for microseconds.
const staleLock = 3 * time.Second

// Warn reports damage that does not stop the work at hand. The same text is given only once.
func (r *Repo) Warn(damage error) {
	if _, repeated := r.warned.LoadOrStore(damage.Error(), true); !repeated {
		r.warn(damage)
	}
}

func (r *Repo) warn(damage error) {
	if r.OnWarning != nil {
		r.OnWarning(damage)
		return
	}
	fmt.Fprintln(os.Stderr, "warning:", damage)
	if advice := hint.Of(damage); advice != "" {
		fmt.Fprintln(os.Stderr, "hint:", advice)
	}
}

func refLocked(err error) bool { return printed(err, ".lock': File exists") }

// repairRefs removes stale locks and broken refs among our own, if they could explain a git
// command's failure. It reports whether it removed any. A crash or a power cut leaves such things.
func (r *Repo) repairRefs(failure error) bool {
	if !refLocked(failure) && !printed(failure, "broken", "bad object", "bad ref", "unable to resolve", "missing object", "does not point to a valid object") {
		return false
	}
	files := r.repairRefFiles()
	dangling := !refLocked(failure) && r.deleteDanglingRefs()
	return files || dangling
}

// soundRef reports whether git can read a loose ref's content.
func soundRef(content []byte) bool {
	text := strings.TrimSpace(string(content))
	if strings.HasPrefix(text, "ref:") {
		return true
	}
	_, err := hex.DecodeString(text)
	return err == nil && (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0") != ""
}

func (r *Repo) repairRefFiles() (repaired bool) {
	unlock, err := r.Lock(context.Background(), "stale-refs")
	if err != nil {
		return false
	}
	defer unlock()
	visit := func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && r.repairRefFile(path) {
			repaired = true
		}
		return nil
	}
	for _, folder := range ownFolders {
		_ = filepath.WalkDir(filepath.Join(r.CommonDir, folder), visit)
	}
	return repaired
}

func (r *Repo) repairRefFile(path string) bool {
	name, _ := filepath.Rel(r.CommonDir, path)
	if strings.HasSuffix(name, ".lock") {
		removed := removeStaleLock(path)
		if removed {
			r.warn(fmt.Errorf("removed the stale lock %s", name))
		}
		return removed
	}
	// Git renames a finished file into place, and refuses to replace a broken one, so no writer is racing us.
	if content, err := os.ReadFile(path); err != nil || soundRef(content) || os.Remove(path) != nil {
		return false
	}
	r.warn(fmt.Errorf("removed the broken ref %s", name))
	return true
}

// removeStaleLock removes a ref's lock if it stays the same for longer than any live writer holds one.
func removeStaleLock(path string) bool {
	before, err := os.Stat(path)
	if err != nil {
		return false
	}
	time.Sleep(min(staleLock/2-time.Since(before.ModTime()), staleLock/2))
	after, err := os.Stat(path)
	return err == nil && os.SameFile(before, after) && after.ModTime().Equal(before.ModTime()) && os.Remove(path) == nil
}

// deleteDanglingRefs deletes those of our refs whose object is missing.
func (r *Repo) deleteDanglingRefs() (deleted bool) {
	for _, folder := range ownFolders {
		refs, _ := r.Refs(folder)
		for name, id := range refs {
			if r.Has(id) {
				continue
			}
			// Git itself must say that it is missing: a read that failed proves nothing.
			if _, err := r.plumbing.ObjectSize(id); !errors.Is(err, ErrMissing) {
				continue
			}
			if _, err := r.plumbing.git("", "update-ref", "-d", folder+name, string(id)); err == nil {
				r.warn(fmt.Errorf("removed the ref %s, whose object %s is missing", folder+name, id))
				deleted = true
			}
		}
	}
	return deleted
}
