package main

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
)

// chooseColor decides on colour: --color, then NO_COLOR, then git's setting, then the terminal.
func (a *app) chooseColor(setting string) {
	for _, stream := range []*ui.Stream{a.out, a.err} {
		switch {
		case a.color != "":
			stream.Color = a.color == "always" || a.color == "auto" && stream.TTY
		case os.Getenv("NO_COLOR") != "", slices.Contains([]string{"never", "false", "no", "off", "0"}, setting):
			stream.Color = false
		default:
			stream.Color = setting == "always" || stream.TTY
		}
	}
}

// followGitSettings applies the repository's colour and pager settings.
func (a *app) followGitSettings(ctx context.Context) error {
	general, err := a.repo.Setting("color.ui")
	if err != nil {
		return err
	}
	own, _ := a.repo.Setting("color.ddx")
	a.chooseColor(cmp.Or(own, general))
	if !a.paged || a.noPager || !a.out.TTY || os.Getenv("GIT_PAGER_IN_USE") != "" {
		return nil
	}
	pager, err := a.repo.Pager(ctx)
	if err != nil || pager == "" || pager == "cat" {
		return err
	}
	return a.startPager(pager)
}

func (a *app) startPager(command string) error {
	if _, err := exec.LookPath(command); command == "less" && err != nil { // git's default, not the user's choice
		return nil
	}
	cmd := exec.Command("/bin/sh", "-c", command)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append([]string{"LESS=FRX", "LV=-c"}, os.Environ()...) // git's defaults; the user's come later and win
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	stderr := a.err.To
	if a.out.To = pipe; a.err.TTY {
		a.err.To = pipe // keeps hints after the results that they are about
	}
	a.pager = func() {
		_ = pipe.Close()
		_ = cmd.Wait()
		a.err.To = stderr
	}
	return nil
}
