package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

// binary is the program under test, built in the same variant as the tests.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "git-ddx-test-")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "git-ddx")
	build := exec.Command("go", "build", "-trimpath", "-o", binary)
	if gitstore.Libgit2Version() != "" {
		build.Args = append(build.Args, "-tags=libgit2")
	}
	code := 1
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "cannot build git-ddx: %v\n%s", err, out)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// sealedEnv returns an environment under dir whose PATH also has git-ddx, ddx and the scripted agent.
func sealedEnv(dir string) ([]string, error) {
	env, err := gittest.Env(dir)
	if err != nil {
		return nil, err
	}
	testdata, err := filepath.Abs("testdata")
	for name, target := range map[string]string{
		"git-ddx": binary, "ddx": binary, "scripted-agent": filepath.Join(testdata, "scripted-agent"), "journey": filepath.Join(testdata, "journey.sh"),
	} {
		err = errors.Join(err, os.Symlink(target, filepath.Join(dir, "bin", name)))
	}
	return append(env, "WORK="+dir), err
}

// TestScripts runs the stories in testdata/script; testdata/README.md lists the commands they have.
func TestScripts(t *testing.T) {
	config, err := os.ReadFile("testdata/config.yaml")
	require.NoError(t, err)
	scripts, err := filepath.Abs("../../scripts")
	require.NoError(t, err)
	husky, err := filepath.Abs("../../build/husky/node_modules/husky/bin.js") // installed by scripts/test.sh
	require.NoError(t, err)
	commands := map[string]func(*testscript.TestScript, bool, []string){
		"project": func(ts *testscript.TestScript, _ bool, args []string) { scriptProject(ts, config, args) },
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
	}
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Cmds:                commands,
		Setup: func(e *testscript.Env) error {
			env, err := sealedEnv(e.WorkDir)
			e.Vars = append(env, "TMPDIR="+e.Getenv("TMPDIR"), "SCRIPTS="+scripts, "$=$", "HUSKY_BIN="+husky)
			return err
		},
		Condition: func(name string) (bool, error) {
			if program, ok := strings.CutPrefix(name, "has:"); ok {
				return gittest.Find(program) != "", nil
			}
			if name == "husky" {
				_, err := os.Stat(husky)
				return err == nil, nil
			}
			if name == "reftable" {
				return hasReftable(), nil
			}
			return false, fmt.Errorf("unknown condition %q", name)
		},
	})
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
		ts.Check(os.Symlink(path, filepath.Join(ts.Getenv("WORK"), "bin", name)))
	}
}
