package main

import (
	"bytes"
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/exec/run"
)

const (
	// The board has the alternate screen, with no cursor and no wrapping of long lines.
	enterBoard = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveBoard = "\x1b[?7h\x1b[?25h\x1b[?1049l"

	frameEvery = 200 * time.Millisecond
	// The whole status is read at most once a second, and for at most a tenth of the time.
	readEvery, readShare = time.Second, 10
)

func newWatchCmd(c *cli) *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Keep the status on screen, with what each agent is doing",
		Long: `Keep the status on screen, with what each agent is doing. Press q to leave; the
workers go on. With --json, or without a terminal, print the status once.`,
		Args: needs(),
	}
	f.bindSince(cmd, app.DefaultSince)
	return c.reports(cmd, &f, func(ctx context.Context, p run.Project, _ []string) error {
		if f.json || !c.out.TTY {
			return c.status(ctx, p, f)
		}
		return c.watch(ctx, p, f)
	})
}

func (c *cli) watch(ctx context.Context, p run.Project, f reportFlags) error {
	var warning string
	note := func(text string) { warning = text }
	status, err := report.StatusOf(ctx, p, f.start(), note)
	if err != nil {
		return err
	}
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	project, err := c.project(ctx)
	if err != nil {
		return err
	}
	go project.KeepFresh(ctx)
	if saved, err := term.MakeRaw(int(os.Stdin.Fd())); err == nil { // without a keyboard, only a signal ends it
		defer func() { _ = term.Restore(int(os.Stdin.Fd()), saved) }()
		go awaitQuitKey(quit)
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	c.out.Printf(enterBoard)
	defer c.out.Printf(leaveBoard)

	shown, due := "", time.Now().Add(readEvery)
	for c.out.Err() == nil {
		if frame := c.frame(status, warning); frame != shown {
			shown = frame
			c.out.Printf("%s", frame)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-resized:
			shown = ""
			continue
		case <-time.After(frameEvery):
		}
		began := time.Now()
		if began.Before(due) {
			status.Follow(p)
			continue
		}
		warning = ""
		if project.Lagging() {
			warning = project.Staleness()
		}
		if fresh, err := report.StatusOf(ctx, p, f.start(), note); err != nil { // the next read may succeed
			note("not up to date: " + err.Error())
		} else {
			status = fresh
		}
		due = began.Add(max(readEvery, time.Since(began)*readShare))
	}
	return nil
}

func awaitQuitKey(quit func()) {
	defer quit()
	for keys := make([]byte, 64); ; {
		if n, err := os.Stdin.Read(keys); err != nil || bytes.ContainsAny(keys[:n], "qQ\x03\x04") {
			return
		}
	}
}

// frame draws the board over the whole screen. Where it is too tall, the lists that matter least shrink first.
func (c *cli) frame(s report.Status, warning string) string {
	_, height := c.out.Size()
	if height == 0 { // a terminal that does not know its size
		height = 24
	}
	room := max(height-1, 1)
	b := board{cli: c, live: true, rows: max(room, 2), needs: min(len(s.NeedsYou), room), running: min(len(s.Running), room)}
	lines := b.draw(s)
	for _, step := range []struct {
		limit *int
		least int
	}{{&b.rows, 1}, {&b.needs, 2}, {&b.rows, 0}, {&b.needs, 0}, {&b.running, 1}} {
		for len(lines) > room && *step.limit > step.least {
			*step.limit--
			b.tight = b.rows == 0
			lines = b.draw(s)
		}
	}
	lines = append(firstOf(lines, room), make([]string, max(room-len(lines), 0))...)
	footer := c.out.Paint(ui.Dim, time.Now().Format(time.TimeOnly)+"  q quits") + "  " + c.out.Paint(ui.Yellow, ui.Line(warning))
	lines = firstOf(append(lines, footer), height)
	for i, line := range lines {
		lines[i] = "\x1b[2K" + c.out.Fit(line)
	}
	return "\x1b[H" + strings.Join(lines, "\r\n")
}
