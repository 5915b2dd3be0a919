package attempt

import (
	"context"
	"errors"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/retry"
	"github.com/git-ddx/git-ddx/refs"
)

// askGrace is how long an implementer that has asked may take to stop by itself and report its cost.
const askGrace = 10 * time.Second

var errAsked = errors.New("it asked a question")

// callImplementer runs the implementer. If that asks a question, the error is the failure that says so.
func (a *Attempt) callImplementer(ctx context.Context, prompt string) (answer string, err error) {
	box := change.QuestionBox{Root: a.workspace.Root, Attempt: a.id}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for retry.Sleep(running, watchEvery) == nil {
			if box.Filled() && retry.Sleep(running, askGrace) == nil {
				stop(errAsked)
			}
		}
	}()
	answer, err = a.call(running, a.plan.Implementer, harness.Request{Role: a.plan.Role, Prompt: prompt}, refs.PromptFile, refs.AgentLogFile)
	asked, takeErr := box.Take()
	switch {
	case asked != "":
		return answer, a.asks(asked)
	case errors.Is(err, errAsked):
		return answer, run.BeadFailure(refs.ExecutionFailed, "", "the agent left a question that cannot be read: %v", takeErr)
	}
	return answer, err
}

// asks ends the attempt with a question for a person.
func (a *Attempt) asks(text string) *run.Failure {
	a.journal.Amend(func(r *refs.Result) { r.Question = a.settings.Masker.Mask(text) })
	return &run.Failure{Status: refs.NeedsInput, Cause: errAsked}
}
