package refs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// archived is what the archive keeps of one bead, in the file <shard>/<bead>.json.
type archived struct {
	Version int              `json:"version"`
	Results []verbatimResult `json:"results"`
	// Claims are the commits of the claim chains that were archived. A clone whose ref is still at one
	// of them drops it, and does not push it back.
	Claims []gitstore.OID `json:"claims"`
	// Landed goes on keeping the bead from being worked on a branch that is too old to have it.
	Landed *life.Landing `json:"landed,omitempty"`

	Experience life.Experience `json:"experience,omitzero"`
}

func (r *archived) results() []Result {
	results := make([]Result, len(r.Results))
	for i, result := range r.Results {
		results[i] = result.value
	}
	return results
}

// archive reads the archive commits that this clone knows: one, or two that have diverged.
type archive struct {
	repo  *gitstore.Repo
	from  pair
	heads []gitstore.OID
	roots []gitstore.Tree
	// junk is set if a side of from is not an archive. That side is left out, and nothing can be archived.
	junk   error
	memory *memory

	mu     sync.Mutex
	shards map[gitstore.OID]gitstore.Tree
}

// shardOf spreads beads over 256 folders, so that archiving one rewrites little.
func shardOf(id bead.ID) string { return fmt.Sprintf("%02x", byte(xxhash.Sum64String(string(id)))) }

func archiveFile(id bead.ID) string { return id.Encode() + ".json" }

func archivedBead(file string) bead.ID { return bead.DecodeID(strings.TrimSuffix(file, ".json")) }

func (l *Ledger) openArchive() (*archive, error) {
	p, err := l.pair(archiveName)
	if err != nil {
		return nil, err
	}
	if a := l.archive.Load(); a != nil && a.from == p {
		return a, nil
	}
	a := &archive{repo: l.repo, from: p, memory: l.memory, shards: map[gitstore.OID]gitstore.Tree{}}
	sound, failure := l.sound(archiveName, p, func(id gitstore.OID) error {
		_, err := a.readRoot(id)
		return err
	})
	if errors.Is(failure, errJunk) {
		a.junk = failure
		l.skip(failure)
	} else if failure != nil {
		return nil, failure
	}
	if a.heads, err = l.heads(sound); err != nil {
		return nil, err
	}
	for _, head := range a.heads {
		root, err := a.readRoot(head)
		if err != nil {
			return nil, err
		}
		a.roots = append(a.roots, root)
	}
	l.archive.Store(a)
	return a, nil
}

// readRoot returns the tree of an archive commit, which holds shards and nothing else.
func (a *archive) readRoot(id gitstore.OID) (gitstore.Tree, error) {
	commit, err := a.repo.ReadCommit(id)
	if err != nil {
		return nil, asJunk("archive", err)
	}
	root, err := a.repo.ReadTree(commit.Tree)
	if err != nil {
		return nil, asJunk("archive", err)
	}
	if len(root) == 0 {
		return nil, junk("archive")
	}
	for name, entry := range root {
		if entry.Mode != gitstore.ModeTree || len(name) != 2 || strings.Trim(name, "0123456789abcdef") != "" {
			return nil, junk("archive")
		}
	}
	return root, nil
}

func (a *archive) shard(id gitstore.OID) (gitstore.Tree, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if tree := a.shards[id]; tree != nil {
		return tree, nil
	}
	tree, err := a.repo.ReadTree(id)
	a.shards[id] = tree
	return tree, err
}

// bead returns all that is archived of a bead.
func (a *archive) bead(id bead.ID) (record archived, err error) {
	for _, root := range a.roots {
		shard, err := a.shard(root[shardOf(id)].ID)
		if err != nil {
			return archived{}, err
		}
		entry, ok := shard[archiveFile(id)]
		if !ok {
			continue
		}
		part, err := a.read(id, entry.ID)
		if err != nil {
			return archived{}, err
		}
		record.add(part)
	}
	return record, nil
}

func (a *archive) read(id bead.ID, file gitstore.OID) (archived, error) {
	return recall(a.memory, file, func() (archived, error) { return a.decode(id, file) })
}

func (a *archive) decode(id bead.ID, file gitstore.OID) (record archived, err error) {
	data, err := a.repo.ReadObject(file)
	if err == nil {
		err = decodeRecord("archive", data, &record, &record.Version)
	}
	if err != nil {
		return archived{}, fmt.Errorf("%s%s: %s: %w", Namespace, archiveName, id, err)
	}
	return record, nil
}

// beads lists the beads that the archive has anything of.
func (a *archive) beads() ([]bead.ID, error) {
	var ids []bead.ID
	for _, root := range a.roots {
		for _, entry := range root {
			shard, err := a.shard(entry.ID)
			if err != nil {
				return nil, err
			}
			for name := range shard {
				ids = append(ids, archivedBead(name))
			}
		}
	}
	if len(a.roots) > 1 {
		slices.Sort(ids)
	}
	return slices.Compact(ids), nil
}

func (r *archived) add(other archived) {
	r.Version, r.Landed = Version, cmp.Or(other.Landed, r.Landed)
	if !other.Experience.Latest().Before(r.Experience.Latest()) {
		r.Experience = other.Experience
	}
	r.Results = slices.Concat(r.Results, other.Results)
	slices.SortFunc(r.Results, func(a, b verbatimResult) int {
		// Of two copies, the longer comes first and stays: an older release drops keys from the other.
		return cmp.Or(compareResults(&a.value, &b.value), cmp.Compare(len(b.json), len(a.json)))
	})
	r.Results = slices.CompactFunc(r.Results, func(a, b verbatimResult) bool { return a.value.AttemptID == b.value.AttemptID })
	r.Claims = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Claims, other.Claims))))
}

// archiveOf returns what is archived of the bead that a claim ref belongs to. A merge queue's has nothing.
func (l *Ledger) archiveOf(name string) (archived, error) {
	if !strings.HasPrefix(name, claimsDir) {
		return archived{}, nil
	}
	a, err := l.openArchive()
	if err != nil {
		return archived{}, err
	}
	return a.bead(beadOf(name))
}

// archivedClaim returns the claim that stands for a chain which is absent, or which has been archived
// and then pushed back by a stale clone. It reports whether the chain is one of those.
func (l *Ledger) archivedClaim(name string, heads []gitstore.OID) (c Claim, ok bool, err error) {
	record, err := l.archiveOf(name)
	c.Record = life.Stored{Landing: record.Landed, Experience: record.Experience}.Load(beadOf(name), nil)
	if len(heads) > 0 {
		c.Rev = heads[0]
	}
	return c, !slices.ContainsFunc(heads, func(head gitstore.OID) bool { return !slices.Contains(record.Claims, head) }), err
}

// holds reports whether a ref's content is in the archive, so that a stale copy of it must not spread.
func (a *archive) holds(name string, p pair) (bool, error) {
	parts := strings.Split(name, "/")
	if len(a.heads) == 0 || len(parts) < 2 {
		return false, nil
	}
	record, err := a.bead(beadOf(name))
	switch {
	case err != nil:
		return false, err
	case len(parts) == 3:
		attempt := life.AttemptID(bead.DecodeID(parts[2]))
		return slices.ContainsFunc(record.Results, func(r verbatimResult) bool { return r.value.AttemptID == attempt }), nil
	case parts[0]+"/" != claimsDir:
		return false, nil
	}
	return slices.Contains(record.Claims, cmp.Or(p.local, p.remote)) && (p.remote == "" || slices.Contains(record.Claims, p.remote)), nil
}

// join returns a commit that has all of the archive's heads as ancestors, and the given records too.
func (a *archive) join(more map[bead.ID]archived) (gitstore.OID, error) {
	if a.junk != nil {
		return "", a.junk
	}
	if len(a.heads) == 1 && len(more) == 0 {
		return a.heads[0], nil
	}
	ids := slices.Collect(maps.Keys(more))
	root := gitstore.Tree{}
	if len(a.heads) == 1 {
		root = maps.Clone(a.roots[0])
	} else {
		all, err := a.beads()
		if err != nil {
			return "", err
		}
		ids = append(ids, all...)
	}
	changed := map[string]gitstore.Tree{}
	for _, id := range ids {
		name := shardOf(id)
		if changed[name] == nil {
			shard, err := a.shard(root[name].ID)
			if err != nil {
				return "", err
			}
			changed[name] = maps.Clone(shard)
		}
		blob, err := a.write(id, more[id])
		if err != nil {
			return "", err
		}
		changed[name][archiveFile(id)] = gitstore.Entry{Mode: gitstore.ModeFile, ID: blob}
	}
	for name, shard := range changed {
		id, err := a.repo.WriteTree(shard)
		if err != nil {
			return "", err
		}
		root[name] = gitstore.Entry{Mode: gitstore.ModeTree, ID: id}
	}
	tree, err := a.repo.WriteTree(root)
	if err != nil {
		return "", err
	}
	return a.repo.WriteCommit(tree, "Archive closed beads", a.heads...)
}

func (a *archive) write(id bead.ID, more archived) (gitstore.OID, error) {
	record, err := a.bead(id)
	if err != nil {
		return "", err
	}
	record.add(more)
	data, err := json.Marshal(record)
	if err != nil {
		return "", err
	}
	return a.repo.WriteObject(gitstore.KindBlob, data)
}

// verbatimResult is a result that is written back exactly as it was read.
type verbatimResult struct {
	value Result
	json  json.RawMessage
}

func (v *verbatimResult) UnmarshalJSON(data []byte) error {
	v.json = bytes.Clone(data)
	return json.Unmarshal(data, &v.value)
}

func (v verbatimResult) MarshalJSON() ([]byte, error) { return v.json, nil }
