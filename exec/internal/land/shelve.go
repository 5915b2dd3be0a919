package land

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Where the base cannot be pushed, a commit on it would make it diverge, and a changed file would be
// in a pull's way. So beads go to [bead.PendingRef], and reach the base inside their own requests.

// pendingSubject begins the subject of each commit that [Base.CommitPending] makes.
const pendingSubject = "chore(ddx): update beads"

// ByRequest reports whether the base has an upstream that only pull requests change.
func (b *Base) ByRequest() bool {
	return b.settings.Current().Config.Land == config.LandBranch && b.Upstream() != nil
}

// ownCommits returns the tip of the local branch, and the commit below those at its top that
// [Base.CommitPending] made and could not push.
func (b *Base) ownCommits() (tip, below gitstore.OID, err error) {
	if tip, err = b.Local(); err != nil {
		return "", "", err
	}
	remote, err := b.repo.Ref(b.Upstream().Tracking)
	for below = tip; err == nil && remote != "" && below != remote; {
		var commit gitstore.Commit
		var ours, pushed bool
		if commit, err = b.repo.ReadCommit(below); err != nil || !strings.HasPrefix(commit.Subject(), pendingSubject) {
			break
		}
		if ours, err = b.ledger.Bookkeeping(commit); err != nil || !ours {
			break
		}
		if pushed, err = b.repo.Contains(remote, below); err != nil || pushed {
			break
		}
		below = commit.Parents[0]
	}
	return tip, below, err
}

// shelve moves the user's changes to beads from the checkout to the pending ref, and returns their paths.
// Commits that git-ddx made before 'land: branch' was set become changes first.
func (b *Base) shelve(ctx context.Context) ([]string, error) {
	tip, head, err := b.ownCommits()
	if err == nil && tip != head {
		if err = b.repo.SwapRef("refs/heads/"+b.Branch, tip, head); err == nil {
			b.notices.Event(fmt.Sprintf("took git-ddx's own unpushed commits off '%s', and kept what they changed", b.Branch))
			err = b.repo.UnstageDir(ctx, config.Dir)
		}
	}
	if err != nil {
		return nil, err
	}
	return b.shelveFiles(ctx, head)
}

// shelveFiles is [Base.shelve] for the files that differ from a commit.
func (b *Base) shelveFiles(ctx context.Context, head gitstore.OID) (shelved []string, err error) {
	dirty, _, err := b.pending(ctx)
	if err != nil {
		return nil, err
	}
	files := map[bead.ID][]byte{}
	for _, path := range dirty {
		id, isBead := bead.IDAt(path)
		if !isBead {
			b.notices.Once(fmt.Sprintf("your changes to the settings in %s/ apply here only, and rules such as "+
				"checks not at all; commit them on a branch and open a pull request", config.Dir))
			continue
		}
		file, err := os.ReadFile(filepath.Join(b.repo.Root, path))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		committed, err := b.beadFile(head, id)
		if err != nil {
			return nil, err
		}
		if len(file) == 0 || len(bead.Union(file, committed)) > len(file) {
			b.notices.Condition(path + " has lost or changed lines, which only a pull request of yours can share; 'git ddx bead update' and 'delete' need none")
			continue
		}
		files[id], shelved = file, append(shelved, path)
	}
	if len(files) == 0 {
		return nil, nil
	}
	if err := errors.Join(bead.MarkByRequest(b.repo), bead.AddPending(b.repo, files)); err != nil {
		return nil, err
	}
	return shelved, b.repo.Discard(ctx, bead.Folder, shelved)
}

// shelveChanges makes pending the bead files that have changed from one commit to another, unless a third has their lines.
func (b *Base) shelveChanges(old, next, base gitstore.OID) error {
	changes, err := b.repo.ChangesBetween(old, next)
	if err != nil {
		return err
	}
	files := map[bead.ID][]byte{}
	for _, change := range changes {
		id, isBead := bead.IDAt(change.Path)
		if !isBead || change.New.ID == "" {
			continue
		}
		file, fileErr := b.repo.ReadObject(change.New.ID)
		known, knownErr := b.beadFile(base, id)
		if err := errors.Join(fileErr, knownErr); err != nil {
			return err
		}
		if bead.Lacks(known, file) {
			files[id] = file
		}
	}
	return bead.AddPending(b.repo, files)
}

// beadFile returns a bead's file as a commit has it, or nothing.
func (b *Base) beadFile(commit gitstore.OID, id bead.ID) ([]byte, error) {
	file, err := b.repo.ReadFile(commit, id.Path())
	if errors.Is(err, gitstore.ErrMissing) {
		return nil, nil
	}
	return file, err
}

// unshelve writes the pending lines into the checkout's files, in a project that can commit them again.
// A clone that never landed by request leaves them alone: they are a teammate's, whose settings may differ.
func (b *Base) unshelve(ctx context.Context) error {
	if !bead.MarkedByRequest(b.repo) {
		return nil
	}
	pending, err := bead.ReadPending(b.repo)
	if err != nil || len(pending.IDs()) == 0 || !b.CheckedOut(ctx) {
		return err
	}
	unlock, err := b.repo.LockFiles(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	for _, id := range pending.IDs() {
		name := filepath.Join(b.repo.Root, id.Path())
		file, _ := os.ReadFile(name)
		whole, err := pending.Over(id, file)
		if err == nil && len(whole) > len(file) {
			err = gitstore.ReplaceFile(name, whole)
		}
		if err != nil {
			return err
		}
	}
	return bead.UnmarkByRequest(b.repo)
}

// pendingCommit is a commit with the pending lines of one moment.
type pendingCommit struct{ commit, pending, result gitstore.OID }

// withPending returns a commit on top of another, on no branch, that adds the pending lines. It is
// the same in every clone.
func (b *Base) withPending(commit gitstore.OID) (gitstore.OID, error) {
	pending, err := bead.ReadPending(b.repo)
	if err != nil || pending.Commit == "" || b.Upstream() == nil {
		return commit, err
	}
	if last := b.pendingCommit.Load(); last != nil && last.commit == commit && last.pending == pending.Commit {
		return last.result, nil
	}
	parent, err := b.repo.ReadCommit(commit)
	if err != nil {
		return "", err
	}
	edits := map[string]gitstore.Entry{}
	err = b.eachPending(pending, parent, func(id bead.ID, file, whole []byte) error {
		if len(whole) == len(file) {
			return nil
		}
		blob, err := b.repo.WriteObject(gitstore.KindBlob, whole)
		edits[id.Path()] = gitstore.Entry{Mode: gitstore.ModeFile, ID: blob}
		return err
	})
	result := commit
	if err == nil && len(edits) > 0 {
		result, err = b.derived(parent.Tree, edits, "Add the pending beads", parent)
	}
	if err != nil {
		return "", err
	}
	b.pendingCommit.Store(&pendingCommit{commit, pending.Commit, result})
	return result, nil
}

// derived stores a commit that is never put on a branch, and has the same ID whoever makes it.
func (b *Base) derived(tree gitstore.OID, edits map[string]gitstore.Entry, message string, parent gitstore.Commit) (gitstore.OID, error) {
	tree, err := b.repo.EditTree(tree, edits)
	if err != nil {
		return "", err
	}
	return b.repo.StoreCommit(gitstore.Commit{
		Tree: tree, Parents: []gitstore.OID{parent.ID}, Author: gitstore.Person{Name: "git-ddx", Email: "git-ddx"}, Time: parent.Time, Message: message,
	})
}

// eachPending visits the pending beads with their files as a commit has them, and with the pending lines too.
func (b *Base) eachPending(pending bead.Pending, commit gitstore.Commit, visit func(id bead.ID, file, whole []byte) error) error {
	find := b.repo.Finder(commit.Tree)
	for _, id := range pending.IDs() {
		var file, whole []byte
		entry, err := find(id.Path())
		if err == nil && entry.ID != "" {
			file, err = b.repo.ReadObject(entry.ID)
		}
		if err == nil {
			whole, err = pending.Over(id, file)
		}
		if err == nil {
			err = visit(id, file, whole)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// TrimPending drops the pending beads whose lines are all on the upstream. Where requests carry beads,
// a revert of one deletes its file, so there they stay until 'retention' after they were closed.
func (b *Base) TrimPending() error {
	pending, err := bead.ReadPending(b.repo)
	if err != nil || pending.Commit == "" || b.Upstream() == nil {
		return err
	}
	remote, err := b.repo.Ref(b.Upstream().Tracking)
	if err != nil || remote == "" {
		return err
	}
	commit, err := b.repo.ReadCommit(remote)
	if err != nil {
		return err
	}
	var arrived []bead.ID
	err = b.eachPending(pending, commit, func(id bead.ID, file, whole []byte) error {
		parsed, err := bead.Parse(file)
		if err == nil && len(whole) == len(file) &&
			(!b.ByRequest() || parsed.Status == bead.Closed && time.Since(parsed.UpdatedAt) > time.Duration(b.settings.Current().Config.Retention)) {
			arrived = append(arrived, id)
		}
		return nil
	})
	return errors.Join(err, pending.Drop(arrived))
}
