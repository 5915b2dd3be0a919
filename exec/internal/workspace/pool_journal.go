package workspace

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/git-ddx/git-ddx/gitstore"
)

const (
	// journalName is the file, in git's record of a worktree, that says what the worktree is being used for.
	journalName = "ddx-attempt.json"
	// inUseSuffix names an empty file beside a worktree that has a journal. It lets the gc of another
	// repository, which cannot read the journal, spare the worktree.
	inUseSuffix = ".in-use"
)

// Journal returns what the worktree's last user wrote and did not clear, or nil.
func (s *Slot) Journal() []byte {
	data, _ := os.ReadFile(filepath.Join(s.GitDir, journalName))
	return data
}

// WriteJournal records what the worktree is being used for, so that the next user can save the work
// if this one dies.
func (s *Slot) WriteJournal(data []byte) error {
	return errors.Join(gitstore.ReplaceFile(filepath.Join(s.GitDir, journalName), data), os.WriteFile(s.Root+inUseSuffix, nil, 0o666))
}

// ClearJournal says that nothing in the worktree needs saving.
func (s *Slot) ClearJournal() error {
	return errors.Join(os.RemoveAll(filepath.Join(s.GitDir, journalName)), os.RemoveAll(s.Root+inUseSuffix))
}

// Journals returns the journal of every worktree in the clone, in use or not.
func Journals(repo *gitstore.Repo) [][]byte {
	dir := filepath.Join(repo.CommonDir, "worktrees")
	entries, _ := os.ReadDir(dir)
	var journals [][]byte
	for _, entry := range entries {
		if data, err := os.ReadFile(filepath.Join(dir, entry.Name(), journalName)); err == nil {
			journals = append(journals, data)
		}
	}
	return journals
}
