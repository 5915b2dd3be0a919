package attempt

import (
	"context"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/refs/life"
)

// reviewPrompt shows the reviewer all that the candidate changes. Our closing lines and the agent's
// filings are left out of the diff: new beads are listed, and comments are shown with the bead.
func (a *Attempt) reviewPrompt(ctx context.Context, candidate land.Candidate, done work) (string, error) {
	repo := a.runner.Project.Repo
	changes, err := change.ChangesIn(repo, candidate.Commit)
	if err != nil {
		return "", err
	}
	byAgent, err := change.ChangesIn(repo, a.change().Snapshot)
	if err != nil {
		return "", err
	}
	var shown, hidden []string
	for _, file := range changes {
		_, isBead := bead.IDAt(file.Path)
		isFiling := slices.ContainsFunc(a.filings.Filings, func(f change.Filing) bool { return f.Path == file.Path && !f.Edited })
		if isBead && (isFiling || !slices.ContainsFunc(byAgent, func(c gitstore.Change) bool { return c.Path == file.Path })) {
			hidden = append(hidden, file.Path)
		} else {
			shown = append(shown, file.Path)
		}
	}
	submitted := personas.Submitted{Filed: a.filings.New()}
	diff, err := repo.Diff(ctx, candidate.Onto, candidate.Commit, hidden...)
	if err != nil {
		return "", err
	}
	tests, err := a.checks.TestChanges(gate.Subject{Commit: candidate.Commit, Base: candidate.Onto})
	if err != nil {
		return "", err
	}
	submitted.CheckFiles, submitted.DeletedTests = tests.Own, DeletedTests(changes, tests.Tests, diff)
	submitted.Proof, submitted.Rejected = a.journal.Result().Proof, a.rejectedBefore()
	for _, check := range done.passed {
		submitted.Passed = append(submitted.Passed, personas.Passed(check))
	}
	if proof := submitted.Proof; proof != nil && proof.OldTests == life.OldFail && a.kept != nil {
		submitted.OldOutput = a.kept.OldOutput
		if submitted.TestsDiff, err = tests.Diff(ctx, repo, candidate.Commit); err != nil {
			return "", err
		}
	}
	if submitted.Guides, err = Guides(repo, candidate.Onto, shown); err != nil {
		return "", err
	}
	if submitted.Message, submitted.Notes, err = a.wordsForReviewer(); err != nil {
		return "", err
	}
	envelope := a.envelope
	envelope.Bead = a.beadNow()
	envelope.Flaky, envelope.Submitted = a.checks.Flaky(), submitted
	envelope.Persona, envelope.Patterns = a.settings.Reviewer, a.settings.Library.Patterns(a.plan.Bead.Labels, shown)
	return envelope.Review(diff, done.ignored, a.plan.Claim.OpenFindings()), nil
}

// wordsForReviewer returns the result's commit message, and what its implementer said besides.
func (a *Attempt) wordsForReviewer() (text, notes string, err error) {
	if a.kept == nil {
		return "", a.handover.account, nil
	}
	snapshot, err := a.runner.Project.Repo.ReadCommit(a.kept.Commit)
	return change.WithoutTrailers(snapshot.Message, a.plan.Bead.ID), strings.TrimSpace(a.kept.Notes), err
}
