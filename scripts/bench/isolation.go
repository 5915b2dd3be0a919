package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

func (b bench) isolation() error {
	if err := b.privateDirectory(); err != nil {
		return err
	}
	if found, err := b.allowSandbox(); err != nil {
		return err
	} else if !found {
		row("The sandbox, per command", "not measured, for want of bubblewrap", "", "30 ms", false)
		return nil
	}
	return b.sandbox()
}

// allowSandbox puts bubblewrap on the rig's PATH, if the machine has it.
func (b bench) allowSandbox() (found bool, err error) {
	bubblewrap := gittest.Find("bwrap")
	if bubblewrap == "" {
		return false, nil
	}
	if err := os.Symlink(bubblewrap, b.Bin("bwrap")); !errors.Is(err, os.ErrExist) {
		return true, err
	}
	return true, nil
}

// privateDirectory times what a bead with an agent, checks and a review spends on its three git
// directories. They cannot be turned off, so it calls the library.
func (b bench) privateDirectory() error {
	dir, err := b.repository("private", size{files: 5_000, commits: 100})
	if err != nil {
		return err
	}
	slot := filepath.Join(b.Dir, "private-slot")
	if _, err := b.Sh(dir, `for n in $(seq 100); do git branch topic-$n; git tag v$n; done; git pack-refs --all; git worktree add -q --detach "$1"`, slot); err != nil {
		return err
	}
	ctx := context.Background()
	repo, err := gitstore.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { _ = repo.Close() }()
	var times []time.Duration
	for range 41 {
		worktree, start := repo.FindWorktree(slot), time.Now()
		for range 3 {
			_, err := worktree.Enter(ctx, gitstore.Private{Branch: "main"})
			if err := errors.Join(err, worktree.Leave(ctx)); err != nil {
				return err
			}
		}
		times = append(times, time.Since(start))
	}
	row("Private git directories per bead, 5,000 files", show(median(times)), "", "15 ms", median(times) <= 15*ms)
	return nil
}

// sandbox has projects that differ only in that setting take turns at a queue. Each bead runs two commands.
func (b bench) sandbox() error {
	const beads, commands = 10, 20
	settings := []string{"{mode: off}", "{mode: require}", "{mode: require, network: none}"}
	dirs, times := make([]string, len(settings)), make([][]time.Duration, len(settings))
	for i, setting := range settings {
		var err error
		if dirs[i], err = b.repository(fmt.Sprint("sandbox-", i), size{files: 3}); err != nil {
			return err
		}
		if _, err := b.Sh(dirs[i], `printf 'checks: ["true"]\nsandbox: %s\n' "$1" >>.ddx/config.yaml`, setting); err != nil {
			return err
		}
	}
	for turn := range 8 {
		for i, dir := range dirs {
			if err := b.queue(dir, fmt.Sprint("turn", turn), beads); err != nil {
				return err
			}
			run, err := b.once(dir, "git-ddx", "work", "--local")
			if err != nil {
				return err
			}
			times[i] = append(times[i], run.wall/commands)
		}
	}
	off := median(times[0][1:])
	for i, work := range []string{"The sandbox, per command", "The same, with `network: none`"} {
		on := median(times[i+1][1:])
		row(work, show(on), "without, "+show(off), "+ 30 ms", on <= off+30*ms)
	}
	return nil
}
