package gitstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/retry"
)

// NestedEnv is set for every git process that git-ddx starts. Our hooks do nothing under it.
const NestedEnv = "DDX_NESTED"

// repositoryVars are what 'git rev-parse --local-env-vars' prints, less the two that hold settings.
var repositoryVars = []string{
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_DIR", "GIT_GRAFT_FILE",
	"GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_INTERNAL_SUPER_PREFIX", "GIT_NO_REPLACE_OBJECTS",
	"GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_REPLACE_REF_BASE", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
}

// ChildEnv returns this process's environment without git's repository variables, so that a child
// finds its repository from its own directory even when we were started by a hook. Settings made
// with 'git -c' were for one command, and go too. Those of GIT_CONFIG_COUNT stay: CI systems pass
// credentials and URL rewrites in them.
func ChildEnv() []string {
	return without(without(os.Environ(), repositoryVars), []string{"GIT_CONFIG_PARAMETERS"})
}

func without(env, names []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// ErrLocked matches a failure that ends by itself when another git command does: that command holds
// the index's lock, or is a 'git commit' that waits for its editor.
var ErrLocked = errors.New("another git command is using the checkout")

// GitError is a git command that ran and failed.
type GitError struct {
	Command string // the subcommand, such as "commit"
	Code    int
	Stdout  string
	Stderr  string
}

// Output is what the command and its hooks printed, without git's advice.
func (e *GitError) Output() string {
	lines := strings.Split(strings.TrimSpace(e.Stdout+"\n"+e.Stderr), "\n")
	return strings.Join(slices.DeleteFunc(lines, func(l string) bool {
		return strings.TrimSpace(l) == "" || strings.HasPrefix(l, "hint:")
	}), "\n")
}

func (e *GitError) Error() string {
	if out := e.Output(); out != "" {
		return fmt.Sprintf("git %s: %s", e.Command, strings.TrimPrefix(out, "fatal: "))
	}
	return fmt.Sprintf("git %s: exit status %d", e.Command, e.Code)
}

// Is makes a command that found the index locked match ErrLocked.
func (e *GitError) Is(target error) bool {
	return target == ErrLocked && strings.Contains(e.Stderr, "index.lock': File exists")
}

// saidNo reports an exit status of 1, with which git answers a question. Its own failures are 128.
func saidNo(err error) bool {
	var failed *GitError
	return errors.As(err, &failed) && failed.Code == 1
}

func printed(err error, phrases ...string) bool {
	var failed *GitError
	return errors.As(err, &failed) && slices.ContainsFunc(phrases, func(p string) bool {
		return strings.Contains(failed.Stderr, p) || strings.Contains(failed.Stdout, p)
	})
}

// call is one invocation of the git program. Every git process starts from here.
type call struct {
	dir    string
	config []string // name=value, for this call alone
	args   []string
	env    []string
	stdin  string
	// inherit is an open file for git to hold as long as it runs, or nil.
	inherit *os.File
	// prompts keeps git on our terminal, where it can ask for a password and Ctrl-C reaches it.
	// Otherwise git gets a session of its own: it cannot wait on a prompt, and neither Ctrl-C nor
	// our death stops it halfway through changing the user's checkout.
	prompts bool
}

// settings returns what the call overrides of the user's configuration.
func (c call) settings() []string {
	if c.args[0] == "config" { // it would report ours as the user's
		return nil
	}
	wait := strconv.FormatInt(staleLock.Milliseconds(), 10)
	return append([]string{
		"maintenance.auto=false",                                             // after every commit and fetch it would cost a process; see Repo.Maintain
		"core.filesRefLockTimeout=" + wait, "core.packedRefsTimeout=" + wait, // other workers and 'git gc' lock refs too
		"reftable.lockTimeout=" + wait,
	}, c.config...)
}

func (c call) command(ctx context.Context) *exec.Cmd {
	var args []string
	for _, setting := range c.settings() {
		args = append(args, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, "git", append(args, c.args...)...)
	cmd.Dir = c.dir
	if c.inherit != nil {
		cmd.ExtraFiles = []*os.File{c.inherit}
	}
	// 'git -c' settings stay, as they do when git enters a submodule. LANGUAGE keeps git's messages
	// recognisable without changing the character set that the user's hooks run under.
	cmd.Env = append(without(os.Environ(), repositoryVars), NestedEnv+"=1", "LANGUAGE=en")
	cmd.WaitDelay = 5 * time.Second
	// On SIGTERM git removes its lock files.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	if !c.prompts {
		cmd.Env = append(cmd.Env, "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never")
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	}
	cmd.Env = append(cmd.Env, c.env...)
	return cmd
}

// run returns stdout without its final newline. Editors take the index lock for moments at a time,
// so a command that finds it taken tries again for about two seconds.
func (c call) run(ctx context.Context) (out string, err error) {
	policy := retry.Policy{First: 50 * time.Millisecond, Max: time.Second, Tries: 7}
	err = policy.Do(ctx, retry.On(ErrLocked), func() (err error) {
		out, err = c.once(ctx)
		return err
	})
	return out, err
}

func (c call) once(ctx context.Context) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := c.command(ctx)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if c.stdin != "" {
		cmd.Stdin = strings.NewReader(c.stdin)
	}
	err := cmd.Run()
	var exit *exec.ExitError
	switch {
	case err == nil || errors.Is(err, exec.ErrWaitDelay): // a hook left a background process
		return strings.TrimSuffix(stdout.String(), "\n"), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("git %s: %w", c.args[0], context.Cause(ctx))
	case errors.As(err, &exit):
		return "", &GitError{c.args[0], exit.ExitCode(), stdout.String(), stderr.String()}
	}
	return "", fmt.Errorf("cannot run git: %w", err)
}

// splitNUL splits the output of a command run with -z.
func splitNUL(out string) []string {
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
}
