package gitstore

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
)

// coprocess is a git command that starts on first use and answers requests until it is closed,
// which saves a process for each. One that fails is started again for the next request.
type coprocess struct {
	call call

	mu     sync.Mutex
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr bytes.Buffer
}

// ask sends a request, and has read take the whole answer. If git dies of it, the error is a *GitError.
func (c *coprocess) ask(request string, read func(*bufio.Reader) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cmd == nil {
		if err := c.start(); err != nil {
			return fmt.Errorf("cannot run git: %w", err)
		}
	}
	_, err := io.WriteString(c.in, request)
	if err == nil {
		err = read(c.out)
	}
	if err == nil {
		return nil
	}
	var exit *exec.ExitError
	if errors.As(c.stop(), &exit) {
		return &GitError{Command: c.call.args[0], Code: exit.ExitCode(), Stderr: c.stderr.String()}
	}
	return fmt.Errorf("git %s: %w", c.call.args[0], err)
}

func (c *coprocess) start() error {
	cmd := c.call.command(context.Background())
	c.stderr.Reset()
	cmd.Stderr = &c.stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	c.cmd, c.in, c.out = cmd, in, bufio.NewReader(out)
	return nil
}

func (c *coprocess) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cmd != nil {
		_ = c.stop() // it has answered all that it was asked
	}
}

// stop ends git's input, as our death would, and waits for it.
func (c *coprocess) stop() error {
	_ = c.in.Close()
	_, _ = io.Copy(io.Discard, c.out)
	err := c.cmd.Wait()
	c.cmd = nil
	return err
}
