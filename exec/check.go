package exec

import (
	"context"
	"io"

	"github.com/git-ddx/git-ddx/exec/internal/scheduler"
)

// BaseReport is what [CheckBase] found.
type BaseReport scheduler.BaseReport

// CheckBase runs 'setup', the commit hooks and the checks on the checked-out branch, in a worktree
// and exactly as an attempt would, with no agent. What they print goes to output, masked.
func CheckBase(ctx context.Context, p Project, output io.Writer, observer Observer) (BaseReport, error) {
	w, err := open(ctx, p, Options{}, observer)
	if err != nil {
		return BaseReport{}, err
	}
	report, err := scheduler.CheckBase(ctx, w, output)
	return BaseReport(report), err
}
