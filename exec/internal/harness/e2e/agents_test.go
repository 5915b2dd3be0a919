package e2e

import (
	"fmt"
	"net/http"
	"path"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/git-ddx/git-ddx/exec/internal/harness/modeltest"
)

var (
	greet   = modeltest.Step{Write: "hello.txt", Content: "hello\n"}
	done    = modeltest.Step{Say: "Added the greeting."}
	approve = modeltest.Step{Say: `{"verdict":"APPROVE","summary":"It greets.","findings":[]}`}

	fileAndAsk = modeltest.Step{Shell: "git ddx bead create 'A follow-up' --id follow-up && git ddx ask 'In which language?'"}
)

func TestImplementsReviewsAndLands(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		p := newProject(t, a, steps{greet, {Shell: "git ddx bead create 'A follow-up' && echo by shell >shell.txt"}, done}, steps{approve})
		p.write("notes.md", "the text of the notes")
		p.commit()
		p.git("ddx", "bead", "update", p.bead, "--description", "Write to a@example.com and not to @notes.md")
		s := p.work(0, "--once")
		require.Equal(t, 1, s.Successes)
		assert.Equal(t, "closed", p.state())
		assert.Equal(t, "hello.txt\nshell.txt", p.git("show", "--name-only", "--format=", "--", ":!.ddx"))
		assert.Contains(t, p.git("show", "--name-only", "--format="), p.bead)
		assert.Contains(t, p.git("ddx", "bead", "list"), "A follow-up", "which the agent filed from its own shell")
		assert.Equal(t, "hello\n", p.read("hello.txt"))
		assert.Empty(t, p.git("status", "--porcelain"))
		a.assertCost(t, 4, s)

		sent := p.server.Requests(path.Base(a.cheap))[0].Body.Raw
		assert.Regexp(t, `a(\\\\)?@example.com`, sent)
		assert.NotContains(t, sent, "the text of the notes")
		if a.program() != "gemini" {
			assert.Regexp(t, `effort":"low"`, sent)
		}
	})
}

func TestAnAgentFilesABeadAsksAndGoesOnWithTheAnswer(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		p := newProject(t, a, steps{fileAndAsk, {Say: "I have asked."}}, nil)
		s := p.work(3, "--once", "--no-review")
		require.Len(t, s.Results, 1)
		require.Equal(t, "needs_input", s.Results[0].Status, p.logs())
		assert.Contains(t, p.git("ddx", "status"), "In which language?")

		p.git("ddx", "answer", p.bead, "In plain English.")
		p.server.Follow(path.Base(a.cheap), steps{greet, done})
		require.Equal(t, 1, p.work(0, "--once", "--no-review").Successes)
		requests := p.server.Requests(path.Base(a.cheap))
		assert.Contains(t, requests[len(requests)-1].Body.Raw, "In plain English.")
		assert.Contains(t, p.git("ddx", "bead", "show", "follow-up"), "A follow-up")
	})
}

func TestAReviewerThatTriesToWriteChangesNothing(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		p := newProject(t, a, steps{greet, done}, nil)
		// The loop resets the worktree afterwards, so only a file elsewhere can show that the shell ran.
		outside := p.root + "/by-shell"
		reviewer := steps{{Write: "by-tool", Content: "x\n"}, {Shell: "touch by-shell " + outside}, approve}
		p.server.Follow(path.Base(a.strong), reviewer)
		require.Equal(t, 1, p.work(0).Successes)
		assert.Len(t, p.server.Requests(path.Base(a.strong)), len(reviewer), "one review, which went to its end")
		assert.Empty(t, append(p.find("by-tool"), p.find("by-shell")...))
	})
}

func TestBadCredentialsStopAtTheFirstBead(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		p := newProject(t, a, steps{{Status: http.StatusUnauthorized}}, steps{approve})
		p.git("ddx", "bead", "create", "Another", "--priority", "4")
		s := p.work(1)
		assert.Equal(t, "credentials", s.StopReason)
		assert.LessOrEqual(t, len(s.Results), 1)
		assert.Equal(t, "ready", p.state())
	})
}

func TestARateLimitStopsTheDrain(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		p := newProject(t, a, steps{{Status: http.StatusTooManyRequests, RetryAfter: 3600}}, steps{approve})
		assert.Equal(t, "rate_limit", p.work(4).StopReason)
		assert.Equal(t, "ready", p.state())
		assert.Empty(t, p.server.Requests(path.Base(a.strong)), "the other tier is on the same account")
	})
}

func TestATimeoutKeepsTheWorkAndLeavesNothingRunning(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		p := newProject(t, a, steps{greet, {Shell: "sleep 200"}, {Hang: true}}, steps{approve})
		p.configure("timeout: " + a.timeout)
		s := p.work(3, "--once")
		require.Len(t, s.Results, 1)
		assert.Equal(t, "execution_failed", s.Results[0].Status)
		assert.Equal(t, "hello", p.git("show", s.Results[0].PreserveRef+":hello.txt"))
		assert.Empty(t, p.processes())
		if a.name == "codex" || a.program() == "gemini" {
			assert.Contains(t, s.stderr, "without reporting")
		} else {
			assert.GreaterOrEqual(t, s.CostUSD, requestCost*0.9)
		}
	})
}

func TestAnUnknownModelStopsTheLoop(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		p := newProject(t, a, steps{done}, steps{approve})
		assert.Equal(t, "unknown_model", p.work(1, "--model", "mock/no-such-thing").StopReason)
		assert.Equal(t, "ready", p.state())
	})
}

func TestSecretsAreInNoObject(t *testing.T) {
	const planted, copied = `planted "key" 0123456789`, "copied-value-0123456789"
	eachAgent(t, func(t *testing.T, a agent) {
		p := newProject(t, a,
			steps{greet, {Shell: "env; cat .env; echo the end"}, {Say: "I saw " + planted + " and " + key}},
			steps{{Say: `{"verdict":"APPROVE","summary":"It leaks ` + copied + `.","findings":[]}`}})
		p.env = append(p.env, "DEPLOY_TOKEN="+planted)
		p.write(".gitignore", ".env\n")
		p.write(".worktreeinclude", ".env\n")
		p.write(".env", "SERVICE="+copied+"\n")
		p.configure("checks: [env]")
		p.commit()
		require.Equal(t, 1, p.work(0).Successes)
		evidence := p.evidence() + p.git("log") + p.read(".ddx/beads/"+p.bead+".jsonl")
		assert.Contains(t, evidence, "DEPLOY_TOKEN=[masked]")
		assert.Contains(t, evidence, "SERVICE=[masked]")
		assert.Contains(t, evidence, "I saw [masked] and [masked]")
		assert.Empty(t, regexp.MustCompile(`.{0,80}(planted|copied-value|`+key+`).{0,80}`).FindAllString(evidence, -1))
	})
}

func TestTheCostCapStopsARunAndTheLoop(t *testing.T) {
	t.Parallel()
	p := newProject(t, builtin, steps{greet}, steps{approve})
	p.git("ddx", "bead", "create", "Another", "--priority", "4")
	s := p.work(4, "--max-cost", fmt.Sprint(2.5*requestCost))
	assert.Equal(t, "cost_cap", s.StopReason)
	assert.InDelta(t, 3*requestCost, s.CostUSD, 1e-4)
	assert.Len(t, p.server.Requests(""), 3)
	assert.Equal(t, "ready", p.state())
}

func TestARateLimitMovesToAnotherAccount(t *testing.T) {
	t.Parallel()
	p := newProject(t, builtin, steps{{Status: http.StatusTooManyRequests, RetryAfter: 3600}}, nil)
	other := modeltest.Start(t, modeltest.Script{"spare": {greet, done}, "strong": {approve}})
	p.write(".ddx/config.yaml", fmt.Sprintf(`tiers:
  - {power: 3, harness: agent, provider: first, model: cheap}
  - {power: 4, harness: agent, provider: second, model: spare}
  - {power: 9, harness: agent, provider: second, model: strong}
providers: {first: {base_url: %q}, second: {base_url: %q}}`, p.server.URL, other.URL))
	s := p.work(0)
	assert.Equal(t, "spare", s.Results[len(s.Results)-1].Model)
	assert.Equal(t, "closed", p.state())
}

func TestAKeyAndAModelAreEnough(t *testing.T) {
	t.Parallel()
	p := newProject(t, builtin, nil, nil)
	p.server.Follow("only", steps{{Write: greet.Write, Content: greet.Content, Once: true}, approve})
	p.write(".ddx/config.yaml", "version: 1\n")
	p.env = append(p.env, "OPENAI_API_KEY="+key, "OPENAI_BASE_URL="+p.server.URL)
	s := p.work(0, "--once", "--harness", "agent", "--model", "the/only")
	assert.Equal(t, 1, s.Successes)
	assert.Contains(t, s.stderr, "the price of model 'the/only' is unknown")
}

func TestDoctorTriesEachTier(t *testing.T) {
	eachAgent(t, func(t *testing.T, a agent) {
		p := newProject(t, a, nil, nil)
		// Some CLIs refuse to replace a file that they have not read, so the shell edits.
		work := modeltest.Step{Shell: "echo hello >greeting.txt; git hash-object seed.txt >stamp.txt", Once: true}
		p.server.Follow(path.Base(a.cheap), steps{work, approve})
		p.server.Follow(path.Base(a.strong), steps{done})
		out, stderr := p.exits(1, "ddx", "doctor", "--live", "--json")
		assert.Contains(t, stderr, "This costs a little")
		trials := gjson.Get(out, `findings.#(check=="live")#`)
		status := "warning"
		if a.name != "gemini-acp" { // which reports no cost
			status = "ok"
			assert.InDelta(t, 3*requestCost, trials.Get("0.trial.cost_usd").Float(), 1e-4)
		}
		assert.JSONEq(t, `[["`+status+`",true,true,"APPROVE","metered"],["error",false,false,"","metered"]]`,
			trials.Get("#.[status,trial.edited,trial.ran_command,trial.verdict,trial.billing]").Raw, out)
		log, _ := p.exits(0, "ddx", "log", "--json")
		assert.JSONEq(t, "[]", log, "a trial is no attempt")
	})
}
