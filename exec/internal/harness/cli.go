package harness

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// preamble begins every prompt, so that no CLI takes a leading "/name" for one of its commands.
const preamble = "You are running unattended: nobody will answer a question that you put in your reply.\n\n"

// Some CLIs wait out a provider's limit for hours. They get this long, and less if nothing would be
// lost by stopping them, before the limit is reported and the loop decides what to do about it.
const (
	patienceAtStart = 20 * time.Second
	patienceAtWork  = 3 * time.Minute
)

// defaultLinger is how long a CLI has to exit by itself after its final result.
const defaultLinger = 10 * time.Second

// cli is what sets one coding-agent program apart from the others.
type cli struct {
	name    string // of the harness and of the program
	npm     string
	tiers   []config.Tier
	stop    syscall.Signal // if not SIGTERM
	prepare func(c call) (invocation, error)
	// limit, which may be nil, is the part of prepare that also applies when the program is run for ACP.
	limit func(c call) (invocation, error)
	// acp says that the program is spoken to by the Agent Client Protocol, and not given a prompt on stdin.
	acp bool
	// needs says what a tier must be given in the sandbox.
	needs func(config.Tier) sandbox.Needs
	// loginOutside, which may be nil, says why a tier would not be logged in there.
	loginOutside func(config.Tier) error
	// model, which may be nil, returns the model that the CLI's settings choose for a tier, or "".
	model func(config.Tier) string
	// ownLimit is set if the CLI itself stops a metered run at Request.BudgetUSD.
	ownLimit bool
	// noEffort, for a CLI that takes no effort level, says what to do instead.
	noEffort string
	// manyProviders is set if models are named "provider/model", each provider with limits of its own.
	manyProviders bool
	// read takes a line of stdout, and readStderr, which may be nil, a line of stderr.
	read, readStderr func(r *report, line []byte)
	// logger, which may be nil, replaces logging each line as it is.
	logger func(io.Writer) logger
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
	linger   time.Duration
}

func defaultPatience(worked bool) time.Duration {
	if worked {
		return patienceAtWork
	}
	return patienceAtStart
}

func (a cliAgent) Account() string {
	if provider, _, ok := strings.Cut(a.tier.Model, "/"); ok && a.manyProviders {
		return account(a.name+"/"+provider, a.tier)
	}
	return account(a.name, a.tier)
}

func (a cliAgent) Run(ctx context.Context, req Request) Outcome {
	scratch, err := os.MkdirTemp(req.TempDir, "ddx-agent-")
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
	speaker := a.name
	if a.acp {
		speaker = acpName
	}
	_, _ = fmt.Fprintf(req.Log, "%s%s %s\n", logHeader, speaker,
		strings.Join(strings.Fields(strings.Join(how.args, " ")), " "))

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	w := &watcher{agent: a, req: req, log: verbatim{req.Log}, billing: billing, stop: stop}
	if a.model != nil {
		w.model = a.model(a.tier)
	}
	if a.logger != nil {
		w.log = a.logger(req.Log)
	}
	w.show = func(s step) { w.activity = cmp.Or(s.activity(req.seenDir()), w.activity) }
	complaints := clip.NewBuffer(4096)
	stdout := &lines{each: func(line []byte) { w.take(line, a.read) }}
	stderr := &lines{each: func(line []byte) { _, _ = complaints.Write(line); w.take(line, a.readStderr) }}
	cmd := proc.Command{
		Argv:   append([]string{a.program}, how.args...),
		Dir:    req.Dir,
		Env:    append(environment(a.tier, req), how.env...),
		Stdin:  strings.NewReader(preamble + how.prompt),
		Stdout: stdout,
		Stderr: stderr,
		Stop:   a.stop,
	}
	var status int
	if a.acp {
		status, err = converse(running, c, w, cmd, preamble+how.prompt)
	} else {
		status, err = req.Procs.Run(running, cmd)
	}
	stdout.flush()
	stderr.flush()
	w.log.flush()
	w.stopTimer()
	failure := w.verdict(running, status, err, complaints.String())
	for i, call := range w.denied {
		w.denied[i] = step{called, call}.activity(req.seenDir())
	}
	return Outcome{Answer: w.answer, Usage: w.usage(), Failure: failure, Denied: w.denied}
}
