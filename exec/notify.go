package exec

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/clip"
)

// notifyTimeout is how long the setting 'notify' may run.
const notifyTimeout = 30 * time.Second

// Notified is an [Observer] that wants the run's setting 'notify'.
type Notified interface {
	// NotifyWith is called once, before anything else.
	NotifyWith(Notify)
}

// Notify is the setting 'notify', as a run has it at each moment. The zero Notify is not set.
type Notify struct {
	root     string
	settings *run.Source
}

// IsSet reports whether there is a command.
func (n Notify) IsSet() bool {
	return n.settings != nil && strings.TrimSpace(n.settings.Current().Config.Notify) != ""
}

// Send gives an event to the command, if there is one, as one line of JSON. The command is the
// user's own, so it runs in their checkout with their environment, outside the sandbox.
func (n Notify) Send(ctx context.Context, event any) error {
	if !n.IsSet() {
		return nil
	}
	line, err := json.Marshal(event)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, notifyTimeout, fmt.Errorf("it took over %v", notifyTimeout))
	defer cancel()
	s := n.settings.Current()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", s.Config.Notify)
	cmd.Dir, cmd.Env, cmd.Stdin = n.root, gitstore.ChildEnv(), bytes.NewReader(append(line, '\n'))
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output, err := cmd.CombinedOutput()
	if err == nil || errors.Is(err, exec.ErrWaitDelay) { // it may leave something in the background
		return nil
	}
	return errors.New(strings.TrimSuffix(fmt.Sprintf("%v: %s", cmp.Or(context.Cause(ctx), err), clip.LastLine(s.Masker.Mask(string(output)))), ": "))
}
