package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/internal/evidence"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Running returns what this clone's live attempts are doing, oldest first.
func Running(p run.Project) []run.Activity { return evidence.Running(p) }

// ReadEvidence returns one file of an attempt, with an agent's log as a transcript. The error
// matches gitstore.ErrMissing if the attempt never had the file, or this clone no longer has it.
func ReadEvidence(p run.Project, id bead.ID, attempt life.AttemptID, file refs.File) (string, error) {
	return evidence.Read(p, id, attempt, file)
}

// DiffSoFar returns what an attempt that is running in this clone has changed.
func DiffSoFar(ctx context.Context, p run.Project, attempt life.AttemptID) (string, error) {
	return evidence.DiffSoFar(ctx, p, attempt)
}
