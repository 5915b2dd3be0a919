package attempt

import (
	"context"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs"
)

const credentialAdvice = "Take it out, and read it from the environment if the code needs one. " +
	"If it is made up and a test must have it as it is, keep it and say so: a person will then be asked."

// refuseCredentials sends back a new result that adds something shaped like a credential. If the implementer has
// been told and has kept it, or no attempt is left, the result goes on, and [WhyPerson] has a person judge it.
func (a *Attempt) refuseCredentials(ctx context.Context) error {
	repo, record := a.runner.Project.Repo, a.plan.Claim.Record
	if a.kept == nil || a.plan.Resumed != nil || record.Retry.Attempts+1 >= a.settings.Config.MaxAttempts {
		return nil
	}
	found, err := change.CredentialsIn(ctx, repo, a.kept.Commit)
	if err != nil || len(found) == 0 {
		return err
	}
	var told []change.Credential
	if kept := record.Kept; kept != nil && kept.CutShort == "" && repo.Has(kept.Commit) {
		if told, err = change.CredentialsIn(ctx, repo, kept.Commit); err != nil {
			return err
		}
	}
	var lines []string
	for _, credential := range found {
		if !slices.ContainsFunc(told, credential.Same) {
			lines = append(lines, credential.String())
		}
	}
	if len(lines) == 0 {
		return nil
	}
	failure := run.BeadFailure(refs.ValidationFailed, strings.Join(append(lines[1:], credentialAdvice), "\n"), "%s",
		lines[0])
	failure.Mendable = true
	return failure
}

// whyCredentials names the place of each credential that a commit adds, for the person who can tell a made-up one.
func whyCredentials(ctx context.Context, repo *gitstore.Repo, id gitstore.OID) (string, error) {
	found, err := change.CredentialsIn(ctx, repo, id)
	if len(found) == 0 {
		return "", err
	}
	var places []string
	for _, credential := range found {
		places = append(places, credential.String())
	}
	return strings.Join(places, ", ") + "; approve it only if that is made up", nil
}
