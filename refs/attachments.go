package refs

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
)

// A bead's attachments are the tree of the last commit on a chain that only moves forward.
const (
	attachmentsDir     = "attachments/"
	attachmentsMessage = "Attachments, format %d"
	// MaxAttached is how many bytes the attachments of one bead may have together.
	MaxAttached = 20 << 20
)

// Attachment is a file that is kept with a bead, off the branch.
type Attachment struct {
	Name    string `json:"name"`
	Size    int    `json:"size"`
	Content []byte `json:"-"`
}

func attachmentsName(id bead.ID) string { return attachmentsDir + id.Encode() }

// Attachments returns a bead's, by name, as this clone last saw them.
func (l *Ledger) Attachments(id bead.ID) ([]Attachment, error) {
	p, err := l.pair(attachmentsName(id))
	if err != nil {
		return nil, err
	}
	files, _, err := l.attached(p)
	if err != nil {
		return nil, l.blame(attachmentsName(id), p, cmp.Or(p.local, p.remote), err)
	}
	return l.readAttached(files)
}

func (l *Ledger) readAttached(files gitstore.Tree) ([]Attachment, error) {
	list := []Attachment{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		content, err := l.repo.ReadObject(files[name].ID)
		if err != nil {
			return nil, fmt.Errorf("cannot read the attachment '%s': %w", name, err)
		}
		list = append(list, Attachment{name, len(content), content})
	}
	return list, nil
}

// Attach adds files to a bead's attachments, in place of any with the same names, and removes others, all or none.
// The error may match ErrUnshared.
func (l *Ledger) Attach(ctx context.Context, id bead.ID, add []Attachment, remove []string) error {
	name := attachmentsName(id)
	err := retry.Races().Do(ctx, retry.On(gitstore.ErrMoved), func() error {
		p, err := l.pair(name)
		if err != nil {
			return err
		}
		files, heads, err := l.attached(p)
		if err != nil {
			return err
		}
		if err := l.editAttached(files, add, remove); err != nil {
			return err
		}
		next, err := l.storeAttached(files, heads)
		if err != nil {
			return err
		}
		return l.repo.SwapRef(Namespace+name, p.local, next)
	})
	if err != nil {
		return fmt.Errorf("cannot change the attachments of '%s': %w", id, err)
	}
	return l.SharePending(ctx)
}

func (l *Ledger) editAttached(files gitstore.Tree, add []Attachment, remove []string) error {
	for _, name := range remove {
		if files[name].ID == "" {
			return fmt.Errorf("none is called '%s'", name)
		}
		delete(files, name)
	}
	size := 0
	for _, a := range add {
		if !isPlainName(a.Name) {
			return fmt.Errorf("'%s' is not a plain file name", a.Name)
		}
		delete(files, a.Name)
		size += len(a.Content)
	}
	others, err := l.readAttached(files)
	if err != nil {
		return err
	}
	for _, a := range others {
		size += a.Size
	}
	if len(add) > 0 && size > MaxAttached {
		return hint.With(fmt.Errorf("they would have more than %d MiB together", MaxAttached>>20), "attach a part of the file, or a smaller picture")
	}
	for _, a := range add {
		blob, err := l.repo.WriteObject(gitstore.KindBlob, a.Content)
		if err != nil {
			return err
		}
		files[a.Name] = gitstore.Entry{Mode: gitstore.ModeFile, ID: blob}
	}
	return nil
}

// isPlainName reports whether a file of this name stays in its folder, and means nothing to git.
func isPlainName(name string) bool {
	return filepath.IsLocal(name) && name != "." && len(name) <= 255 && !strings.HasPrefix(strings.ToLower(name), ".git") &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) })
}

// attached returns the files of a chain, and the parents of its next commit. If the two sides have diverged, what this
// clone has changed since is put on top of the remote's.
func (l *Ledger) attached(p pair) (files gitstore.Tree, heads []gitstore.OID, err error) {
	if heads, err = l.heads(p); err != nil || len(heads) == 0 {
		return gitstore.Tree{}, nil, err
	}
	if files, err = l.attachedAt(heads[0]); err != nil || len(heads) == 1 {
		return files, heads, err
	}
	ours, err := l.attachedAt(heads[1])
	if err != nil {
		return nil, nil, err
	}
	var before gitstore.Tree
	if fork, _ := l.repo.MergeBase(context.Background(), heads[0], heads[1]); fork != "" { // two clones may each have begun the chain
		if before, err = l.attachedAt(fork); err != nil {
			return nil, nil, err
		}
	}
	maps.DeleteFunc(files, func(name string, theirs gitstore.Entry) bool { return ours[name].ID == "" && before[name] == theirs })
	for name, entry := range ours {
		if entry != before[name] {
			files[name] = entry
		}
	}
	return files, heads, nil
}

func (l *Ledger) attachedAt(id gitstore.OID) (gitstore.Tree, error) {
	commit, err := l.repo.ReadCommit(id)
	if err != nil {
		return nil, asJunk("attachments", err)
	}
	var version int
	if _, err := fmt.Sscanf(commit.Message, attachmentsMessage, &version); err != nil {
		return nil, junk("attachments")
	}
	if version > Version {
		return nil, fmt.Errorf("attachments format %d is newer than this git-ddx reads (%d); upgrade git-ddx", version, Version)
	}
	tree, err := l.repo.ReadTree(commit.Tree)
	files := gitstore.Tree{}
	for name, entry := range tree {
		if entry.Mode == gitstore.ModeFile && isPlainName(name) {
			files[name] = entry
		}
	}
	return files, err
}

func (l *Ledger) checkAttached(id gitstore.OID) error {
	_, err := l.attachedAt(id)
	return err
}

func (l *Ledger) storeAttached(files gitstore.Tree, parents []gitstore.OID) (gitstore.OID, error) {
	tree, err := l.repo.WriteTree(files)
	if err != nil {
		return "", err
	}
	return l.repo.WriteCommit(tree, fmt.Sprintf(attachmentsMessage, Version), parents...)
}

// joinedAttached returns the commit that has the changes of both sides.
func (l *Ledger) joinedAttached(p pair) (gitstore.OID, error) {
	files, heads, err := l.attached(p)
	if err != nil {
		return "", err
	}
	if len(heads) == 1 {
		return heads[0], nil
	}
	return l.storeAttached(files, heads)
}
