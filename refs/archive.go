package refs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// archived is what the archive keeps of one bead, in the file <shard>/<bead>.json.
type archived struct {
	Version int      `json:"version"`
	Results []Result `json:"results"`
	// Claims are the commits of the claim chains that were folded. A clone whose ref is still at one
	// of them drops it, and does not push it back.
	Claims []gitstore.OID `json:"claims"`
	// Landed goes on keeping the bead from being worked on a branch that is too old to have it.
	Landed *Landed `json:"landed,omitempty"`
}

// archive reads the archive commits that this clone knows: one, or two that have diverged.
type archive struct {
	repo  *gitstore.Repo
	from  pair
	heads []gitstore.OID
	roots []gitstore.Tree

	mu     sync.Mutex
	shards map[gitstore.OID]gitstore.Tree
}

// shardOf spreads beads over 256 folders, so that archiving one rewrites little.
func shardOf(id bead.ID) string { return fmt.Sprintf("%02x", byte(xxhash.Sum64String(string(id)))) }

func archiveFile(id bead.ID) string { return id.Encode() + ".json" }

func (l *Ledger) openArchive() (*archive, error) {
	p, err := l.pair(archiveName)
	if err != nil {
		return nil, err
	}
	if a := l.archive.Load(); a != nil && a.from == p {
		return a, nil
	}
	a := &archive{repo: l.repo, from: p, shards: map[gitstore.OID]gitstore.Tree{}}
	if a.heads, err = l.heads(p); err != nil {
		return nil, err
	}
	for _, head := range a.heads {
		commit, err := l.repo.ReadCommit(head)
		if err != nil {
			return nil, err
		}
		root, err := l.repo.ReadTree(commit.Tree)
		if err != nil {
			return nil, err
		}
		a.roots = append(a.roots, root)
	}
	l.archive.Store(a)
	return a, nil
}

func (a *archive) shard(id gitstore.OID) (tree gitstore.Tree, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if tree = a.shards[id]; tree == nil {
		tree, err = a.repo.ReadTree(id)
		a.shards[id] = tree
	}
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
		var part archived
		data, err := a.repo.ReadObject(entry.ID)
		if err == nil {
			err = decodeRecord("archive", data, &part)
		}
		if err != nil {
			return archived{}, fmt.Errorf("%s%s: %s: %w", Namespace, archiveName, id, err)
		}
		record.add(part)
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
				ids = append(ids, bead.DecodeID(strings.TrimSuffix(name, ".json")))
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
	r.Results = slices.SortedFunc(slices.Values(slices.Concat(r.Results, other.Results)), compareResults)
	r.Results = slices.CompactFunc(r.Results, func(a, b Result) bool { return a.AttemptID == b.AttemptID })
	r.Claims = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Claims, other.Claims))))
}

func (l *Ledger) archivedResults(id bead.ID) ([]Result, error) {
	a, err := l.openArchive()
	if err != nil {
		return nil, err
	}
	ids := []bead.ID{id}
	if id == "" {
		if ids, err = a.beads(); err != nil {
			return nil, err
		}
	}
	var results []Result
	for _, id := range ids {
		record, err := a.bead(id)
		if err != nil {
			return results, err
		}
		results = append(results, record.Results...)
	}
	return results, nil
}

// archivedClaim returns the claim that stands for a chain which is absent, or which has been folded
// and then pushed back by a stale clone.
func (l *Ledger) archivedClaim(name string, heads []gitstore.OID) (c Claim, folded bool, err error) {
	encoded, isClaim := strings.CutPrefix(name, claimsDir)
	if !isClaim {
		return Claim{}, len(heads) == 0, nil
	}
	a, err := l.openArchive()
	if err != nil {
		return Claim{}, false, err
	}
	record, err := a.bead(bead.DecodeID(encoded))
	if c.Landed = record.Landed; len(heads) > 0 {
		c.Rev = heads[0]
	}
	return c, !slices.ContainsFunc(heads, func(head gitstore.OID) bool { return !slices.Contains(record.Claims, head) }), err
}

// folded reports whether a ref's content is in the archive, so that a stale copy of it must not spread.
func (a *archive) folded(name string, p pair) (bool, error) {
	parts := strings.Split(name, "/")
	if len(a.heads) == 0 || len(parts) < 2 {
		return false, nil
	}
	record, err := a.bead(bead.DecodeID(parts[1]))
	switch {
	case err != nil:
		return false, err
	case len(parts) == 3:
		return slices.ContainsFunc(record.Results, func(r Result) bool { return r.AttemptID == AttemptID(bead.DecodeID(parts[2])) }), nil
	case parts[0]+"/" != claimsDir:
		return false, nil
	}
	return slices.Contains(record.Claims, cmp.Or(p.local, p.remote)) && (p.remote == "" || slices.Contains(record.Claims, p.remote)), nil
}

// join returns a commit that has all of the archive's heads as ancestors, and the given records too.
func (a *archive) join(more map[bead.ID]archived) (gitstore.OID, error) {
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
