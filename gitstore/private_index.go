package gitstore

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// indexEdits is what was done in a private index that the files themselves do not show.
type indexEdits struct {
	// forced are the ignored files that were added with 'git add -f', and dropped those that were taken
	// out with 'git rm --cached'.
	forced, dropped []string
	// executable and plain are the files that were given that mode, as by 'git update-index --chmod'.
	executable, plain []string
}

func (w *Worktree) readPrivateIndex(ctx context.Context) (edits indexEdits) {
	index := filepath.Join(w.Root, ".git", "index")
	theirs, theirErr := os.Lstat(index)
	ours, ourErr := os.Stat(filepath.Join(w.GitDir, "index"))
	if theirErr != nil || ourErr != nil || !theirs.Mode().IsRegular() ||
		theirs.ModTime().Equal(ours.ModTime()) && theirs.Size() == ours.Size() {
		return edits
	}
	list := func(args ...string) (before, now []string) {
		theirs, theirErr := w.WithEnv("GIT_INDEX_FILE="+index).git(ctx, args...)
		ours, ourErr := w.git(ctx, args...)
		if theirErr != nil || ourErr != nil {
			return nil, nil
		}
		return splitNUL(ours), splitNUL(theirs)
	}
	before, now := list("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	edits.forced, edits.dropped = missingFrom(before, now), missingFrom(now, before)

	before, now = list("ls-files", "-z", "--stage")
	was := modesIn(before)
	for name, mode := range modesIn(now) {
		if mode == ModeExecutable && was[name] != ModeExecutable {
			edits.executable = append(edits.executable, name)
		} else if mode == ModeFile && was[name] == ModeExecutable {
			edits.plain = append(edits.plain, name)
		}
	}
	return edits
}

// modesIn reads the lines of 'git ls-files --stage'.
func modesIn(entries []string) map[string]Mode {
	modes := map[string]Mode{}
	for _, entry := range entries {
		mode, _, _ := strings.Cut(entry, " ")
		_, name, _ := strings.Cut(entry, "\t")
		modes[name] = Mode(mode)
	}
	return modes
}

// adopt makes the same edits in the worktree's own index, and gives the files those modes.
func (w *Worktree) adopt(ctx context.Context, root *os.Root, edits indexEdits) error {
	chmod := func(names []string, flag string, mode os.FileMode) error {
		names = slices.DeleteFunc(names, func(name string) bool {
			info, err := root.Lstat(name)
			return err != nil || !info.Mode().IsRegular() || root.Chmod(name, mode) != nil
		})
		return w.withPaths(ctx, names, "update-index", "--add", flag, "-z", "--stdin")
	}
	return errors.Join(
		w.Stage(ctx, edits.forced), w.untrack(ctx, edits.dropped),
		chmod(edits.executable, "--chmod=+x", 0o755), chmod(edits.plain, "--chmod=-x", 0o644),
	)
}

// missingFrom returns the names that a sorted list lacks.
func missingFrom(sorted, names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return holds(sorted, name) })
}
