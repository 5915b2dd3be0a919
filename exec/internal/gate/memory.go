package gate

import (
	"fmt"
	"maps"
	"path"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// believedFor is how long a result on the base is believed. Checks also depend on things outside the tree.
const believedFor = 10 * time.Minute

// Memory is what a run has found out about its checks. It is safe for concurrent use.
type Memory struct {
	mu     sync.Mutex
	flaky  map[string]bool
	onBase map[baseKey]*baseResult
	// passed has the latest commits on which each scoped step has passed.
	passed map[string][]gitstore.OID
}

// baseKey names a command on a tree, apart from that tree's beads.
type baseKey struct{ code, command string }

type baseResult struct {
	mu     sync.Mutex // held while the command runs
	at     time.Time
	failed *failedRun
}

// NewMemory returns a Memory that knows nothing yet.
func NewMemory() *Memory {
	return &Memory{flaky: map[string]bool{}, onBase: map[baseKey]*baseResult{}, passed: map[string][]gitstore.OID{}}
}

// Learn takes in the flaky checks that earlier attempts met.
func (m *Memory) Learn(results []refs.Result) {
	for _, r := range results {
		for _, name := range r.FlakyChecks() {
			m.noteFlaky(name)
		}
	}
}

func (m *Memory) noteFlaky(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.flaky[name] = true
}

func (m *Memory) isFlaky(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.flaky[name]
}

func (m *Memory) notePassed(key string, commit gitstore.OID) {
	const remembered = 32
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.passed[key]
	m.passed[key] = append([]gitstore.OID{commit}, known[:min(len(known), remembered)]...)
}

func (m *Memory) passedOn(key string) []gitstore.OID {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.passed[key]
}

// ForgetBase has the next question about the base answered by a new run.
func (m *Memory) ForgetBase() {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(m.onBase)
}

// recall returns how a command does on a base, and calls run only if that is not known.
func (m *Memory) recall(key baseKey, run func() (*failedRun, error)) (*failedRun, error) {
	m.mu.Lock()
	maps.DeleteFunc(m.onBase, func(other baseKey, _ *baseResult) bool { return other.code != key.code && len(m.onBase) > 64 })
	if m.onBase[key] == nil {
		m.onBase[key] = &baseResult{}
	}
	result := m.onBase[key]
	m.mu.Unlock()

	result.mu.Lock()
	defer result.mu.Unlock()
	if time.Since(result.at) > believedFor {
		failed, err := run()
		if err != nil {
			return nil, err
		}
		result.at, result.failed = time.Now(), failed
	}
	return result.failed, nil
}

// CodeOf fingerprints a commit's files, apart from the beads.
func CodeOf(repo *gitstore.Repo, id gitstore.OID) (string, error) {
	commit, err := repo.ReadCommit(id)
	if err != nil {
		return "", err
	}
	return CodeIn(repo, commit.Tree)
}

// CodeIn is [CodeOf] for a tree.
func CodeIn(repo *gitstore.Repo, tree gitstore.OID) (string, error) {
	root, err := repo.ReadTree(tree)
	if err != nil || root[config.Dir].Mode != gitstore.ModeTree {
		return string(tree), err
	}
	ours, err := repo.ReadTree(root[config.Dir].ID)
	delete(root, config.Dir)
	delete(ours, path.Base(bead.Folder))
	return queue.Fingerprint(fmt.Sprint(root), fmt.Sprint(ours)), err // maps are printed in order
}
