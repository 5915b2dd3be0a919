package exec

import (
	"context"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Consult has the persona that performs a role read the committed branch in a worktree, and answer
// a question. followUp is given each answer, and returns the next question, or "" to stop. The
// reply has the last answer, and the cost of them all. An error means that no agent ran.
func Consult(ctx context.Context, p run.Project, role config.Role, question string, followUp func(answer string) string, o run.Options, observer run.Observer) (Reply, error) {
	o.NoReview = true
	w, err := open(ctx, p, o, observer)
	if err != nil {
		return Reply{}, err
	}
	consultant, err := w.Consultant(ctx, role)
	if err != nil {
		return Reply{}, err
	}
	defer consultant.Close()
	reply := Reply{Harness: consultant.Tier.Harness, Model: consultant.Tier.Model, Power: consultant.Tier.Power}
	for ; question != ""; question = followUp(reply.Answer) {
		answer, err := consultant.Ask(ctx, question)
		reply.CostUSD += answer.MeteredUSD
		reply.UnbilledUSD += answer.UnbilledUSD
		reply.InputTokens += answer.InputTokens
		reply.OutputTokens += answer.OutputTokens
		reply.CostUnknown = reply.CostUnknown || answer.CostUnknown
		if err != nil {
			f := run.Classify(ctx, err)
			reply.Error, reply.Fault, reply.Err = f.Error(), f.Fault, f.Cause
			break
		}
		reply.Answer = answer.Text
	}
	return reply, nil
}
