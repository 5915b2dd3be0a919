package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/setup"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/hooks"
)

// CompleteHooks installs the hooks that a clone lacks, and describes them all. A script that
// differs from this release's may hold the user's lines, so it is replaced only with fix.
func CompleteHooks(ctx context.Context, repo *gitstore.Repo, fix bool) ([]setup.Finding, error) {
	reports, err := hooks.Status(ctx, repo)
	if err == nil && (fix || !slices.ContainsFunc(reports, func(r hooks.Report) bool { return r.State == hooks.Outdated })) {
		reports, err = hooks.Install(ctx, repo)
	}
	if err != nil {
		return nil, err
	}
	var findings []setup.Finding
	group := func(status setup.Status, format, next string, member func(hooks.Report) bool) {
		var names []string
		for _, r := range reports {
			if member(r) {
				names = append(names, string(r.Name))
			}
		}
		if len(names) > 0 {
			findings = append(findings, setup.Finding{Status: status, Message: fmt.Sprintf(format, strings.Join(names, ", ")), Hint: next})
		}
	}
	group(setup.Fixed, "installed %s", "", func(r hooks.Report) bool { return r.Changed && r.Chained == "" })
	group(setup.Fixed, "installed %s; your own still runs first", "", func(r hooks.Report) bool { return r.Changed && r.Chained != "" })
	group(setup.Warning, "missing, edited or from another release: %s", "run 'git ddx doctor --fix', which keeps a copy of what it replaces",
		func(r hooks.Report) bool { return r.State == hooks.Outdated || r.State == hooks.Missing })
	if i := slices.IndexFunc(reports, func(r hooks.Report) bool { return r.State == hooks.Manual }); i >= 0 {
		group(setup.Warning, "could not install %s", "run 'git ddx hooks status' to see what to add; beads work without hooks",
			func(r hooks.Report) bool { return r.State == hooks.Manual })
		findings[len(findings)-1].Message += ": " + reports[i].Reason
	}
	if len(findings) == 0 {
		group(setup.OK, "%s", "", func(hooks.Report) bool { return true })
	}
	return findings, nil
}
