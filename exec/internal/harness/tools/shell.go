package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/clip"
)

const defaultTimeout = 300 // seconds

func (b *Box) shell(ctx context.Context, args arguments) (string, error) {
	seconds := cmp.Or(min(max(args.Timeout, 0), 24*60*60), defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	argv := []string{"/usr/bin/env"}
	for _, name := range b.Hidden {
		argv = append(argv, "-u", name)
	}
	bash, _ := exec.LookPath("bash") // it is what models write for
	output := clip.NewBuffer(maxOutput - 500)
	status, err := b.Procs.Run(ctx, proc.Command{
		Argv: append(argv, cmp.Or(bash, "/bin/sh"), "-c", args.Command), Dir: b.Dir, Env: b.Env, Stdout: output, Stderr: output,
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("%s\n(stopped after %d seconds; set 'timeout_seconds' if it needs longer)", output, seconds), nil
	}
	return fmt.Sprintf("%s(exit status %d)", output, status), err
}

// listFiles returns the files below a folder that git does not ignore. Git runs as the shell does,
// since it reads a config that the agent can write.
func (b *Box) listFiles(ctx context.Context, dir string) ([]string, error) {
	var out, complaints strings.Builder
	status, err := b.Procs.Run(ctx, proc.Command{Argv: gitstore.ListFilesCommand(dir), Dir: b.Dir, Stdout: &out, Stderr: &complaints})
	if err == nil && status != 0 {
		err = fmt.Errorf("git ls-files: %s", clip.LastLine(complaints.String()))
	}
	names := strings.FieldsFunc(out.String(), func(r rune) bool { return r == 0 })
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}
