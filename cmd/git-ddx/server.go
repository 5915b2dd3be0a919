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
	"github.com/git-ddx/git-ddx/exec/server"
)

func newServerCmd(a *app) *cobra.Command {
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
				a.err.Printf("%s %s\n", a.err.Paint(ui.Dim, time.Now().Format(time.DateTime)), ui.Line(fmt.Sprintf(format, args...)))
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
	status.RunE = func(cmd *cobra.Command, _ []string) error { return a.serverStatus(cmd.Context(), *asJSON) }
	cmd.AddCommand(status, &cobra.Command{
		Use:   "stop",
		Short: "Stop the server and its workers, keeping the work in hand",
		Args:  needs(),
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.stopServer(cmd.Context()) },
	}, newProjectsCmd(a), newWorkersCmd(a))
	return cmd
}

func (a *app) serverStatus(ctx context.Context, asJSON bool) error {
	client, err := server.FindHome().Connect(ctx)
	if err != nil {
		a.warnOfOrphans()
		return err
	}
	info, err := client.Info(ctx)
	switch {
	case err != nil:
		return err
	case asJSON:
		return a.out.JSON(info)
	}
	state := "has been running for " + ui.Duration(time.Since(info.StartedAt))
	if info.Stopping {
		state = "is stopping"
	}
	a.out.Printf("The server %s, as process %d.\nSocket: %s\n\nProjects (%d)\n", state, info.PID, ui.Line(info.Socket), len(info.Projects))
	a.printProjects(info.Projects, "  ")
	a.out.Printf("\nLive workers (%d)\n", len(info.Workers))
	a.printWorkers(info.Workers, "  ")
	return nil
}

func (a *app) stopServer(ctx context.Context) error {
	client, err := server.FindHome().Connect(ctx)
	if errors.Is(err, server.ErrNoServer) {
		a.notef("No server is running.")
		a.warnOfOrphans()
		return nil
	}
	if err == nil {
		err = client.Stop(ctx)
	}
	if err == nil {
		a.notef("Stopped the server.")
	}
	return err
}

// warnOfOrphans names the workers that have outlived their server.
func (a *app) warnOfOrphans() {
	workers, _ := server.FindHome().Workers()
	for _, w := range workers {
		if w.State.Live() {
			a.warn(a.spell(fmt.Sprintf("%s is still %s on %s; 'git ddx server workers stop %[1]s' stops it", w.ID, w.State, w.Project)))
		}
	}
}

// submit hands a run to the server, once the mistakes that can be found here have been.
func (a *app) submit(cmd *cobra.Command, client server.Client, p exec.Project, f runFlags) error {
	if err := exec.Check(cmd.Context(), p, f.Options, a.notices()); err != nil {
		return err
	}
	w, err := client.Submit(cmd.Context(), p.Repo.Root, workerFlags(cmd))
	switch {
	case err != nil:
		return err
	case f.json:
		return a.out.JSON(struct {
			ID          server.WorkerID `json:"worker_id"`
			State       server.State    `json:"state"`
			ProjectRoot string          `json:"project_root"`
		}{w.ID, w.State, w.ProjectRoot})
	}
	a.out.Printf("Started worker %s on %s.\n", a.out.Paint(ui.Bold, ui.Line(w.ID)), ui.Line(w.Project))
	a.hintf("follow it with 'git ddx watch' or 'git ddx server workers log -f %s'", w.ID)
	return nil
}

// workerFlags spells the flags that were given again, less those that the server sets itself.
func workerFlags(cmd *cobra.Command) (flags []string) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		value := "=" + flag.Value.String()
		if _, list := flag.Value.(pflag.SliceValue); list { // it prints as [CSV], and reads CSV
			value = "=" + strings.TrimSuffix(strings.TrimPrefix(flag.Value.String(), "["), "]")
		} else if flag.Value.Type() == "bool" && value == "=true" {
			value = ""
		}
		switch flag.Name {
		case "project", "local", "json", "color":
		default:
			flags = append(flags, "--"+flag.Name+value)
		}
	})
	return flags
}
