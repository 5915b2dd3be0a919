package attempt

import (
	"context"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/land"
	"github.com/git-ddx/git-ddx/exec/internal/message"
	"github.com/git-ddx/git-ddx/exec/internal/review"
	"github.com/git-ddx/git-ddx/exec/internal/validate"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/personas"
)

// reviewPrompt shows the reviewer all that the candidate changes. Bead files are left out of the diff,
// unless the bead may edit them: new beads are listed, and comments are shown with the bead.
func (a *Attempt) reviewPrompt(ctx context.Context, candidate land.Candidate, done work) (string, error) {
	repo := a.runner.Project.Repo
	changes, err := validate.ChangesIn(repo, candidate.Commit)
	if err != nil {
		return "", err
	}
	byAgent, err := validate.ChangesIn(repo, a.change().Snapshot)
	if err != nil {
		return "", err
	}
	var submitted personas.Submitted
	var shown, hidden []string
	for _, change := range changes {
		id, isBead := bead.IDAt(change.Path)
		isAgents := isBead && slices.ContainsFunc(byAgent, func(c gitstore.Change) bool { return c.Path == change.Path })
		isNew := isAgents && change.Old.ID == "" && id != a.plan.Bead.ID
		if !isBead || isAgents && !isNew && a.envelope.MayEditDDx {
			shown = append(shown, change.Path)
			continue
		}
		hidden = append(hidden, change.Path)
		if isNew {
			filed, err := beadIn(repo, change.New)
			if err != nil {
				return "", err
			}
			submitted.Filed = append(submitted.Filed, filed)
		}
	}
	diff, err := repo.Diff(ctx, candidate.Onto, candidate.Commit, hidden...)
	if err != nil {
		return "", err
	}
	submitted.CheckFiles, submitted.DeletedTests = review.CheckFiles(a.checks.Commands(), changes), review.DeletedTests(changes, diff)
	if submitted.Guides, err = review.Guides(repo, candidate.Onto, shown); err != nil {
		return "", err
	}
	if submitted.Message, submitted.Notes, err = a.wordsForReviewer(); err != nil {
		return "", err
	}
	envelope := a.envelope
	envelope.Flaky, envelope.Submitted = a.checks.Flaky(), submitted
	envelope.Persona, envelope.Patterns = a.settings.Reviewer, a.settings.Library.Patterns(a.plan.Bead.Labels, shown)
	return envelope.Review(diff, done.ignored, a.plan.Claim.Findings), nil
}

// wordsForReviewer returns the result's commit message, and what its implementer said besides.
func (a *Attempt) wordsForReviewer() (text, notes string, err error) {
	if a.kept == nil {
		return "", a.handover.account, nil
	}
	snapshot, err := a.runner.Project.Repo.ReadCommit(a.kept.Commit)
	return message.WithoutTrailers(snapshot.Message, a.plan.Bead.ID), strings.TrimSpace(a.kept.Notes), err
}

func beadIn(repo *gitstore.Repo, file gitstore.Entry) (*bead.Bead, error) {
	content, err := repo.ReadObject(file.ID)
	if err != nil {
		return nil, err
	}
	return bead.Parse(content)
}
