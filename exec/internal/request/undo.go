package request

import (
	"context"
	"fmt"

	"github.com/git-ddx/git-ddx/exec/internal/forge"
	"github.com/git-ddx/git-ddx/exec/internal/land"
)

// OpenUndoing opens the request for a branch of reverts, and returns its address. If it cannot, it says so, and returns "".
func (f *Follower) OpenUndoing(ctx context.Context, branch string, reverts []land.Revert, reason string) string {
	text := forge.Text{Title: f.outgoing("Undo " + reverts[0].Title), Body: f.outgoing(reason) + "\n\nMerging this blocks:\n"}
	if len(reverts) > 1 {
		text.Title = fmt.Sprintf("Undo %d beads", len(reverts))
	}
	for _, r := range reverts {
		text.Body += "\n- " + f.outgoing(string(r.BeadID)+": "+r.Title)
	}
	from, err := f.branches(branch)
	if err != nil {
		return ""
	}
	client, location, err := f.connect(ctx)
	var request forge.Request
	if err == nil {
		request, err = client.Ensure(ctx, from, text)
	}
	switch {
	case err == nil:
	case location.Kind != "":
		f.notices.Event(fmt.Sprintf("no pull request was opened (%v); open it at %s", err, location.NewRequestURL(from)))
	default:
		f.notices.Event("open a pull request for the branch " + branch)
	}
	return request.URL
}
