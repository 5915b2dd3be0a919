// Command demo opens the board on a made-up project. Its agent is a script, and the two weeks of
// history behind it are generated, so no model is called and nothing is spent.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/git-ddx/git-ddx/scripts/internal/rig"
)

//go:embed project.txtar
var projectFiles []byte

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

// run passes its arguments on to 'git ddx web'.
func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r, err := rig.New("bin/git-ddx")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(r.Dir) }()
	fmt.Fprintln(os.Stderr, "This project is made up: its agent is a script, and its history and costs are generated. Ctrl-C ends the demo.")
	for _, file := range txtar.Parse(projectFiles).Files {
		if err := rig.Write(filepath.Join(r.Dir, file.Name), string(file.Data)); err != nil {
			return err
		}
	}
	dir := filepath.Join(r.Dir, "invoices")
	if _, err := r.Sh(dir, `. ../begin.sh`); err != nil {
		return err
	}
	if err := writeHistory(ctx, r, dir); err != nil {
		return err
	}
	if _, err := r.Sh(dir, `. ../tonight.sh`); err != nil {
		return err
	}
	worker := r.Command(dir, "git-ddx", "work", "--local", "--jobs=2", "--label=tonight", "--poll-interval=2s")
	board := r.Command(dir, "git-ddx", append([]string{"web"}, args...)...)
	// The browser needs the user's own home and programs. Git's settings stay the rig's.
	board.Env = slices.Concat(os.Environ(), []string{"XDG_STATE_HOME=" + r.Dir, "XDG_CACHE_HOME=" + filepath.Join(r.Dir, "home", ".cache")},
		slices.DeleteFunc(slices.Clone(r.Env), func(v string) bool { return !strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "RIG=") }))
	board.Stdout, board.Stderr = os.Stdout, os.Stderr
	if err := worker.Start(); err != nil {
		return err
	}
	defer end(worker)
	if err := board.Start(); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = board.Process.Signal(os.Interrupt) })
	if err := board.Wait(); ctx.Err() == nil {
		return errors.Join(errors.New("the board has stopped"), err)
	}
	return nil
}

func end(cmd *exec.Cmd) {
	_ = cmd.Process.Signal(os.Interrupt) // Ctrl-C may have reached it already
	_ = cmd.Wait()
}
