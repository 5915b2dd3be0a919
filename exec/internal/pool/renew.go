package pool

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
)

const (
	// renewedName is the file, in a worktree's git directory, that names the commit at which it was left clean.
	renewedName = "ddx-renewed"
	// renewedFor is how long that is believed. Later, a person may have been in there.
	renewedFor = 5 * time.Second
)

// Renew puts the worktree at a commit, with no untracked files but ignored ones. Every use of a
// worktree begins with it.
func (s *Slot) Renew(ctx context.Context, commit gitstore.OID) error {
	if s.takeRenewed() == commit {
		return nil
	}
	return s.renew(ctx, commit)
}

func (s *Slot) renew(ctx context.Context, commit gitstore.OID) error {
	if err := s.Reset(ctx, commit); err != nil {
		return err
	}
	return s.Clean(ctx)
}

// RenewAhead starts the Renew that the worktree's next user will probably ask for. Until the next
// Renew, the worktree's files must be left alone.
func (s *Slot) RenewAhead(ctx context.Context, commit gitstore.OID) {
	s.takeRenewed()
	s.renewing.Go(func() {
		if s.renew(ctx, commit) == nil {
			_ = os.WriteFile(s.renewedFile(), []byte(commit), 0o666) // it only saves time
		}
	})
}

func (s *Slot) renewedFile() string { return filepath.Join(s.GitDir, renewedName) }

// takeRenewed returns the commit at which the worktree is known to be clean, or "", and forgets it.
func (s *Slot) takeRenewed() gitstore.OID {
	s.renewing.Wait()
	info, err := os.Stat(s.renewedFile())
	commit, _ := os.ReadFile(s.renewedFile())
	if err != nil || os.Remove(s.renewedFile()) != nil || time.Since(info.ModTime()).Abs() > renewedFor {
		return ""
	}
	return gitstore.OID(commit)
}
