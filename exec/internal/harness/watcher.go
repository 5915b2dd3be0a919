package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// watcher follows a running CLI, and stops it when it has spent its budget, waited too long or finished.
type watcher struct {
	agent   cliAgent
	req     Request
	log     logger
	billing config.Billing
	// model is the one in use, where the CLI's stream names none.
	model string
	stop  context.CancelCauseFunc

	mu sync.Mutex
	report
	activity string
	// covered is what the models had used when a subscription went over to paid usage.
	covered map[string]tokens
	// waitingSince is when the CLI began to wait out errors, with no reply since.
	waitingSince time.Time
	timer        *time.Timer
}

// errLingering stops a CLI that has given its result and does not exit.
var errLingering = errors.New("the agent had finished")

func (w *watcher) take(line []byte, read func(*report, []byte)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log.line(line)
	if read == nil {
		return
	}
	wasRetrying, wasFinished := w.retrying, w.finished
	read(&w.report, line)
	if !w.overage {
		w.covered = maps.Clone(w.byModel)
	}
	usage := w.usage()
	if w.req.Progress != nil {
		w.req.Progress(cmp.Or(w.activity, "thinking"), usage)
	}
	// A CLI that has been given the limit is not stopped for a price that we have only guessed.
	_, guessed := w.estimate(w.byModel, usage.Billing)
	limitsItself := w.agent.ownLimit && w.billing == config.Metered && guessed != ""
	if spent := overBudget(usage, w.req.BudgetUSD); spent != nil && !w.finished && !limitsItself {
		w.stop(spent)
	}
	switch {
	case w.finished && !wasFinished:
		w.stopAfter(w.agent.linger, errLingering)
	case w.finished:
	case wasFinished || w.retrying != wasRetrying:
		w.judgeWait()
	}
}

// judgeWait stops a CLI that would wait too long. Silence after a wait of known length proves
// nothing, since the model may be thinking: if the error lasts, the CLI will say so again.
func (w *watcher) judgeWait() {
	w.stopTimer()
	failure, patience := w.retrying, w.agent.patience(w.worked)
	if failure == nil {
		w.waitingSince = time.Time{}
		return
	}
	w.waitingSince = cmp.Or(w.waitingSince, time.Now())
	switch {
	case failure.Cause == Credentials || failure.ResetAt.Sub(w.waitingSince) > patience:
		w.stop(failure)
	case failure.ResetAt.IsZero():
		w.stopAfter(patience, failure)
	}
}

func (w *watcher) stopAfter(wait time.Duration, cause error) {
	w.stopTimer()
	w.timer = time.AfterFunc(wait, func() { w.stop(cause) })
}

func (w *watcher) stopTimer() {
	if w.timer != nil {
		w.timer.Stop()
	}
}

// verdict judges a run by its last event. The exit status alone says little: these programs exit 0
// after failing, and use statuses that look like signals.
func (w *watcher) verdict(ctx context.Context, status int, err error, stderr string) *Failure {
	var stopped *Failure
	switch {
	case errors.Is(err, errLingering):
	case errors.As(err, &stopped):
		return stopped
	case err != nil && ctx.Err() != nil:
		return fail(Crash, err.Error())
	case err != nil:
		return fail(Missing, err.Error())
	}
	if w.agent.explain != nil {
		w.agent.explain(&w.report, status, stderr)
	}
	if w.finished {
		return w.failure
	}
	cause := Crash
	if status == 126 || status == 127 { // such as a launcher that cannot find node
		cause = Missing
	}
	return fail(cause, strings.TrimSuffix(fmt.Sprintf("%s exited with status %d before it finished: %s", w.agent.name, status, clip.LastLine(stderr)), ": "))
}

func (w *watcher) priceList() priceList {
	return priceList{w.agent.settings.Prices, w.agent.tier.Model, "harnesses." + w.agent.name}
}

// estimate prices what the models have used.
func (w *watcher) estimate(used map[string]tokens, billing config.Billing) (usd float64, guessed string) {
	for model, tokens := range used {
		part, guess := w.priceList().cost(cmp.Or(model, w.model), tokens, billing)
		usd, guessed = usd+part, max(guessed, guess)
	}
	return usd, guessed
}

// usage prefers the config's prices to the CLI's own estimate, and that to the built-in prices.
func (w *watcher) usage() Usage {
	usage := Usage{InputTokens: int(w.tokens.input), OutputTokens: int(w.tokens.output), Billing: w.billing}
	if w.paid && w.agent.settings.Billing == "" || w.overage && w.billing == config.Subscription {
		usage.Billing = config.Metered
	}
	estimate, guessed := w.estimate(w.byModel, usage.Billing)
	usage.CostUSD, usage.Unpriced = estimate, guessed
	if _, configured := w.priceList().configured(); w.costUSD > 0 && (!configured || w.tokens == tokens{}) {
		usage.CostUSD, usage.Unpriced = w.costUSD, ""
	}
	if usage.Billing != config.Metered {
		return usage
	}
	if w.overage && w.billing == config.Subscription && estimate > 0 {
		covered, _ := w.estimate(w.covered, usage.Billing)
		usage.CoveredUSD = usage.CostUSD * min(covered/estimate, 1)
		usage.CostUSD -= usage.CoveredUSD
	}
	usage.Unreported = w.tokens == tokens{} && w.costUSD == 0 && (w.worked || w.finished && w.failure == nil)
	if usage.Unpriced == "" && (usage.Unreported || w.worked && !w.counted) {
		usage.Unpriced = w.agent.name + " ended without reporting all that it had used"
	}
	return usage
}
