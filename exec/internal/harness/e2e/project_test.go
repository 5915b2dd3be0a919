// Package e2e drives the built git-ddx with real agents against a scripted model server. The built-in
// agent is always tested; scripts/test-agents.sh adds the agent CLIs.
package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/exec/internal/harness/modeltest"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

// key is the only credential that any agent here is given.
const key = "made-up-model-key"

var binary = os.Getenv("DDX_TEST_BINARY")

func TestMain(m *testing.M) {
	if binary == "" {
		dir, err := os.MkdirTemp("", "git-ddx-test-")
		if err != nil {
			panic(err)
		}
		defer func() { _ = os.RemoveAll(dir) }()
		binary = filepath.Join(dir, "git-ddx")
		if out, err := exec.Command("go", "build", "-o", binary, "github.com/git-ddx/git-ddx/cmd/git-ddx").CombinedOutput(); err != nil {
			panic(fmt.Sprintf("cannot build git-ddx: %v\n%s", err, out))
		}
	}
	m.Run()
}

// agent is a harness under test.
type agent struct {
	name string
	// cheap implements and strong reviews. Each also picks its steps out of a script.
	cheap, strong string
	// connect points the harness at the project's server, and returns settings for the config.
	connect func(p *project) string
	// timeout is long enough for it to start and make two requests on a busy machine.
	timeout string
}

// program is the CLI behind the harness.
func (a agent) program() string { return strings.TrimSuffix(a.name, "-acp") }

// assertCost checks what some requests cost, or that the cost is said to be unknown if the agent reports none.
func (a agent) assertCost(t *testing.T, requests float64, s summary) {
	if a.name == "gemini-acp" {
		assert.Contains(t, s.stderr, "without reporting")
		return
	}
	assert.InDelta(t, requests*requestCost, s.CostUSD, 1e-4)
	assert.NotContains(t, s.stderr, "unknown")
}

const prices = "prices: {default: {input: 3, cached_input: 0.3, output: 15}}"

// requestCost is what one scripted request costs at those prices.
const requestCost = ((modeltest.InputTokens-modeltest.CachedTokens)*3 + modeltest.CachedTokens*0.3 + modeltest.OutputTokens*15) / 1e6

var builtin = agent{name: "agent", cheap: "cheap", strong: "strong", timeout: "6s", connect: func(p *project) string {
	p.env = append(p.env, "MOCK="+key)
	return fmt.Sprintf("providers:\n  mock: {base_url: '%s/v1', api_key_env: MOCK, %s}\n", p.server.URL, prices)
}}

var agents = []agent{builtin}

func eachAgent(t *testing.T, test func(*testing.T, agent)) {
	t.Parallel()
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			test(t, a)
		})
	}
}

type steps = []modeltest.Step

// project is a repository with one bead, in an environment of its own.
type project struct {
	*testing.T
	dir, root string
	env       []string
	server    *modeltest.Server
	bead      string
}

func newProject(t *testing.T, a agent, implementer, reviewer steps) *project {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	env, err := gittest.Env(dir)
	require.NoError(t, err)
	p := &project{T: t, dir: dir, root: filepath.Join(dir, "repo"), env: append(env, "TMPDIR="+filepath.Join(dir, "tmp"))}
	p.server = modeltest.Start(t, modeltest.Script{filepath.Base(a.cheap): implementer, filepath.Base(a.strong): reviewer})
	p.link("git-ddx", binary)
	p.write("../tmp/.keep", "")
	p.write("../home/.ddx.yml", "sandbox: {mode: off}\n") // until a test turns it on
	p.write("README.md", "# App\n")
	settings := a.connect(p)
	p.git("init", "--quiet")
	p.commit()
	p.git("ddx", "init")
	effort := ", effort: low"
	if a.program() == "gemini" {
		effort = ""
	}
	p.write(".ddx/config.yaml", fmt.Sprintf("tiers:\n  - {power: 3, harness: %[1]s, model: %[2]s%[4]s}\n  - {power: 9, harness: %[1]s, model: %[3]s}\n%[5]s",
		a.name, a.cheap, a.strong, effort, settings))
	p.commit()
	p.bead = p.git("ddx", "bead", "create", "Add a greeting", "--acceptance", "hello.txt says hello")
	return p
}

func (p *project) link(name, target string) {
	require.NoError(p, os.Symlink(target, filepath.Join(p.dir, "bin", name)))
}

// write makes a file, by a path relative to the repository.
func (p *project) write(name, content string) {
	file := filepath.Join(p.root, name)
	require.NoError(p, os.MkdirAll(filepath.Dir(file), 0o777))
	require.NoError(p, os.WriteFile(file, []byte(content), 0o666))
}

func (p *project) read(name string) string {
	data, err := os.ReadFile(filepath.Join(p.root, name))
	require.NoError(p, err)
	return string(data)
}

func (p *project) configure(lines string) {
	p.write(".ddx/config.yaml", p.read(".ddx/config.yaml")+lines+"\n")
}

func (p *project) commit() {
	p.git("add", "--all")
	p.git("commit", "--quiet", "--message=Prepare")
}

func (p *project) exits(status int, args ...string) (out, complaints string) {
	p.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(p.Context(), filepath.Join(p.dir, "bin", "git"), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.root, p.env, &stdout, &stderr
	err := cmd.Run()
	require.Equal(p, status, cmd.ProcessState.ExitCode(), "git %s: %v\n%s%s%s", args, err, &stdout, &stderr, p.logs())
	return strings.TrimSpace(stdout.String()), stderr.String()
}

func (p *project) git(args ...string) string {
	p.Helper()
	out, _ := p.exits(0, args...)
	return out
}

// logs returns the ends of the agents' logs, to explain a failure.
func (p *project) logs() (text string) {
	files, _ := filepath.Glob(filepath.Join(p.root, ".ddx/executions/*/*.log"))
	for _, file := range files {
		data, _ := os.ReadFile(file)
		text += fmt.Sprintf("\n%s:\n%s", filepath.Base(file), data[max(0, len(data)-2000):])
	}
	return text
}

type summary struct {
	stderr string

	Attempts, Successes int
	CostUSD             float64 `json:"cost_usd"`
	StopReason          string  `json:"stop_reason"`
	Results             []struct {
		Status, Detail, Model string
		PreserveRef           string `json:"preserve_ref"`
	}
}

func (p *project) work(status int, args ...string) (s summary) {
	p.Helper()
	out, stderr := p.exits(status, append([]string{"ddx", "work", "--local", "--json"}, args...)...)
	require.NoError(p, json.Unmarshal([]byte(out), &s))
	s.stderr = stderr
	return s
}

func (p *project) state() string {
	var bead struct{ State string }
	require.NoError(p, json.Unmarshal([]byte(p.git("ddx", "bead", "show", p.bead, "--json")), &bead))
	return bead.State
}

// evidence returns the content of every object that refs/ddx/* reaches.
func (p *project) evidence() string {
	var all strings.Builder
	for line := range strings.Lines(p.git("rev-list", "--objects", "--glob=refs/ddx/*")) {
		all.WriteString(p.git("cat-file", "-p", strings.Fields(line)[0]) + "\n")
	}
	return all.String()
}

// find returns the files of a given name in the repository and its worktrees.
func (p *project) find(name string) (found []string) {
	require.NoError(p, filepath.WalkDir(p.dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Name() == name {
			found = append(found, path)
		}
		return err
	}))
	return found
}

// processes returns the command lines of those that run in a worktree, where there is a /proc to ask.
func (p *project) processes() (found []string) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		if dir, _ := os.Readlink(link); strings.HasPrefix(dir, p.dir+"/") {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(link), "cmdline"))
			found = append(found, string(command))
		}
	}
	return found
}
