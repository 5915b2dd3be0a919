package main

import (
	"cmp"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/web"
)

func newWebCmd(c *cli) *cobra.Command {
	var project string
	var port int
	var noOpen bool
	cmd := &cobra.Command{
		Use:     "web",
		GroupID: groupReport,
		Short:   "Open a board in the browser",
		Long: `Serve a board on loopback, print its address and open it in the browser. It shows
what needs you, what is running and what landed; you can read diffs, approve or
reject results, and write beads there. It needs no server, and runs until Ctrl-C.

The address carries a token. Whoever has it can act as you in these projects.`,
		Example: `  git ddx web
  git ddx web --no-open --port 7777`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if port < 0 || port > 65535 {
				return app.Usagef("--port must be from 0 to 65535")
			}
			p, err := c.namedProject(cmd.Context(), project)
			if err != nil {
				return err
			}
			board, err := web.Listen(cmd.Context(), web.Options{Root: p.Repo.Root, Settings: c.settings, Port: port, OnWarning: c.warnFromAnywhere})
			if err != nil {
				return err
			}
			c.out.Printf("%s\n", board.Address())
			if !noOpen {
				if err := openBrowser(board.OneTimeAddress()); err != nil {
					c.notef("no browser could be started, so open that address yourself")
				}
			}
			return board.Serve()
		},
	}
	bindProject(cmd, &project)
	cmd.Flags().IntVar(&port, "port", 0, "serve on this `port` (default any free one)")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "do not open the browser")
	return cmd
}

// openBrowser starts the user's browser in a process group of its own, so that Ctrl-C leaves it open.
func openBrowser(address string) error {
	program := "xdg-open"
	if runtime.GOOS == "darwin" {
		program = "open"
	}
	browser := exec.Command(cmp.Or(os.Getenv("BROWSER"), program), address)
	browser.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := browser.Start(); err != nil {
		return err
	}
	go func() { _ = browser.Wait() }()
	return nil
}
