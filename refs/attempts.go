package refs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// File names a piece of an attempt's evidence.
type File string

// The evidence of an attempt. Only ResultFile is always there.
const (
	ResultFile       File = "result.json"
	PromptFile       File = "prompt.md"
	AgentLogFile     File = "agent.log"
	ChecksFile       File = "checks.log"
	ReviewFile       File = "review.json"
	ReviewPromptFile File = "review-prompt.md"
	SubmodulesFile   File = "submodules.patch"
	ReviewLogFile    File = "review.log"
)

func recordName(dir string, id bead.ID, attempt life.AttemptID) string {
	return dir + id.Encode() + "/" + bead.ID(attempt).Encode()
}

// IterationRef is the ref that keeps an attempt's result if it does not land.
func IterationRef(id bead.ID, attempt life.AttemptID) string {
	return Namespace + recordName(iterationsDir, id, attempt)
}

// Pin keeps a result on its attempt's iteration ref, and returns that ref.
func (l *Ledger) Pin(id bead.ID, attempt life.AttemptID, commit gitstore.OID) (string, error) {
	ref := IterationRef(id, attempt)
	return ref, l.repo.SwapRef(ref, "", commit)
}

// JSON returns the result as result.json holds it.
func (r Result) JSON() ([]byte, error) {
	r.Version = Version
	data, err := json.MarshalIndent(r, "", "  ")
	return append(data, '\n'), err
}

// Record writes an attempt's evidence, once. In the same step it drops the pin of a result that has
// landed, if one is given.
func (l *Ledger) Record(result Result, evidence map[File][]byte, landedPin gitstore.OID) error {
	who, err := l.repo.Identity()
	if err != nil {
		return err
	}
	return l.record(who, result, evidence, landedPin)
}

// RecordClosing adds a person's commit that closes a bead to the bead's story, unless that commit,
// or one that it was rebased from, is there already. Every clone writes the same record.
func (l *Ledger) RecordClosing(id bead.ID, c gitstore.Commit) error {
	results, err := l.Results(id)
	if err != nil || slices.ContainsFunc(results, func(r Result) bool {
		return r.Status == Success && r.Harness == "" && r.By == c.Author.Name && r.StartedAt.Equal(c.Time)
	}) {
		return err
	}
	return l.record(c.Author, Result{
		BeadID: id, AttemptID: life.AttemptAt(c.Time, c.ID.Short()), Status: Success, Detail: "closed by a commit",
		ResultRev: c.ID, Title: c.Subject(), By: c.Author.Name, StartedAt: c.Time,
	}, nil, "")
}

func (l *Ledger) record(who gitstore.Person, result Result, evidence map[File][]byte, landedPin gitstore.OID) error {
	data, err := result.JSON()
	if err != nil {
		return err
	}
	files := map[string][]byte{string(ResultFile): data}
	for name, content := range evidence {
		files[string(name)] = content
	}
	tree, err := l.repo.WriteFiles(files)
	if err != nil {
		return err
	}
	commit, err := l.repo.StoreCommit(gitstore.Commit{
		Tree: tree, Author: who, Time: result.StartedAt, Message: fmt.Sprintf("%s: %s", result.BeadID, result.Status),
	})
	if err != nil {
		return err
	}
	changes := []gitstore.RefChange{{Name: Namespace + recordName(attemptsDir, result.BeadID, result.AttemptID), Next: commit}}
	if landedPin != "" {
		changes = append(changes, gitstore.RefChange{Name: IterationRef(result.BeadID, result.AttemptID), Old: landedPin})
	}
	return l.repo.SwapRefs(changes)
}

// Recorded reports whether an attempt has its evidence on a ref.
func (l *Ledger) Recorded(id bead.ID, attempt life.AttemptID) (bool, error) {
	p, err := l.pair(recordName(attemptsDir, id, attempt))
	return p != pair{}, err
}

// Evidence returns one file of an attempt's evidence, or gitstore.ErrMissing.
func (l *Ledger) Evidence(id bead.ID, attempt life.AttemptID, file File) ([]byte, error) {
	p, err := l.pair(recordName(attemptsDir, id, attempt))
	if err != nil {
		return nil, err
	}
	if p == (pair{}) {
		return nil, fmt.Errorf("attempt %s: %w", attempt, gitstore.ErrMissing)
	}
	return l.repo.ReadFile(cmp.Or(p.local, p.remote), string(file))
}

// Results returns a bead's attempts, or every bead's if id is empty, oldest first. It covers this
// clone's, those fetched from others, and the archive. A record that cannot be read hides no other.
// It is reported in the error or, if it is junk, through [gitstore.Repo.Warn].
func (l *Ledger) Results(id bead.ID) ([]Result, error) {
	a, err := l.openArchive()
	if err != nil {
		return nil, err
	}
	dir, ids := attemptsDir+id.Encode()+"/", []bead.ID{id}
	if id == "" {
		dir = attemptsDir
		if ids, err = a.beads(); err != nil {
			return nil, err
		}
	}
	pairs, err := l.pairs(dir)
	if err != nil {
		return nil, err
	}
	return l.collectResults(pairs, a, ids)
}

// collectResults reads some attempt refs, and what the archive has of some beads.
func (l *Ledger) collectResults(attempts map[string]pair, a *archive, ids []bead.ID) ([]Result, error) {
	var failures []error
	results := make(map[life.AttemptID]*Result, max(len(ids), len(attempts))) // a result is too large to move while sorting
	collect := func(err error, found ...Result) {
		switch {
		case errors.Is(err, errJunk):
			l.skip(err)
		case err != nil:
			failures = append(failures, err)
		default:
			for i := range found {
				results[found[i].AttemptID] = &found[i]
			}
		}
	}
	for _, id := range ids {
		record, err := a.bead(id)
		collect(err, record.results()...)
	}
	for name, p := range attempts {
		result, err := l.readResult(name, p)
		collect(err, result.value)
	}
	sorted := slices.Grow([]Result(nil), len(results))
	for _, result := range slices.SortedFunc(maps.Values(results), compareResults) {
		sorted = append(sorted, *result)
	}
	return sorted, errors.Join(failures...)
}

func compareResults(a, b *Result) int {
	return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.AttemptID, b.AttemptID))
}

func (l *Ledger) readResult(name string, p pair) (verbatimResult, error) {
	return recall(l.memory, cmp.Or(p.local, p.remote), func() (verbatimResult, error) { return l.decodeResult(name, p) })
}

func (l *Ledger) decodeResult(name string, p pair) (result verbatimResult, err error) {
	data, err := l.repo.ReadFile(cmp.Or(p.local, p.remote), string(ResultFile))
	if err == nil {
		err = decodeRecord("result", data, &result.value, &result.value.Version)
		result.json = bytes.TrimSpace(data)
	}
	if err != nil {
		return verbatimResult{}, l.blame(name, p, cmp.Or(p.local, p.remote), asJunk("result", err))
	}
	return result, nil
}

// Has reports whether this clone holds a result's commit.
func (l *Ledger) Has(commit gitstore.OID) bool { return l.repo.Has(commit) }
