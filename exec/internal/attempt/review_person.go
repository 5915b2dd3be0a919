package attempt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

const (
	// maxFiles is how many files a change may add, or delete, without a person looking at it.
	maxFiles = 1000
	// fewFiles is how many it may delete even if they are most of the project.
	fewFiles = 2
)

// WhyPerson says what about a commit calls for a person's review, or returns "". reverted are the
// earlier landings of its bead that were undone.
func WhyPerson(ctx context.Context, repo *gitstore.Repo, cfg *config.Config, id gitstore.OID, reverted []gitstore.OID) (string, error) {
	if concern, err := whyCredentials(ctx, repo, id); err != nil || concern != "" {
		return concern, err
	}
	commit, err := repo.ReadCommit(id)
	if err != nil {
		return "", err
	}
	changes, err := repo.ChangesIn(commit)
	if err != nil {
		return "", err
	}
	removed := map[gitstore.OID]int{}
	for _, change := range changes {
		_, isBead := bead.IDAt(change.Path)
		if !isBead && slices.ContainsFunc(cfg.Protect, func(glob string) bool { return config.Covers(glob, change.Path) }) {
			return fmt.Sprintf("it changes %s, which is protected", change.Path), nil
		}
		if change.New.ID == "" {
			removed[change.Old.ID]++
		}
	}
	added := 0
	for _, change := range changes {
		if change.Old.ID == "" && removed[change.New.ID] > 0 { // moved
			removed[change.New.ID]--
		} else if change.Old.ID == "" {
			added++
		}
	}
	if added > maxFiles {
		return fmt.Sprintf("it adds %d files", added), nil
	}
	if why, err := whyDeleting(repo, commit, removed); why != "" || err != nil {
		return why, err
	}
	return whyRepeated(ctx, repo, id, reverted)
}

// whyDeleting is given the number of files with each content that a commit deletes and does not move.
func whyDeleting(repo *gitstore.Repo, commit gitstore.Commit, removed map[gitstore.OID]int) (string, error) {
	deleted := 0
	for _, count := range removed {
		deleted += count
	}
	if deleted <= fewFiles {
		return "", nil
	}
	parent, err := repo.ReadCommit(commit.Parents[0])
	if err != nil {
		return "", err
	}
	// Dot files, ours among them, outlast a careless 'rm *' and say little of a project's size.
	files, err := repo.Changes("", parent.Tree)
	files = slices.DeleteFunc(files, func(c gitstore.Change) bool { return strings.HasPrefix(c.Path, ".") })
	if deleted > maxFiles || deleted > len(files)/2 {
		return fmt.Sprintf("it deletes %d files", deleted), err
	}
	return "", err
}

func whyRepeated(ctx context.Context, repo *gitstore.Repo, id gitstore.OID, reverted []gitstore.OID) (string, error) {
	if len(reverted) == 0 {
		return "", nil
	}
	ours, err := essence(ctx, repo, id)
	if err != nil {
		return "", err
	}
	for _, landing := range reverted {
		theirs, err := essence(ctx, repo, landing)
		if err != nil {
			return "", err
		}
		if theirs == ours {
			return fmt.Sprintf("it is the same change as %s, which was reverted", landing.Short()), nil
		}
	}
	return "", nil
}

// essence is what a commit adds and removes outside the beads, without its spaces or its surroundings.
func essence(ctx context.Context, repo *gitstore.Repo, id gitstore.OID) (string, error) {
	diff, err := repo.Diff(ctx, id+"^", id, bead.Folder)
	var b strings.Builder
	index := ""
	for line := range strings.Lines(diff) {
		switch words := strings.Join(strings.Fields(line), ""); {
		case strings.HasPrefix(line, "index "):
			index = words
		case strings.HasPrefix(line, "Binary files "):
			b.WriteString(index + "\n")
		case strings.HasPrefix(line, "diff --git "), len(words) > 1 && (line[0] == '+' || line[0] == '-'):
			b.WriteString(words + "\n")
		}
	}
	return b.String(), err
}
