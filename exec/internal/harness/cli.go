package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/clip"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// preamble begins every prompt, so that no CLI takes a leading "/name" for one of its commands.
const preamble = "You are running unattended: nobody can answer a question.\n\n"

// Some CLIs wait out a provider's limit for hours. They get this long, and less if nothing would be
// lost by stopping them, before the limit is reported and the loop decides what to do about it.
const (
	patienceAtStart = 20 * time.Second
	patienceAtWork  = 3 * time.Minute
)

// cli is what sets one coding-agent program apart from the others.
type cli struct {
	name    string // of the harness and of the program
	npm     string
	tiers   []config.Tier
	stop    syscall.Signal // if not SIGTERM
	prepare func(c call) (invocation, error)
	// read takes a line of stdout, and readStderr, which may be nil, a line of stderr.
	read, readStderr func(r *report, line []byte)
	// explain, which may be nil, classifies a failure by the exit status.
	explain func(r *report, exitStatus int, stderr string)
	// subscribed, which may be nil, reports a login that is not charged by the token.
	subscribed func(ctx context.Context, c call) bool
}

// clis are in order of preference.
func clis() []cli { return []cli{claude(), codex(), gemini(), opencode()} }

func findCLI(name string) *cli {
	for _, c := range clis() {
		if c.name == name {
			return &c
		}
	}
	return nil
}

// call is one run of a CLI.
type call struct {
	Request
	tier    config.Tier
	program string
	scratch string // a folder that lasts as long as the run
}

// invocation is how a CLI is started for a call.
type invocation struct {
	args, env []string
	prompt    string
}

// ask runs the CLI for something other than work, and returns what it printed.
func (c call) ask(ctx context.Context, args ...string) (stdout, stderr string) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	out, errs := clip.NewBuffer(1<<16), clip.NewBuffer(1<<16)
	// Run elsewhere than in the worktree, whose settings are an agent's to write. No answer means "no".
	_, _ = c.Procs.Run(ctx, proc.Command{
		Argv: append([]string{c.program}, args...), Dir: c.scratch, Env: environment(c.tier, c.Request), Stdout: out, Stderr: errs,
	})
	return out.String(), errs.String()
}

// tierArgs returns the tier's own arguments. A read-only run gets them without the flags that would
// let it write, and without those flags' values.
func (c call) tierArgs(widening ...string) []string {
	var kept []string
	dropping := false
	for _, arg := range c.tier.Args {
		if name, _, _ := strings.Cut(arg, "="); strings.HasPrefix(arg, "-") {
			dropping = c.ReadOnly && slices.Contains(widening, name)
		}
		if !dropping {
			kept = append(kept, arg)
		}
	}
	return kept
}

// flag returns a flag with its value, or nothing if there is no value.
func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name + "=" + value}
}

// escapeMentions stops a CLI from replacing "@path" in a prompt with the file of that name.
func escapeMentions(prompt string) string {
	if !strings.Contains(prompt, "@") {
		return prompt
	}
	return "A backslash has been put before each at sign below. It is not part of the text or of any file.\n\n" + strings.ReplaceAll(prompt, "@", `\@`)
}

// cliAgent is a tier that runs on a CLI.
type cliAgent struct {
	cli
	tier     config.Tier
	settings config.Harness
	program  string
	// patience is how long the CLI may wait out an error.
	patience func(worked bool) time.Duration
}

func defaultPatience(worked bool) time.Duration {
	if worked {
		return patienceAtWork
	}
	return patienceAtStart
}

func (a cliAgent) Account() string {
	if provider, _, ok := strings.Cut(a.tier.Model, "/"); ok && a.name == "opencode" {
		return account(a.name+"/"+provider, a.tier)
	}
	return account(a.name, a.tier)
}

func (a cliAgent) Run(ctx context.Context, req Request) Outcome {
	scratch, err := os.MkdirTemp("", "ddx-agent-")
	if err != nil {
		return Outcome{Failure: fail(Missing, err.Error())}
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	c := call{Request: req, tier: a.tier, program: a.program, scratch: scratch}
	billing := cmp.Or(a.settings.Billing, config.Metered)
	if a.settings.Billing == "" && a.subscribed != nil && a.subscribed(ctx, c) {
		billing = config.Subscription
	}
	if billing != config.Metered {
		c.BudgetUSD = 0
	}
	how, err := a.prepare(c)
	if err != nil {
		return Outcome{Failure: fail(Missing, err.Error())}
	}
	_, _ = fmt.Fprintf(req.Log, "%s%s %s\n", logHeader, a.name, strings.Join(strings.Fields(strings.Join(how.args, " ")), " "))

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := &watcher{agent: a, req: req, billing: billing, stop: stop}
	w.show = func(s step) { w.activity = cmp.Or(s.activity(req.Dir), w.activity) }
	complaints := clip.NewBuffer(4096)
	stdout := &lines{each: func(line []byte) { w.take(line, a.read) }}
	stderr := &lines{each: func(line []byte) { _, _ = complaints.Write(line); w.take(line, a.readStderr) }}
	status, err := req.Procs.Run(running, proc.Command{
		Argv:   append([]string{a.program}, how.args...),
		Dir:    req.Dir,
		Env:    append(environment(a.tier, req), how.env...),
		Stdin:  preamble + how.prompt,
		Stdout: stdout,
		Stderr: stderr,
		Stop:   a.stop,
	})
	stdout.flush()
	stderr.flush()
	w.stopWaiting()
	failure := w.verdict(running, status, err, complaints.String())
	return Outcome{Answer: w.answer, Usage: w.usage(), Failure: failure}
}

// watcher follows a running CLI, and stops it when it has spent its budget or waited too long.
type watcher struct {
	agent   cliAgent
	req     Request
	billing config.Billing
	stop    context.CancelCauseFunc

	mu sync.Mutex
	report
	activity string
	waiting  *time.Timer
}

func (w *watcher) take(line []byte, read func(*report, []byte)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, _ = w.req.Log.Write(line)
	if read == nil {
		return
	}
	wasRetrying := w.retrying
	read(&w.report, line)
	usage := w.usage()
	if w.req.Progress != nil {
		w.req.Progress(cmp.Or(w.activity, "thinking"), usage.CostUSD)
	}
	if spent := overBudget(usage, w.req.BudgetUSD); spent != nil && !w.finished {
		w.stop(spent)
	}
	if failure := w.retrying; failure != wasRetrying {
		w.stopWaiting()
		switch {
		case failure == nil:
		case failure.Cause == Credentials || time.Until(failure.ResetAt) > w.agent.patience(w.worked):
			w.stop(failure)
		default:
			w.waiting = time.AfterFunc(w.agent.patience(w.worked), func() { w.stop(failure) })
		}
	}
}

func (w *watcher) stopWaiting() {
	if w.waiting != nil {
		w.waiting.Stop()
	}
}

// verdict judges a run by its last event. The exit status alone says little: these programs exit 0
// after failing, and use statuses that look like signals.
func (w *watcher) verdict(ctx context.Context, status int, err error, stderr string) *Failure {
	var stopped *Failure
	switch {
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

func (w *watcher) usage() Usage {
	a := w.agent
	usage := Usage{InputTokens: w.tokens.input, OutputTokens: w.tokens.output, CostUSD: w.costUSD, Billing: w.billing}
	if w.paid && a.settings.Billing == "" {
		usage.Billing = config.Metered
	}
	list := tariff{a.settings.Prices, a.tier.Model, "harnesses." + a.name}
	usd, priced := list.cost(w.tokens)
	if priced {
		usage.CostUSD = usd
	}
	switch {
	case usage.Billing != config.Metered:
	case w.worked && !w.counted:
		usage.Unpriced = fmt.Sprintf("%s ended without reporting all that it had used, so --max-cost does not count that part", a.name)
	case !priced && w.costUSD == 0 && w.tokens != tokens{}:
		usage.Unpriced = list.missing()
	}
	return usage
}
