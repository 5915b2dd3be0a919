package change

import (
	"errors"
	"maps"
	"path"
	"reflect"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Filing is what a change does to one bead's file.
type Filing struct {
	gitstore.Change
	// Bead is as the change leaves it.
	Bead *bead.Bead
	// Added are the comments and prerequisites that a bead which was there before has gained.
	Added bead.Members
	// Edited is set if such a bead has changed in any other way.
	Edited bool
}

// IsNew reports whether the change creates the bead.
func (f Filing) IsNew() bool { return f.Old.ID == "" }

// FilingOf reads one changed file of an implementer that works on the bead own. It returns nil if that is
// not a bead's file, or is deleted or damaged.
func FilingOf(repo *gitstore.Repo, change gitstore.Change, own bead.ID) (*Filing, error) {
	if _, isBead := bead.IDAt(change.Path); !isBead || change.New.Mode != gitstore.ModeFile {
		return nil, nil
	}
	after, err := load(repo, change.Path, change.New)
	if err != nil || after == nil {
		return nil, err
	}
	f := &Filing{Change: change, Bead: after}
	if f.IsNew() {
		return f, nil
	}
	before, err := load(repo, change.Path, change.Old)
	if err != nil || before == nil {
		return nil, err
	}
	f.Added.Comments = without(after.Comments, before.Comments)
	for i, edge := range after.Edges {
		if after.ID == own && edge.Relation == bead.Blocks && !slices.Contains(before.Edges, edge) {
			f.Added.Dependencies = append(f.Added.Dependencies, after.Dependencies[i])
		}
	}
	rest := *after
	rest.Fields = maps.Clone(after.Fields)
	rest.Comments, rest.Dependencies = without(after.Comments, f.Added.Comments), without(after.Dependencies, f.Added.Dependencies)
	delete(rest.Fields, bead.KeyUpdatedAt)
	delete(before.Fields, bead.KeyUpdatedAt)
	f.Edited = !reflect.DeepEqual(rest.Row(), before.Row()) || !slices.Equal(after.Reopened, before.Reopened)
	return f, nil
}

// load returns nil for a damaged bead.
func load(repo *gitstore.Repo, name string, file gitstore.Entry) (*bead.Bead, error) {
	content, err := repo.ReadObject(file.ID)
	if err != nil {
		return nil, err
	}
	b, err := bead.ParseFile(path.Base(name), content)
	if errors.As(err, new(*bead.DamagedError)) {
		return nil, nil
	}
	return b, err
}

func without(all, some []bead.Fields) []bead.Fields {
	return slices.DeleteFunc(slices.Clone(all), func(one bead.Fields) bool {
		return slices.ContainsFunc(some, func(other bead.Fields) bool { return reflect.DeepEqual(one, other) })
	})
}

// Filings is all the filings of one result.
type Filings struct {
	Own     bead.ID
	Filings []Filing
	// Others counts the changed files that are more than a filing.
	Others int
}

// ReadFilings sorts the changes of an implementer that works on the bead own.
func ReadFilings(repo *gitstore.Repo, changes []gitstore.Change, own bead.ID) (Filings, error) {
	s := Filings{Own: own}
	for _, change := range changes {
		f, err := FilingOf(repo, change, own)
		if err != nil {
			return Filings{}, err
		}
		if f != nil {
			s.Filings = append(s.Filings, *f)
		}
		if f == nil || f.Edited {
			s.Others++
		}
	}
	return s, nil
}

// New returns the beads that the result creates.
func (s Filings) New() (beads []*bead.Bead) {
	for _, f := range s.Filings {
		if f.IsNew() {
			beads = append(beads, f.Bead)
		}
	}
	return beads
}

// Children lists the unfinished beads that the result files below its own.
func (s Filings) Children() (ids []bead.ID) {
	for _, b := range s.New() {
		if b.Parent() == s.Own && b.Status != bead.Closed && b.Status != bead.Deleted {
			ids = append(ids, b.ID)
		}
	}
	return ids
}

// Prerequisites lists the beads that the result makes its own depend on.
func (s Filings) Prerequisites() (ids []bead.ID) {
	for _, f := range s.Filings {
		for _, edge := range f.Added.Edges() {
			ids = append(ids, edge.On)
		}
	}
	return ids
}

// KeptWork returns a commit that makes a kept result's changes, less the filings that the base has already.
func KeptWork(repo *gitstore.Repo, kept *life.Kept, own bead.ID) (gitstore.OID, error) {
	if !kept.Filed {
		return kept.Commit, nil
	}
	commit, err := repo.ReadCommit(kept.Commit)
	if err != nil {
		return "", err
	}
	changes, err := repo.ChangesIn(commit)
	if err != nil {
		return "", err
	}
	s, err := ReadFilings(repo, changes, own)
	if err != nil {
		return "", err
	}
	undone := map[string]gitstore.Entry{}
	for _, f := range s.Filings {
		if !f.Edited {
			undone[f.Path] = f.Old
		}
	}
	tree, err := repo.EditTree(commit.Tree, undone)
	if err != nil {
		return "", err
	}
	return repo.WriteCommit(tree, commit.Message, commit.Parents...)
}
