package queue

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// A host's squash can drop "Closes:", and its revert may name a request and no commit. But the revert
// takes the closing line out of the bead's file, and the history notes that, and its coming back:
//
//	drops <bead> <revert> <subject> <key>
//	restores <bead> <revert> <subject> <key>
const (
	drops    = "drops"
	restores = "restores"
)

var hostRevert = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)\A(Revert|Reapply) "|^\s*(Reverts [\w./-]*#|This reverts merge request !)\d`)
})

// mayRevert reports whether a commit may be a revert, by git or by a host.
func mayRevert(c gitstore.Commit) bool {
	return len(c.Parents) == 1 && (strings.Contains(c.Message, "evert") || strings.HasPrefix(c.Message, "Reapply")) &&
		(Reverts(c.Message) || hostRevert().MatchString(c.Message))
}

// withKey returns the lines of a kind that are about one closing line of a bead.
func (h *history) withKey(kind string, id bead.ID, key string) [][]string {
	return slices.DeleteFunc(h.about(kind, string(id)), func(f []string) bool { return f[fieldKey] != key })
}

// reverted reports whether a closing has been undone, by what reverts say or by what they did to its line.
func (h *history) reverted(id bead.ID, commit, key string) bool {
	dropped := h.withKey(drops, id, key)
	if len(dropped) > 0 && len(h.withKey(restores, id, key)) >= len(dropped) {
		return false
	}
	return h.undone(commit) || slices.ContainsFunc(dropped, func(f []string) bool { return !h.undone(f[fieldCommit]) })
}

// dropperOf returns a revert that has taken out the closing line with a key, or "".
func (h *history) dropperOf(key string) gitstore.OID {
	for i, _ := slices.BinarySearch(h.lines, drops); i < len(h.lines) && strings.HasPrefix(h.lines[i], drops); i++ {
		if f := strings.Split(h.lines[i], "\t"); f[fieldKey] == key {
			return gitstore.OID(f[fieldCommit])
		}
	}
	return ""
}

// addDrops adds a line for what each of some reverts did to each closing line.
func (h *historyCache) addDrops(lines []string, reverts []gitstore.Commit) ([]string, error) {
	for _, revert := range reverts {
		before, beforeErr := h.repo.Lookup(revert.Parents[0], bead.Folder)
		after, afterErr := h.repo.Lookup(revert.ID, bead.Folder)
		if errors.Is(beforeErr, gitstore.ErrMissing) || before.Mode != gitstore.ModeTree && after.Mode != gitstore.ModeTree { // the edge of a shallow clone
			continue
		}
		changes, err := h.repo.Changes(before.ID, after.ID)
		if err := errors.Join(beforeErr, afterErr, err); err != nil {
			return nil, err
		}
		for _, change := range changes {
			id, isBead := bead.IDAt(bead.Folder + "/" + change.Path)
			was, now := h.closedVia(change.Old), h.closedVia(change.New)
			if !isBead || was == now {
				continue
			}
			if now != "" {
				lines = append(lines, fact(restores, string(id), string(revert.ID), Fingerprint(revert.Subject()), now))
			}
			if was != "" {
				lines = append(h.addSquash(lines, id, was, revert), fact(drops, string(id), string(revert.ID), Fingerprint(revert.Subject()), was))
			}
		}
	}
	return lines, nil
}

// addSquash lists the commit that wrote a closing line as a closing, if its message did not make it one.
// It only tells the next attempt what was reverted, so it is left out if it cannot be found.
func (h *historyCache) addSquash(lines []string, id bead.ID, key string, revert gitstore.Commit) []string {
	prefix := fact(closes, string(id), "")
	if slices.ContainsFunc(lines, func(line string) bool {
		return strings.HasPrefix(line, prefix) && strings.Contains(line, fact("", key, ""))
	}) {
		return lines
	}
	squash, err := h.repo.FirstToMention(context.Background(), revert.Parents[0], id.Path(), key)
	if err != nil {
		return lines
	}
	return append(lines, fact(closes, string(id), string(squash.ID), Fingerprint(squash.Subject()), key, strconv.FormatInt(squash.Time.Unix(), 10)))
}

// closedVia returns "" for a file that is absent or damaged, too.
func (h *historyCache) closedVia(file gitstore.Entry) string {
	if file.ID == "" {
		return ""
	}
	content, _ := h.repo.ReadObject(file.ID)
	if b, err := bead.Parse(content); err == nil && !strings.ContainsAny(b.ClosedVia+b.Outranked, "\t\n") {
		return cmp.Or(b.ClosedVia, b.Outranked)
	}
	return ""
}
