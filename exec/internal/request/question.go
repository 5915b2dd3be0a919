package request

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/forge"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/queue"
)

const (
	// unpostedDir is the state folder that has a file for each bead whose question has yet to reach its issue.
	// Only the clone that asked tries again, so no two post it at once.
	unpostedDir = "unposted"
	// askPace is the time between a polling worker's tries.
	askPace = time.Minute
)

// Ask posts an agent's question on the issue that its bead came from, once.
func (f *Follower) Ask(ctx context.Context, b *bead.Bead, question string) {
	address := b.Text(forge.KeyIssue)
	if address == "" {
		return
	}
	mark := f.project.Repo.StatePath(unpostedDir, b.ID.Encode())
	_ = gitstore.ReplaceFile(mark, nil) // without it, there is only this try
	if err := f.post(ctx, b, question); err != nil {
		f.notices.Once(forge.Explain(err, "the question was not posted on "+address).Error() + "; the next 'work' or 'sync' tries again")
		return
	}
	_ = os.Remove(mark)
}

// askAgain posts the questions that [Follower.Ask] could not, unless they have been answered since.
func (f *Follower) askAgain(ctx context.Context, view *queue.View) {
	dir := f.project.Repo.StatePath(unpostedDir)
	marks, _ := os.ReadDir(dir)
	if len(marks) == 0 || time.Since(f.asked) < askPace {
		return
	}
	f.asked = time.Now()
	for _, mark := range marks {
		id := bead.DecodeID(mark.Name())
		b, err := view.Load(id)
		if claim, _ := f.project.Ledger.Claim(id); err == nil && claim.Context.Question != "" {
			f.Ask(ctx, b, claim.Context.Question)
		} else {
			_ = os.Remove(filepath.Join(dir, mark.Name()))
		}
	}
}

// post does nothing for an issue that is not this repository's.
func (f *Follower) post(ctx context.Context, b *bead.Bead, question string) error {
	ctx, cancel := context.WithTimeout(ctx, tellTimeout)
	defer cancel()
	client, location, err := f.connect(ctx)
	number, key := location.IssueNumber(b.Text(forge.KeyIssue)), "question-"+queue.Fingerprint(question)
	if number == 0 {
		return nil
	} else if err != nil {
		return err
	}
	unlock, err := f.project.Repo.Lock(ctx, "requests")
	if err != nil {
		return err
	}
	defer unlock()
	comments, err := client.IssueComments(ctx, number)
	if err != nil || forge.Sent(comments, key) {
		return err
	}
	text := fmt.Sprintf("The agent that is working on this has a question:\n\n%s\n\nTo go on, run `git ddx answer %s TEXT`.", f.outgoing(question), hint.Word(b.ID))
	return client.CommentOnIssue(ctx, number, forge.Signed(text, key))
}
