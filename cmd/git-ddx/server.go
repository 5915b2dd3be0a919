package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/server"
)

func newServerCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "server",
		GroupID: groupWork,
		Short:   "Run workers in the background, for any number of projects",
		Long: `Run the server in the foreground, and register the project that it starts in. While it
runs, 'git ddx work' hands the queue to a background worker and returns at once.

It listens on a Unix socket that only you can open, and logs to stderr. Ctrl-C stops
it and its workers, which keep the work in hand and release their claims.`,
		Args: noSubcommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var mu sync.Mutex
			return server.FindHome().Serve(cmd.Context(), cmp.Or(os.Getenv("DDX_PROJECT_ROOT"), "."), func(format string, args ...any) {
				mu.Lock()
				defer mu.Unlock()
				c.err.Printf("%s %s\n", c.err.Paint(ui.Dim, time.Now().Format(time.DateTime)), ui.Line(fmt.Sprintf(format, args...)))
			})
		},
	}
	status := &cobra.Command{
		Use:   "status",
		Short: "Show the server, its projects and its live workers",
		Long:  "Show the server, its projects and its live workers. The exit status is 1 if no server is running.",
		Args:  needs(),
	}
	asJSON := jsonFlag(status)
	status.RunE = func(cmd *cobra.Command, _ []string) error { return c.serverStatus(cmd.Context(), *asJSON) }
	cmd.AddCommand(status, &cobra.Command{
		Use:   "stop",
		Short: "Stop the server and its workers, keeping the work in hand",
		Args:  needs(),
		RunE:  func(cmd *cobra.Command, _ []string) error { return c.stopServer(cmd.Context()) },
	}, newProjectsCmd(c), newWorkersCmd(c))
	return cmd
}

func (c *cli) serverStatus(ctx context.Context, asJSON bool) error {
	client, err := server.FindHome().Connect(ctx)
	if err != nil {
		c.warnOfOrphans()
		return err
	}
	info, err := client.Info(ctx)
	switch {
	case err != nil:
		return err
	case asJSON:
		return c.out.JSON(info)
	}
	state := "has been running for " + ui.Duration(time.Since(info.StartedAt))
	if info.Stopping {
		state = "is stopping"
	}
	c.out.Printf("The server %s, as process %d.\nSocket: %s\n\nProjects (%d)\n", state, info.PID, ui.Line(info.Socket), len(info.Projects))
	c.printProjects(info.Projects, "  ")
	c.out.Printf("\nLive workers (%d)\n", len(info.Workers))
	c.printWorkers(info.Workers, "  ")
	return nil
}

func (c *cli) stopServer(ctx context.Context) error {
	client, err := server.FindHome().Connect(ctx)
	if errors.Is(err, server.ErrNoServer) {
		c.notef("No server is running.")
		c.warnOfOrphans()
		return nil
	}
	if err == nil {
		err = client.Stop(ctx)
	}
	if err == nil {
		c.notef("Stopped the server.")
	}
	return err
}

// warnOfOrphans names the workers that have outlived their server.
func (c *cli) warnOfOrphans() {
	workers, _ := server.FindHome().Workers()
	for _, w := range workers {
		if w.State.Live() {
			c.Warn(c.spell(fmt.Sprintf("%s is still %s on %s; 'git ddx server workers stop %[1]s' stops it", w.ID, w.State, w.Project)))
		}
	}
}

// submit checks the config and options, so that mistakes show at once, and hands the run to the server.
func (c *cli) submit(cmd *cobra.Command, client server.Client, p run.Project, f runFlags) error {
	if err := exec.Check(cmd.Context(), p, f.options, c.notices()); err != nil {
		return err
	}
	flags := workerFlags(cmd)
	for _, typed := range f.options.Beads {
		flags = append(flags, "--bead="+typed)
	}
	w, err := client.Submit(cmd.Context(), p.Repo.Root, flags)
	switch {
	case err != nil:
		return err
	case f.json:
		return c.out.JSON(struct {
			ID          server.WorkerID `json:"worker_id"`
			State       server.State    `json:"state"`
			ProjectRoot string          `json:"project_root"`
		}{w.ID, w.State, w.ProjectRoot})
	}
	c.out.Printf("Started worker %s on %s.\n", c.out.Paint(ui.Bold, ui.Line(w.ID)), ui.Line(w.Project))
	c.hintf("follow it with 'git ddx watch' or 'git ddx server workers log -f %s'", w.ID)
	return nil
}

// workerFlags returns the flags that the user gave, as arguments for the worker, without those that the server sets itself.
func workerFlags(cmd *cobra.Command) (flags []string) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		value := "=" + flag.Value.String()
		if _, list := flag.Value.(pflag.SliceValue); list { // it prints as [CSV], and reads CSV
			value = "=" + strings.TrimSuffix(strings.TrimPrefix(flag.Value.String(), "["), "]")
		} else if flag.Value.Type() == "bool" && value == "=true" {
			value = ""
		}
		switch flag.Name {
		case "project", "local", "json", "color", "bead":
		default:
			flags = append(flags, "--"+flag.Name+value)
		}
	})
	return flags
}
