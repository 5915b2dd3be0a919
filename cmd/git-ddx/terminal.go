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
func (c *cli) chooseColor(setting string) {
	for _, stream := range []*ui.Stream{c.out, c.err} {
		terminal := stream.TTY || stream == c.out && gitSaysYes(os.Getenv("GIT_PAGER_IN_USE")) && os.Getenv("TERM") != "dumb"
		switch {
		case c.color != "":
			stream.Color = c.color == "always" || c.color == "auto" && terminal
		case os.Getenv("NO_COLOR") != "", gitSaysNo(setting):
			stream.Color = false
		default:
			stream.Color = strings.EqualFold(setting, "always") || terminal
		}
	}
}

// followGitSettings applies the repository's colour and pager settings.
func (c *cli) followGitSettings(ctx context.Context) error {
	general, err := c.repo.Setting("color.ui")
	if err != nil {
		return err
	}
	own, _ := c.repo.Setting("color.ddx")
	c.chooseColor(cmp.Or(own, general))
	if !c.paged || c.noPager || !c.out.TTY || os.Getenv("GIT_PAGER_IN_USE") != "" {
		return nil
	}
	// pager.ddx is a switch or a command. As in git, $GIT_PAGER wins over the command.
	pager, _ := c.repo.Setting("pager.ddx")
	if gitSaysNo(pager) {
		return nil
	}
	if _, overridden := os.LookupEnv("GIT_PAGER"); overridden || pager == "" || gitSaysYes(pager) {
		pager, err = c.repo.Pager(ctx)
	}
	if err != nil || pager == "" || pager == "cat" {
		return err
	}
	return c.startPager(pager)
}

func (c *cli) startPager(command string) error {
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
	stderr := c.err.To
	c.out.To = pipe
	if c.err.TTY {
		c.err.To = pipe // keeps hints after the results that they are about
	}
	c.pager = func() {
		_ = pipe.Close()
		_ = cmd.Wait()
		c.err.To = stderr
	}
	return nil
}
