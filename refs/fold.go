package refs

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// deleteBatch is how many refs go in one transaction, during which git keeps others from deleting any.
const deleteBatch = 1000

// Folding is a plan to replace finished beads' refs with entries in the archive.
//
// The archive keeps each attempt's result and none of its logs: it only moves forward, so whatever
// entered it could never be dropped, and it is shared even where evidence is not.
type Folding struct {
	// Beads and Results are what would be archived.
	Beads   []bead.ID
	Results []Result
	// Expired counts the kept results that have outlived their retention.
	Expired int

	ledger  *Ledger
	records map[bead.ID]archived
	local   []gitstore.RefChange
	remote  []gitstore.RefPush
}

// LocalRefs counts the refs that the plan removes from this clone's refs/ddx/.
func (f *Folding) LocalRefs() (n int) {
	for _, change := range f.local {
		if change.Next == "" && strings.HasPrefix(change.Name, Namespace) {
			n++
		}
	}
	return n
}

// RemoteRefs counts the refs that the plan removes from the remote.
func (f *Folding) RemoteRefs() int { return len(f.remote) }

// FetchAll updates this clone's copy of all that the remote has under refs/ddx/.
func (l *Ledger) FetchAll(ctx context.Context) error {
	return l.fetch(ctx, []string{""}, nil)
}

// beadRefs are one bead's refs, by their names within the namespace.
type beadRefs map[string]pair

// finishedRefs groups by bead the refs of those beads that are finished.
func (l *Ledger) finishedRefs(finished func(bead.ID) bool) (map[bead.ID]beadRefs, error) {
	groups := map[bead.ID]beadRefs{}
	for _, dir := range []string{claimsDir, attemptsDir, iterationsDir} {
		pairs, err := l.pairs(dir)
		if err != nil {
			return nil, err
		}
		for name, p := range pairs {
			if id := beadOf(name); groups[id] != nil {
				groups[id][name] = p
			} else if finished(id) {
				groups[id] = beadRefs{name: p}
			}
		}
	}
	return groups, nil
}

// Foldable counts the finished beads that have not been archived, and their refs. While the archive's
// ref is junk, none can be.
func (l *Ledger) Foldable(finished func(bead.ID) bool) (beads, refs int, err error) {
	if a, err := l.openArchive(); err != nil || a.junk != nil {
		return 0, 0, err
	}
	groups, err := l.finishedRefs(finished)
	for _, group := range groups {
		if group.needsArchiving() {
			beads, refs = beads+1, refs+len(group)
		}
	}
	return beads, refs, err
}

// needsArchiving is false if all that is left of a bead is kept results in this clone, which stay until they expire.
func (g beadRefs) needsArchiving() bool {
	for name, p := range g {
		if !strings.HasPrefix(name, iterationsDir) || p.remote != "" {
			return true
		}
	}
	return false
}

// PlanFolding plans to archive the finished beads, except the spare most recently active, and to drop
// their kept results from before cutoff. It changes nothing.
func (l *Ledger) PlanFolding(finished func(bead.ID) bool, spare int, cutoff time.Time) (*Folding, error) {
	groups, err := l.finishedRefs(finished)
	if err != nil {
		return nil, err
	}
	active := map[bead.ID]time.Time{}
	for id, group := range groups {
		if p, ok := group[claimName(id)]; ok {
			commit, _ := l.repo.ReadCommit(cmp.Or(p.remote, p.local))
			active[id] = commit.Time
		}
	}
	ids := slices.SortedFunc(maps.Keys(groups), func(a, b bead.ID) int { return cmp.Or(active[b].Compare(active[a]), cmp.Compare(a, b)) })
	f := &Folding{ledger: l, records: map[bead.ID]archived{}}
	for i, id := range ids {
		if i < spare && active[id].After(cutoff) {
			continue
		}
		if err := f.add(id, groups[id], cutoff); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// add plans one bead. It skips a bead that is held, or that has a record which cannot be read.
func (f *Folding) add(id bead.ID, group beadRefs, cutoff time.Time) error {
	l := f.ledger
	record, live, err := l.recordToArchive(id, group)
	if errors.Is(err, errJunk) {
		l.skip(err)
		return nil
	}
	if err != nil || live {
		return err
	}
	for name, p := range group {
		keepHere := false
		if strings.HasPrefix(name, iterationsDir) {
			commit, err := l.repo.ReadCommit(cmp.Or(p.local, p.remote))
			if err != nil && !errors.Is(err, gitstore.ErrMissing) {
				return err
			}
			keepHere = commit.Time.After(cutoff)
			if !keepHere {
				f.Expired++
			}
		}
		f.remove(name, p, keepHere)
	}
	if group.needsArchiving() {
		f.records[id], f.Beads, f.Results = record, append(f.Beads, id), append(f.Results, record.results()...)
	}
	return nil
}

func (l *Ledger) recordToArchive(id bead.ID, group beadRefs) (record archived, live bool, err error) {
	chain := group[claimName(id)]
	claim, heads, err := l.resolve(claimName(id), chain)
	if err != nil || claim.Live() {
		return record, claim.Live(), err
	}
	record.Landed, record.Experience = claim.Landing(), claim.Experience
	for _, head := range heads {
		if err := l.repo.Walk(head, "", func(c gitstore.Commit) { record.Claims = append(record.Claims, c.ID) }); err != nil {
			return record, false, err
		}
	}
	for name, p := range group {
		if strings.HasPrefix(name, attemptsDir) {
			result, err := l.readResult(name, p)
			if err != nil {
				return record, false, err
			}
			record.Results = append(record.Results, result)
		}
	}
	return record, false, nil
}

func (f *Folding) remove(name string, p pair, keepHere bool) {
	switch {
	case keepHere && p.local == "":
		f.local = append(f.local, gitstore.RefChange{Name: Namespace + name, Next: p.remote})
	case !keepHere && p.local != "":
		f.local = append(f.local, gitstore.RefChange{Name: Namespace + name, Old: p.local})
	}
	if p.remote != "" && f.ledger.Online() {
		f.remote = append(f.remote, gitstore.RefPush{Ref: f.ledger.Prefix() + name, Expect: p.remote})
		// Our copy goes with the local refs. A fetch would prune them one at a time.
		f.local = append(f.local, gitstore.RefChange{Name: f.ledger.tracking() + name, Old: p.remote})
	}
}

// Apply carries the plan out. The archive goes first, so that nothing is ever in neither place, and
// each ref is deleted only if it is still where the plan saw it. After gitstore.ErrMoved, fetch and plan again.
// It tells progress how far it has come with the refs.
func (f *Folding) Apply(ctx context.Context, progress func(done, total int)) error {
	l := f.ledger
	if len(f.records) > 0 {
		a, err := l.openArchive()
		if err != nil {
			return err
		}
		next, err := a.join(f.records)
		if err == nil && l.Online() {
			err = l.push(ctx, map[string]gitstore.OID{archiveName: next})
		}
		if err == nil {
			err = l.advance(archiveName, next)
		}
		if err != nil {
			return err
		}
	}
	done, total := 0, len(f.local)+len(f.remote)
	for batch := range slices.Chunk(f.local, deleteBatch) {
		if err := l.repo.SwapRefs(batch); err != nil {
			return errors.Join(gitstore.ErrMoved, err)
		}
		done += len(batch)
		progress(done, total)
	}
	for batch := range slices.Chunk(f.remote, deleteBatch) {
		if err := l.repo.DeleteRemoteRefs(ctx, l.Remote(), batch); err != nil {
			return errors.Join(gitstore.ErrMoved, errors.New("the remote did not delete the archived refs: "+gitstore.Reason(err)))
		}
		done += len(batch)
		progress(done, total)
	}
	if len(f.remote) == 0 {
		return nil
	}
	return l.FetchAll(ctx) // prunes the copies that another fetch has made meanwhile
}
