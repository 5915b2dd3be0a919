package main

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
)

func gitSaysNo(setting string) bool {
	return slices.Contains([]string{"never", "false", "no", "off", "0"}, strings.ToLower(setting))
}

func gitSaysYes(setting string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(setting))
}

// chooseColor decides on colour: --color, then NO_COLOR, then git's setting, then the terminal,
// which may be behind a pager that git has started.
func (a *app) chooseColor(setting string) {
	for _, stream := range []*ui.Stream{a.out, a.err} {
		terminal := stream.TTY || stream == a.out && gitSaysYes(os.Getenv("GIT_PAGER_IN_USE")) && os.Getenv("TERM") != "dumb"
		switch {
		case a.color != "":
			stream.Color = a.color == "always" || a.color == "auto" && terminal
		case os.Getenv("NO_COLOR") != "", gitSaysNo(setting):
			stream.Color = false
		default:
			stream.Color = strings.EqualFold(setting, "always") || terminal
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
	// pager.ddx is a switch or a command. As in git, $GIT_PAGER wins over the command.
	pager, _ := a.repo.Setting("pager.ddx")
	if gitSaysNo(pager) {
		return nil
	}
	if _, overridden := os.LookupEnv("GIT_PAGER"); overridden || pager == "" || gitSaysYes(pager) {
		pager, err = a.repo.Pager(ctx)
	}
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
