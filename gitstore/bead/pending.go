package bead

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/retry"
)

// PendingRef holds the lines of bead files that are shared without a commit on the base. Its tree is one
// folder of bead files. Lines fold in any order, so a reader lays them over the files that it has.
const PendingRef = "refs/ddx/pending/beads"

const (
	pendingVersion = 1
	pendingMessage = "Pending beads, format %d"
)

// ErrNotPending reports a commit that holds something other than pending beads.
var ErrNotPending = errors.New("not a commit of pending beads")

// Pending is one commit of [PendingRef]. The zero value has no beads.
type Pending struct {
	Commit gitstore.OID
	repo   *gitstore.Repo
	files  gitstore.Tree
	// stripClosings is set if the lines that came with a closing commit do not count.
	stripClosings bool
}

// ReadPending returns the clone's pending beads.
func ReadPending(repo *gitstore.Repo) (Pending, error) {
	commit, err := repo.Ref(PendingRef)
	if err != nil || commit == "" {
		return Pending{repo: repo}, err
	}
	p, err := PendingAt(repo, commit)
	if err != nil {
		return p, fmt.Errorf("%s: %w", PendingRef, err)
	}
	return p, nil
}

// PendingAt reads a commit of pending beads. The error may match ErrNotPending.
func PendingAt(repo *gitstore.Repo, id gitstore.OID) (Pending, error) {
	commit, err := repo.ReadCommit(id)
	if err != nil {
		return Pending{}, err
	}
	var version int
	if _, err := fmt.Sscanf(commit.Message, pendingMessage, &version); err != nil {
		return Pending{}, ErrNotPending
	}
	if version > pendingVersion {
		return Pending{}, fmt.Errorf("pending beads format %d is newer than this git-ddx reads (%d); upgrade git-ddx", version, pendingVersion)
	}
	files, err := repo.ReadTree(commit.Tree)
	maps.DeleteFunc(files, func(name string, entry gitstore.Entry) bool { return !isSoundEntry(name, entry) })
	return Pending{Commit: id, repo: repo, files: files}, err
}

func isSoundEntry(name string, entry gitstore.Entry) bool {
	id, isBead := idOfName(name)
	return isBead && entry.Mode == gitstore.ModeFile && id.Validate() == nil && fileName(id) == name
}

func fileName(id ID) string { return path.Base(id.Path()) }

// IDs lists the beads that have pending lines.
func (p Pending) IDs() (ids []ID) {
	for name := range p.files {
		id, _ := idOfName(name)
		ids = append(ids, id)
	}
	return ids
}

// Has reports whether a bead has pending lines.
func (p Pending) Has(id ID) bool { return p.files[fileName(id)].ID != "" }

// Over returns a bead's file, which may be empty, with the pending lines that it lacks.
func (p Pending) Over(id ID, file []byte) ([]byte, error) {
	if !p.Has(id) {
		return file, nil
	}
	lines, err := p.repo.ReadObject(p.files[fileName(id)].ID)
	if p.stripClosings {
		lines = withoutClosings(lines)
	}
	return Union(file, lines), err
}

// Union returns a bead's file with those lines of another version that it lacks.
func Union(file, other []byte) []byte {
	known := map[string]bool{"": true}
	for line := range bytes.Lines(file) {
		known[string(trimLine(line))] = true
	}
	file = slices.Clip(file)
	for line := range bytes.Lines(other) {
		line = trimLine(line)
		if known[string(line)] {
			continue
		}
		known[string(line)] = true
		if len(file) > 0 && file[len(file)-1] != '\n' {
			file = append(file, '\n')
		}
		file = append(append(file, line...), '\n')
	}
	return file
}

// withoutClosings drops the lines that came with a closing commit, since a revert must be able to take them away.
func withoutClosings(file []byte) (kept []byte) {
	for line := range bytes.Lines(file) {
		if row, err := parseLine(trimLine(line)); err != nil || row[KeyID] != nil || !bytes.Contains(row["set"], []byte(`"`+KeyClosedVia+`":`)) {
			kept = append(kept, line...)
		}
	}
	return kept
}

// AddPending adds the lines of some bead files to the clone's pending beads.
func AddPending(repo *gitstore.Repo, files map[ID][]byte) error {
	return changePending(repo, func(p *Pending) error {
		for id, file := range files {
			if err := p.add(id, withoutClosings(file)); err != nil {
				return err
			}
		}
		return nil
	})
}

// Drop removes beads from the clone's pending ones, unless they have got more lines since p was read.
func (p Pending) Drop(ids []ID) error {
	return changePending(p.repo, func(now *Pending) error {
		for _, id := range ids {
			if name := fileName(id); now.files[name] == p.files[name] {
				delete(now.files, name)
			}
		}
		return nil
	})
}

func changePending(repo *gitstore.Repo, change func(*Pending) error) error {
	return retry.Races().Do(context.Background(), retry.On(gitstore.ErrMoved), func() error {
		old, err := ReadPending(repo)
		if err != nil {
			return err
		}
		next := old.clone()
		if err := change(&next); err != nil || maps.Equal(old.files, next.files) {
			return err
		}
		commit, err := next.store(old.Commit)
		if err != nil {
			return err
		}
		return repo.SwapRef(PendingRef, old.Commit, commit)
	})
}

// Join returns a commit that has the lines of two which have diverged, and moves no ref.
func (p Pending) Join(other Pending) (gitstore.OID, error) {
	joined := p.clone()
	for _, id := range other.IDs() {
		if name := fileName(id); p.files[name] == other.files[name] {
			continue
		}
		lines, err := other.Over(id, nil)
		if err == nil {
			err = joined.add(id, lines)
		}
		if err != nil {
			return "", err
		}
	}
	return joined.store(p.Commit, other.Commit)
}

func (p Pending) clone() Pending {
	files := gitstore.Tree{}
	maps.Copy(files, p.files)
	return Pending{repo: p.repo, files: files}
}

func (p *Pending) add(id ID, lines []byte) error {
	old, err := p.Over(id, nil)
	if err != nil {
		return err
	}
	blob, err := p.repo.WriteObject(gitstore.KindBlob, Union(old, lines))
	p.files[fileName(id)] = gitstore.Entry{Mode: gitstore.ModeFile, ID: blob}
	return err
}

func (p Pending) store(parents ...gitstore.OID) (gitstore.OID, error) {
	tree, err := p.repo.WriteTree(p.files)
	if err != nil {
		return "", err
	}
	parents = slices.DeleteFunc(parents, func(id gitstore.OID) bool { return id == "" })
	return p.repo.WriteCommit(tree, fmt.Sprintf(pendingMessage, pendingVersion), parents...)
}

// Lacks reports whether a version of a bead's file has lines, other than closings, that another does not.
func Lacks(file, other []byte) bool { return len(Union(file, withoutClosings(other))) > len(file) }
