package queue

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// Closing is a commit that closes a bead.
type Closing struct {
	Key    string // see closingKeys
	Commit gitstore.OID
	Time   time.Time
	// Reverted is set if a revert, not itself reverted, undid the commit.
	Reverted bool
}

// history is what the commits reachable from one tip say about beads. It is a sorted list of lines,
// which is also its cache file, so that looking up one bead decodes nothing else:
//
//	closes <bead> <commit> <subject> <key> <time>
//	undoes <reverted commit> <commit> <subject>
//
// Fields are separated by tabs. <subject> is a fingerprint of the commit's subject.
type history struct {
	tip   gitstore.OID
	lines []string
}

const (
	closes = "closes"
	undoes = "undoes"

	fieldCommit  = 2
	fieldSubject = 3
	fieldKey     = 4
	fieldTime    = 5
)

func fact(fields ...string) string { return strings.Join(fields, "\t") }

// about returns the fields of each line of a kind that is about a bead or commit.
func (h *history) about(kind, subject string) [][]string {
	if len(h.lines) == 0 {
		return nil
	}
	prefix := kind + "\t" + subject + "\t"
	var found [][]string
	for i, _ := slices.BinarySearch(h.lines, prefix); i < len(h.lines) && strings.HasPrefix(h.lines[i], prefix); i++ {
		found = append(found, strings.Split(h.lines[i], "\t"))
	}
	return found
}

func (h *history) hasReverts() bool {
	return len(h.lines) > 0 && strings.HasPrefix(h.lines[len(h.lines)-1], undoes)
}

func (h *history) closings(id bead.ID) []Closing {
	var found []Closing
	for _, f := range h.about(closes, string(id)) {
		seconds, _ := strconv.ParseInt(f[fieldTime], 10, 64)
		found = append(found, Closing{f[fieldKey], gitstore.OID(f[fieldCommit]), time.Unix(seconds, 0).UTC(), h.reverted(id, f[fieldCommit], f[fieldKey])})
	}
	return found
}

// undone reports whether a commit has a revert that is not itself reverted. The recursion ends,
// because a revert is recorded only against its own ancestors.
func (h *history) undone(commit string) bool { return h.revertOf(commit) != "" }

func (h *history) revertOf(commit string) gitstore.OID {
	for _, f := range h.about(undoes, commit) {
		if !h.undone(f[fieldCommit]) {
			return gitstore.OID(f[fieldCommit])
		}
	}
	return ""
}

// historyCache derives each history from the last one, so that a new tip costs only its new commits.
type historyCache struct {
	repo *gitstore.Repo

	mu   sync.Mutex
	last *history
	// cut is the clone's shallow state when last was derived.
	cut string
}

func (h *historyCache) at(tip gitstore.OID) (*history, error) {
	if tip == "" {
		return &history{}, nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if cut := string(h.repo.ShallowState()); h.last == nil || cut != h.cut {
		h.cut = cut
		h.last = h.load()
	}
	if h.last.tip == tip {
		return h.last, nil
	}
	next, err := h.derive(h.last, tip)
	if err != nil && h.last.tip != "" { // the last tip may have been pruned
		next, err = h.derive(&history{}, tip)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the history of %s: %w", tip.Short(), err)
	}
	h.last = next
	h.save()
	return next, nil
}

func (h *historyCache) derive(from *history, tip gitstore.OID) (*history, error) {
	lines, err := h.reachable(from, tip)
	if err != nil {
		return nil, err
	}
	keys := closingKeys{repo: h.repo, known: &history{lines: lines}, added: map[bead.ID][]newClosing{}}
	var reverts, suspects []gitstore.Commit
	err = h.repo.Walk(tip, from.tip, func(c gitstore.Commit) {
		for _, id := range Closes(c.Message) {
			keys.add(id, c)
		}
		if mayRevert(c) {
			suspects = append(suspects, c)
		}
		if Reverts(c.Message) {
			reverts = append(reverts, c)
			// Even a revert that undoes no closing is listed, as another may undo it.
			lines = append(lines, fact(undoes, "", string(c.ID), Fingerprint(c.Subject())))
		}
	})
	if err != nil {
		return nil, err
	}
	added, err := keys.lines()
	if err != nil {
		return nil, err
	}
	if lines, err = h.addReverts(append(lines, added...), reverts); err != nil {
		return nil, err
	}
	if lines, err = h.addDrops(lines, suspects); err != nil {
		return nil, err
	}
	slices.Sort(lines)
	return &history{tip, slices.Compact(lines)}, nil
}

// reachable returns the lines of a history whose commits tip has too.
func (h *historyCache) reachable(from *history, tip gitstore.OID) ([]string, error) {
	if from.tip == "" {
		return nil, nil
	}
	left := map[string]bool{}
	if err := h.repo.Walk(from.tip, tip, func(c gitstore.Commit) { left[string(c.ID)] = true }); err != nil {
		return nil, err
	}
	if len(left) == 0 {
		return slices.Clone(from.lines), nil
	}
	// With skewed dates a walk can list commits that both tips have, so each is checked before its
	// line is dropped. If they are many, starting again is quicker.
	var kept []string
	checks := 0
	for _, line := range from.lines {
		commit := strings.Split(line, "\t")[fieldCommit]
		stays := !left[commit]
		if !stays {
			checks++
			if checks > 50 {
				return nil, errors.New("far from the cached history")
			}
			var err error
			if stays, err = h.repo.Contains(tip, gitstore.OID(commit)); err != nil {
				return nil, err
			}
		}
		if stays {
			kept = append(kept, line)
		}
	}
	return kept, nil
}

// addReverts adds a line for each listed commit that each revert undoes.
func (h *historyCache) addReverts(lines []string, reverts []gitstore.Commit) ([]string, error) {
	if len(reverts) == 0 {
		return lines, nil
	}
	subjects := map[gitstore.OID]string{}
	for _, line := range lines {
		f := strings.Split(line, "\t")
		subjects[gitstore.OID(f[fieldCommit])] = f[fieldSubject]
	}
	for _, revert := range reverts {
		for _, target := range revertTargets(revert.Message) {
			undone, err := h.undoneBy(revert, target, subjects)
			if err != nil {
				return nil, err
			}
			for _, commit := range undone {
				if earlier, err := h.repo.Contains(revert.ID, commit); err != nil {
					return nil, err
				} else if earlier && commit != revert.ID {
					lines = append(lines, fact(undoes, string(commit), string(revert.ID), Fingerprint(revert.Subject())))
				}
			}
		}
	}
	return lines, nil
}

// undoneBy returns the listed commits that a revert of target undoes: target itself, what it merged,
// or, if a rebase has since replaced target, the commits with the subject that the revert quotes.
func (h *historyCache) undoneBy(revert gitstore.Commit, target gitstore.OID, subjects map[gitstore.OID]string) ([]gitstore.OID, error) {
	quoted := revert.Subject()
	if first, last := strings.Index(quoted, `"`), strings.LastIndex(quoted, `"`); first < last {
		quoted = quoted[first+1 : last]
	}
	quoted = Fingerprint(quoted)
	var named, sameSubject []gitstore.OID
	for commit, subject := range subjects {
		if strings.HasPrefix(string(commit), string(target)) {
			named = append(named, commit)
		} else if subject == quoted {
			sameSubject = append(sameSubject, commit)
		}
	}
	commit, err := h.repo.ReadCommit(target)
	if errors.Is(err, gitstore.ErrMissing) || len(target) != len(revert.ID) {
		if len(named) > 0 {
			return named, nil
		}
		return sameSubject, nil
	}
	if err == nil && len(commit.Parents) > 1 {
		err = h.repo.Walk(target, commit.Parents[0], func(c gitstore.Commit) {
			if subjects[c.ID] != "" {
				named = append(named, c.ID)
			}
		})
	}
	if err != nil || len(named) > 0 || len(sameSubject) == 0 {
		return named, err
	}
	if present, err := h.repo.Contains(revert.ID, target); err != nil || present {
		return nil, err
	}
	return sameSubject, nil
}

func (h *historyCache) cacheFile() string { return h.repo.StatePath("cache", "history") }

// stamp ties a cache to its content, its format and the depth of the clone.
func (h *historyCache) stamp(content string) string {
	return Fingerprint("history 4", h.cut, content)
}

func (h *historyCache) load() *history {
	data, _ := os.ReadFile(h.cacheFile())
	stamp, content, _ := strings.Cut(string(data), "\n")
	if stamp != h.stamp(content) {
		return &history{}
	}
	lines := strings.Split(content, "\n")
	return &history{gitstore.OID(lines[0]), lines[1:]}
}

func (h *historyCache) save() {
	content := strings.Join(append([]string{string(h.last.tip)}, h.last.lines...), "\n")
	_ = gitstore.ReplaceFile(h.cacheFile(), []byte(h.stamp(content)+"\n"+content)) // it only saves time
}
