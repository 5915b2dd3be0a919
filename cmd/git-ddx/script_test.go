package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

// binary is the program under test. It is built in the same variant as the tests, and with the
// race detector if they are.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "git-ddx-test-")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "git-ddx")
	code := 1
	if out, err := buildCommand().CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "cannot build git-ddx: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	// A script does not see every exit status, so races are reported in files.
	reports, _ := filepath.Glob(raceLog() + ".*")
	for _, name := range reports {
		report, _ := os.ReadFile(name)
		fmt.Fprintf(os.Stderr, "FAIL: a data race in git-ddx:\n%s", report)
		code = 1
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func buildCommand() *exec.Cmd {
	build := exec.Command("go", "build", "-trimpath", "-o", binary)
	if gitstore.Libgit2Version() != "" {
		build.Args = append(build.Args, "-tags=libgit2")
	}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build.Args = append(build.Args, "-race")
	}
	return build
}

// raceLog is the race detector's log; each process adds its ID to the name.
func raceLog() string { return binary + "-race" }

// sealedEnv returns an environment under dir whose PATH also has git-ddx, ddx and the scripted agent.
func sealedEnv(dir string) ([]string, error) {
	env, err := gittest.Env(dir)
	if err != nil {
		return nil, err
	}
	testdata, err := filepath.Abs("testdata")
	for name, target := range map[string]string{
		"git-ddx": binary, "ddx": binary, "scripted-agent": filepath.Join(testdata, "scripted-agent"), "journey": filepath.Join(testdata, "journey.sh"),
		"user-state": filepath.Join(testdata, "user-state.sh"),
	} {
		err = errors.Join(err, os.Symlink(target, filepath.Join(dir, "bin", name)))
	}
	// By default the race detector sleeps for a second at each exit.
	return append(env, "WORK="+dir, "GORACE=atexit_sleep_ms=0 log_path="+raceLog()), err
}

// TestScripts runs the stories in testdata/script; testdata/README.md lists the commands they have.
func TestScripts(t *testing.T) { runScripts(t, noSandbox, "*") }

// sandboxKind is what $SANDBOX holds in a script.
type sandboxKind string

const (
	noSandbox  sandboxKind = ""
	bubblewrap sandboxKind = "bubblewrap"
	landlock   sandboxKind = "Landlock"
)

// TestScriptsInSandbox runs some of the stories again under each sandbox. Landlock is used when PATH has no bwrap.
func TestScriptsInSandbox(t *testing.T) {
	for kind, works := range map[sandboxKind]func() bool{bubblewrap: hasSandbox, landlock: hasLandlock} {
		t.Run(string(kind), func(t *testing.T) {
			if !works() && !gittest.InCI() {
				t.Skip("it cannot run here")
			}
			runScripts(t, kind, "../confined/*", "isolation_*", "repository_*", "hooks_husky", "plan", "steer_ask", "steer_split",
				"steer_context", "work_checks", "work_hangs", "work_interrupt", "work_message_hook", "work_worktree")
		})
	}
}

func runScripts(t *testing.T, sandbox sandboxKind, patterns ...string) {
	var files []string
	for _, pattern := range patterns {
		found, _ := filepath.Glob("testdata/script/" + pattern + ".txtar")
		require.NotEmpty(t, found, pattern)
		files = append(files, found...)
	}
	runFiles(t, sandbox, files, "SANDBOX="+string(sandbox))
}

func runFiles(t *testing.T, sandbox sandboxKind, files []string, variables ...string) {
	config, err := os.ReadFile("testdata/config.yaml")
	require.NoError(t, err)
	scripts, err := filepath.Abs("../../scripts")
	require.NoError(t, err)
	husky, err := filepath.Abs("../../build/husky/node_modules/husky/bin.js") // installed by 'make test'
	require.NoError(t, err)
	commands := map[string]func(*testscript.TestScript, bool, []string){
		"project": func(ts *testscript.TestScript, _ bool, args []string) {
			settings := config
			if sandbox != noSandbox {
				on := fmt.Appendf(nil, "{env: [WORK], write: [%q]}", ts.Getenv("WORK"))
				settings = bytes.Replace(config, []byte("{mode: off}"), on, 1)
			}
			if sandbox == bubblewrap {
				scriptUse(ts, false, []string{"bwrap"})
			}
			scriptProject(ts, settings, args)
		},
		"setting": scriptSetting,
		"exits":   scriptExits,
		"capture": scriptCapture,
		"json":    scriptJSON,
		"await":   scriptAwait,
		"use":     scriptUse,
		"serve":   scriptServe,
		"spawn":   scriptSpawn,
		"signal":  scriptSignal,
		"reap":    scriptReap,
		"beads":   scriptBeads,
		"publish": scriptPublish,
		"forge":   scriptForge,
		"board":   scriptBoard,
	}
	testscript.Run(t, testscript.Params{
		Files:               files,
		RequireExplicitExec: true,
		Cmds:                commands,
		Setup: func(e *testscript.Env) error {
			env, err := sealedEnv(e.WorkDir)
			e.Vars = append(env, "TMPDIR="+e.Getenv("TMPDIR"), "SCRIPTS="+scripts, "$=$", "HUSKY_BIN="+husky)
			e.Vars = append(e.Vars, variables...)
			return err
		},
		Condition: func(name string) (bool, error) {
			if kind, ok := strings.CutPrefix(name, "in:"); ok {
				return sandboxKind(kind) == sandbox, nil
			}
			return scriptCondition(name, husky)
		},
	})
}

// scriptCondition says whether a tool is there. In CI it is an error if it is not.
func scriptCondition(name, husky string) (bool, error) {
	var found bool
	switch program, isProgram := strings.CutPrefix(name, "has:"); {
	case isProgram:
		found = gittest.Find(program) != ""
	case name == "sandbox":
		found = hasSandbox()
	case name == "landlock":
		found = hasLandlock()
	case name == "husky":
		found = exists(husky)
	case name == "reftable" && os.Getenv("DDX_TEST_GIT") == "": // CI runs the script again with a recent git
		return hasReftable(), nil
	case name == "reftable":
		found = hasReftable()
	default:
		return false, fmt.Errorf("unknown condition %q", name)
	}
	if !found && gittest.InCI() {
		return false, errors.New("the tool is missing, and CI skips no test")
	}
	return found, nil
}

var hasSandbox = sync.OnceValue(func() bool {
	return exec.Command(gittest.Find("bwrap"), "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "/bin/true").Run() == nil
})

func hasLandlock() bool {
	version, err := ll.LandlockGetABIVersion()
	return err == nil && version >= 2
}

var hasReftable = sync.OnceValue(func() bool {
	dir, _ := os.MkdirTemp("", "reftable-")
	defer func() { _ = os.RemoveAll(dir) }()
	env, _ := gittest.Env(dir)
	cmd := exec.Command(filepath.Join(dir, "bin", "git"), "init", "--ref-format=reftable", filepath.Join(dir, "repo"))
	cmd.Env = env
	return cmd.Run() == nil
})

func scriptProject(ts *testscript.TestScript, config []byte, initArgs []string) {
	ts.Check(os.MkdirAll(ts.MkAbs(".ddx"), 0o777))
	for name, content := range map[string]string{
		"README.md": "# App\n", ".ddx/config.yaml": string(config), ".ddx/.gitattributes": "beads/*.jsonl merge=union text eol=lf\n",
	} {
		if _, err := os.Stat(ts.MkAbs(name)); err != nil {
			ts.Check(os.WriteFile(ts.MkAbs(name), []byte(content), 0o666))
		}
	}
	ts.Check(ts.Exec("git", append([]string{"init", "--quiet"}, initArgs...)...))
	ts.Check(ts.Exec("git", "add", "--all"))
	ts.Check(ts.Exec("git", "commit", "--quiet", "--message=Start"))
}

// scriptSetting replaces or adds one-line settings in the project's config.
func scriptSetting(ts *testscript.TestScript, _ bool, lines []string) {
	config := ts.ReadFile(".ddx/config.yaml")
	for _, line := range lines {
		key, _, _ := strings.Cut(line, ":")
		config = regexp.MustCompile(`(?m)^`+key+`:.*\n( .*\n)*`).ReplaceAllString(config, "") + line + "\n"
	}
	ts.Check(os.WriteFile(ts.MkAbs(".ddx/config.yaml"), []byte(config), 0o666))
}

func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit status %d, want %s", code, args[0])
	}
}

func scriptCapture(ts *testscript.TestScript, _ bool, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		value = jsonAt(ts, args[1])
	}
	if value == "" {
		ts.Fatalf("nothing to capture")
	}
	ts.Setenv(args[0], value)
}

func scriptJSON(ts *testscript.TestScript, negated bool, args []string) {
	got := jsonAt(ts, args[0])
	if regexp.MustCompile(`(?s)^(?:`+args[1]+`)$`).MatchString(got) == negated {
		ts.Fatalf("%s is %q", args[0], got)
	}
}

// scriptAwait repeats a command until it succeeds. The limit only keeps a broken test from hanging.
func scriptAwait(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(90 * time.Second); ts.Exec(args[0], args[1:]...) != nil; time.Sleep(40 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting")
		}
	}
}

func scriptUse(ts *testscript.TestScript, _ bool, programs []string) {
	for _, name := range programs {
		path := gittest.Find(name)
		if path == "" {
			ts.Fatalf("%s is not installed; run 'make setup'", name)
		}
		if link := filepath.Join(ts.Getenv("WORK"), "bin", name); !exists(link) {
			ts.Check(os.Symlink(path, link))
		}
	}
}
