package evidence

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Store puts attempts' work and evidence on refs.
type Store struct {
	Project    run.Project
	Workspaces *workspace.Manager
	Notices    *run.Notices
	// Branch is the one that results land on.
	Branch string
	// OnQuestion is told of a question that an agent asked before its worker died.
	OnQuestion func(context.Context, refs.Result)
}

// Save snapshots the journal's workspace and, if it differs from the base, pins it and names it in
// the journal's result. account is what the agent said of the work, and origin, if not nil, stamps its filings.
func (st *Store) Save(ctx context.Context, s *run.Settings, j *Journal, account change.Account, origin *change.Origin) (workspace.Snapshot, error) {
	repo, e := st.Project.Repo, j.read()
	snapshot, err := j.workspace.Snapshot(ctx, e.Start)
	if err != nil {
		return snapshot, err
	}
	if snapshot.SubmodulePatch != "" {
		if err := FolderOf(repo, e.Result.AttemptID).Write(refs.SubmodulesFile, snapshot.SubmodulePatch+"\n"); err != nil {
			return snapshot, err
		}
	}
	base, err := repo.ReadCommit(e.Start.Base)
	tree := snapshot.Tree
	if err == nil && origin != nil {
		tree, err = origin.Stamp(repo, base.Tree, tree)
	}
	if err != nil {
		return snapshot, err
	}
	if id := e.Result.BeadID; tree != base.Tree {
		// It says "Closes:", so that merging it by hand closes the bead.
		text := change.WithTrailers(s.Masker.Mask(change.ComposeMessage(id, e.Result.Title, account, snapshot.Messages)), id, "")
		commit, err := repo.WriteCommit(tree, text, base.ID)
		if err != nil {
			return snapshot, err
		}
		ref, err := st.Project.Ledger.Pin(id, e.Result.AttemptID, commit)
		if err != nil {
			return snapshot, err
		}
		j.Amend(func(r *refs.Result) { r.ResultRev, r.PreserveRef = commit, ref })
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.entry.Unsaved = false
	return snapshot, nil
}

// KeptOf describes the snapshot that a result names, for its bead's claim.
func KeptOf(r refs.Result, stage life.Stage) *life.Kept {
	return &life.Kept{Attempt: r.AttemptID, Commit: r.ResultRev, Stage: stage, Harness: r.Harness, Model: r.Model, Power: r.Power}
}

// Record turns an attempt's files into its evidence ref. landedPin is the snapshot of a result that
// has landed, whose iteration ref is then dropped.
func (st *Store) Record(ctx context.Context, s *run.Settings, folder Folder, result refs.Result, landedPin gitstore.OID) error {
	if result.PreserveRef != "" && result.Resumed == "" {
		problems, err := change.ProblemsIn(st.Project.Repo, result.ResultRev, change.Limits{MayEditDDx: true, Leaks: s.Masker.Leaks})
		result.Private = err != nil || len(problems) > 0 || result.Status == refs.ValidationFailed ||
			!st.NoCredentials(ctx, result.ResultRev)
	}
	files, copyErr := folder.seal(result, s.Masker)
	if err := st.Project.Ledger.Record(result, files, landedPin); err != nil {
		return fmt.Errorf("cannot store the evidence of attempt %s: %w", result.AttemptID, errors.Join(err, copyErr))
	}
	if s.Config.Share == config.ShareAll {
		if err := st.Project.Ledger.HandOver(ctx, []bead.ID{result.BeadID}, st.NoCredentials); err != nil {
			st.Notices.Condition(fmt.Sprintf("evidence is %v: %v", refs.ErrUnshared, err))
		}
	}
	return copyErr
}

// NoCredentials is the [refs.Screen] of kept results. They are scanned again as they leave, since the release that
// recorded one may have known fewer shapes.
func (st *Store) NoCredentials(ctx context.Context, commit gitstore.OID) bool {
	credentials, err := change.CredentialsIn(ctx, st.Project.Repo, commit)
	return err == nil && len(credentials) == 0
}

// handOverTimeout leaves time to release the claims within the 30 seconds that schedulers allow.
const handOverTimeout = 10 * time.Second

// HandOver pushes the kept work and the evidence of beads, whatever 'share' says.
func (st *Store) HandOver(ctx context.Context, ids ...bead.ID) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), handOverTimeout)
	defer cancel()
	if err := st.Project.Ledger.HandOver(ctx, ids, st.NoCredentials); err != nil {
		st.Notices.Condition(fmt.Sprintf("work and evidence are %v: %v", refs.ErrUnshared, err))
	}
}

// Event returns the record of something that happened to a bead without an agent.
func (st *Store) Event(b *bead.Bead, status refs.Status, detail string) (refs.Result, error) {
	who, err := st.Project.Repo.Identity()
	host, _ := os.Hostname()
	return refs.Result{
		Version: refs.Version, BeadID: b.ID, AttemptID: refs.NewAttemptID(), Title: b.Title, Status: status, Detail: detail,
		By: who.Name, Host: host, StartedAt: time.Now().UTC(),
	}, err
}
