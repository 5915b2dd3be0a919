// Package change reads what an implementer left: its commit message, its question, the beads that it
// filed, and what must never land. It works on trees, and never on files that an agent can write.
package change

import (
	"bytes"
	"fmt"
	"path"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// MaxBlob is the largest file that may land: half of the 100 MiB at which common hosts refuse a push.
const MaxBlob = 50 << 20

// Limits are what differs from one change to the next.
type Limits struct {
	// Bead is the one that the change is for.
	Bead       bead.ID
	MayEditDDx bool
	// Leaks reports whether a file has gained a secret.
	Leaks func(before, after string) bool
}

// Problems lists what is wrong with a change, one sentence each.
func Problems(repo *gitstore.Repo, changes []gitstore.Change, rules Limits) ([]string, error) {
	var problems []string
	for _, change := range changes {
		problem, err := inspect(repo, change, rules)
		if err != nil {
			return nil, err
		}
		if problem != "" {
			problems = append(problems, change.Path+" "+problem)
		}
	}
	return problems, nil
}

func inspect(repo *gitstore.Repo, change gitstore.Change, rules Limits) (string, error) {
	_, isBead := bead.IDAt(change.Path)
	lower := strings.ToLower(change.Path) // some file systems ignore case
	ours := lower == config.Dir || lower == ".ddx.yml" || strings.HasPrefix(lower, config.Dir+"/")
	if newBead := isBead && change.Old.ID == ""; ours && !newBead && !rules.MayEditDDx {
		if f, err := FilingOf(repo, change, rules.Bead); err != nil || f == nil || f.Edited {
			return fmt.Sprintf("is git-ddx's own file; only new beads, comments and this bead's prerequisites may be added, unless the bead has the label '%s'", EditsDDx), err
		}
	}
	if change.New.ID == "" || change.New.Mode == gitstore.ModeSubmodule {
		return "", nil
	}
	if size, err := repo.ObjectSize(change.New.ID); err != nil || size > MaxBlob {
		return fmt.Sprintf("is %d MiB, over the limit of %d MiB; leave it out, or track it with Git LFS", size>>20, MaxBlob>>20), err
	}
	content, err := repo.ReadObject(change.New.ID)
	if err != nil {
		return "", err
	}
	if isBead {
		if _, err := bead.ParseFile(path.Base(change.Path), content); err != nil {
			return fmt.Sprintf("is not a valid bead (%v); use 'git ddx bead create'", err), nil
		}
	}
	if (change.Path == config.File || change.Path == config.RootFile) && change.New.Mode != gitstore.ModeSymlink {
		if _, err := (config.Files{Project: map[string][]byte{config.File: content}}).Parse(); err != nil {
			return fmt.Sprintf("would stop all work (%v)", err), nil
		}
	}
	if conflictMarkers(content) == 0 && !rules.Leaks("", string(content)) {
		return "", nil
	}
	// The file may have had them all along, as a manual on merging has markers.
	var old []byte
	if change.Old.ID != "" && change.Old.Mode != gitstore.ModeSubmodule {
		old, err = repo.ReadObject(change.Old.ID)
	}
	switch {
	case conflictMarkers(content) > conflictMarkers(old):
		return "has merge conflict markers", err
	case rules.Leaks(string(old), string(content)):
		return "holds a secret from the environment or from a file that .worktreeinclude names", err
	}
	return "", err
}

// conflictMarkers counts the lines that open or close a conflict. "=======" alone also underlines headings.
func conflictMarkers(content []byte) int {
	if bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0 { // git's test for a binary file
		return 0
	}
	count := 0
	for line := range bytes.Lines(content) {
		if bytes.HasPrefix(line, []byte("<<<<<<< ")) || bytes.HasPrefix(line, []byte(">>>>>>> ")) {
			count++
		}
	}
	return count
}

// ProblemsIn lists what is wrong with the change that a commit makes.
func ProblemsIn(repo *gitstore.Repo, id gitstore.OID, rules Limits) ([]string, error) {
	changes, err := ChangesIn(repo, id)
	if err != nil {
		return nil, err
	}
	return Problems(repo, changes, rules)
}

// ChangesIn lists what a commit changes from its first parent. The empty ID changes nothing.
func ChangesIn(repo *gitstore.Repo, id gitstore.OID) ([]gitstore.Change, error) {
	if id == "" {
		return nil, nil
	}
	commit, err := repo.ReadCommit(id)
	if err != nil {
		return nil, err
	}
	return repo.ChangesIn(commit)
}
