package workspace

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
)

const (
	// renewedName is the file, in a worktree's git directory, that names the commit at which it was left clean.
	renewedName = "ddx-renewed"
	// renewedFor is how long that file is trusted. After that, a person may have changed the worktree.
	renewedFor = 5 * time.Second
)

// Renew puts the worktree at a commit, with nothing else in it or in its home folder. Every use of a
// worktree begins with it. A worktree that cannot be reset is replaced.
func (s *Slot) Renew(ctx context.Context, commit gitstore.OID) error {
	if s.takeRenewed() == commit {
		return nil
	}
	err := s.renew(ctx, commit)
	if err == nil || ctx.Err() != nil {
		return err
	}
	return s.replace(ctx, commit)
}

// replace makes the worktree anew, with its journal. If the old one failed because of the commit or
// the repository, this fails in the same way.
func (s *Slot) replace(ctx context.Context, commit gitstore.OID) error {
	journal := s.Journal()
	fresh, err := addWorktree(ctx, s.repo, s.Root, commit)
	if err != nil {
		return err
	}
	s.Worktree = s.RecordedAt(fresh.GitDir)
	if journal != nil {
		if err := s.WriteJournal(journal); err != nil {
			return err
		}
	}
	return s.renew(ctx, commit)
}

func (s *Slot) renew(ctx context.Context, commit gitstore.OID) error {
	s.storeCache(ctx)
	if err := s.Reset(ctx, commit); err != nil {
		return err
	}
	return s.clean(ctx)
}

func (s *Slot) clean(ctx context.Context) error {
	s.used = false
	return errors.Join(s.Clean(ctx), gitstore.RemoveTree(s.Home()))
}

// RenewAhead starts the Renew that the worktree's next user will probably ask for. Until the next
// Renew, the worktree's files must be left alone.
func (s *Slot) RenewAhead(ctx context.Context, commit gitstore.OID) {
	renewed := s.takeRenewed() == commit
	s.renewing.Go(func() {
		if renewed || s.renew(ctx, commit) == nil {
			s.markRenewed(commit)
		}
	})
}

func (s *Slot) markRenewed(commit gitstore.OID) {
	_ = os.WriteFile(s.renewedFile(), []byte(commit), 0o666) // it only saves time
}

// markUsed must come before anything but git writes to the worktree.
func (s *Slot) markUsed() {
	s.takeRenewed()
	s.used = true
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
