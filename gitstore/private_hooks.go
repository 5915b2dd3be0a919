package gitstore

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// ChainedHooks is the folder, beside the hooks folder, of the user's hooks that ours have replaced and call.
const ChainedHooks = "hooks-before-ddx"

// HookSignature is in each hook that git-ddx has written.
const HookSignature = "# Written by git-ddx."

var commitHooks = []string{"pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"}

// withoutHooks returns the settings that keep git from running any hook, from a file or from its config.
func (r *Repo) withoutHooks() []string {
	settings := []string{"core.hooksPath=" + os.DevNull}
	config, _ := r.settings.Load().config() // if it is unreadable, so it is to the command
	for _, e := range config.entries {
		if section, hook, name := e.parts(); section == "hook" && name == "event" {
			settings = append(settings, "hook."+hook+".enabled=false")
		}
	}
	return settings
}

// CommitHookFiles lists the user's programs that 'git commit' runs.
func (r *Repo) CommitHookFiles() (files []string) {
	for _, name := range commitHooks {
		if file := filepath.Join(r.HooksDir(), name); unix.Access(file, unix.X_OK) == nil {
			files = append(files, file)
		}
	}
	return files
}

// HasCommitHooks reports whether 'git commit' runs any hook of the user's.
func (r *Repo) HasCommitHooks() bool {
	config, _ := r.settings.Load().config()
	return slices.ContainsFunc(r.CommitHookFiles(), runsUsersCode) || slices.ContainsFunc(config.entries, func(e configEntry) bool {
		section, _, name := e.parts()
		return section == "hook" && name == "event" && slices.Contains(commitHooks, e.value)
	})
}

// runsUsersCode is false only for our own post-commit hook, which does nothing in an attempt, if it has none of theirs to call.
func runsUsersCode(hook string) bool {
	if filepath.Base(hook) != "post-commit" {
		return true
	}
	script, err := os.ReadFile(hook)
	return err != nil || !strings.Contains(string(script), "\n"+HookSignature) ||
		unix.Access(filepath.Dir(hook)+"/../"+ChainedHooks+"/post-commit", unix.X_OK) == nil
}

// forwardHooks fills a hooks folder with scripts that call the user's. Those stay where they are,
// since many find their other parts by their own path.
func (w *Worktree) forwardHooks(dir string) (err error) {
	for _, file := range w.repo.CommitHookFiles() {
		script := "#!/bin/sh\nhook='" + strings.ReplaceAll(file, "'", `'\''`) + "'\n[ ! -e \"$hook\" ] || exec \"$hook\" \"$@\"\n"
		err = errors.Join(err, writeNew(filepath.Join(dir, filepath.Base(file)), []byte(script), 0o777))
	}
	return err
}

// CommitCommand is the command that commits the index of a private git directory, with the message on its stdin.
func CommitCommand() []string {
	return []string{"git", "commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"}
}

// PrivateCommit returns the message of the commit that is checked out in the private git directory,
// and the paths at which it differs from the worktree's own index.
func (w *Worktree) PrivateCommit(ctx context.Context) (message string, paths []string, err error) {
	reader, head := w.privateReader()
	if head == "" {
		return "", nil, errors.New("a commit hook has damaged the git directory")
	}
	content, err := reader.git(ctx, "cat-file", "commit", string(head))
	if err != nil {
		return "", nil, err
	}
	out, err := reader.git(ctx, "diff-index", "--cached", "-z", "--name-only", "--no-renames", "--ignore-submodules", string(head), "--")
	return parseCommit(head, []byte(content)).Message, splitNUL(out), err
}

// Unstaged lists the tracked files that differ from the index.
func (w *Worktree) Unstaged(ctx context.Context) ([]string, error) {
	out, err := w.git(ctx, "diff", "-z", "--name-only", "--no-renames", "--ignore-submodules")
	return splitNUL(out), err
}
