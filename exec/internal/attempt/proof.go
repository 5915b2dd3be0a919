package attempt

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/refs"
)

// maxOldOutput is how much of what the old tests printed is kept for whoever reviews, in bytes.
const maxOldOutput = 8 << 10

// prove makes the gate's experiments, unless they have been made with this result. It reports whether it did.
func (a *Attempt) prove(ctx context.Context, candidate land.Candidate) (proved bool, err error) {
	if !a.settings.Config.ProveTests || a.kept != nil && (a.kept.Proof != nil || a.kept.ApprovedBy != "") {
		return false, nil
	}
	spare := func() (*workspace.Workspace, error) {
		return a.runner.Store.TakeWorkspace(ctx, a.settings, candidate.Onto)
	}
	proof, output, err := a.checks.Prove(ctx, gate.Subject{Commit: candidate.Commit, Base: candidate.Onto}, spare)
	if err != nil {
		return false, err
	}
	if a.kept != nil {
		a.kept.Proof, a.kept.OldOutput = proof, clip.Text(output, maxOldOutput)
	}
	a.journal.Amend(func(r *refs.Result) { r.Proof = proof })
	return true, nil
}
