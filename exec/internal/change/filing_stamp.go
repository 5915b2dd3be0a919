package change

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// EditsDDx is the label of a bead that may change git-ddx's own files.
const EditsDDx = "edits-ddx"

// maxSplitLevel is how often work may be split and split again without a person.
const maxSplitLevel = 2

// keyFollowUp marks a follow-up, and whatever is filed from one.
const keyFollowUp bead.Key = "follow_up"

const discoveredFrom bead.Relation = "discovered-from"

// Origin is the attempt that files.
type Origin struct {
	Bead    *bead.Bead
	Attempt life.AttemptID
	// Splits counts the times that the bead has been split already.
	Splits int
	// Propose makes every follow-up a proposal.
	Propose bool
	// Mask hides the secrets in what the agent wrote.
	Mask func(string) string
}

// Stamp returns a snapshot's tree with its new beads marked as an agent's and kept within bounds, and
// its comments in the agent's name. Both are masked.
func (o Origin) Stamp(repo *gitstore.Repo, base, tree gitstore.OID) (gitstore.OID, error) {
	changes, err := repo.Changes(base, tree)
	if err != nil {
		return "", err
	}
	s, err := ReadFilings(repo, changes, o.Bead.ID)
	if err != nil || len(s.Filings) == 0 {
		return tree, err
	}
	parts, files := s.parts(), map[string]gitstore.Entry{}
	for _, f := range s.Filings {
		switch {
		case f.IsNew():
			if files[f.Path], err = o.masked(repo, f.New); err == nil {
				files[f.Path], err = Appended(repo, files[f.Path], o.stamp(f.Bead, parts[f.Bead.ID]))
			}
		case !f.Edited:
			added := byAgent(f.Added)
			for _, comment := range added.Comments {
				for key, value := range comment {
					comment[key] = []byte(o.Mask(string(value)))
				}
			}
			files[f.Path], err = Appended(repo, f.Old, bead.Change{Add: added})
		}
		if err != nil {
			return "", err
		}
	}
	return repo.EditTree(tree, files)
}

func (o Origin) masked(repo *gitstore.Repo, file gitstore.Entry) (gitstore.Entry, error) {
	content, err := repo.ReadObject(file.ID)
	if err == nil {
		file.ID, err = repo.WriteObject(gitstore.KindBlob, []byte(o.Mask(string(content))))
	}
	return file, err
}

// parts returns the new beads that the result's own waits for, however indirectly. The rest are follow-ups.
func (s Filings) parts() map[bead.ID]bool {
	parts := map[bead.ID]bool{}
	for _, id := range slices.Concat(s.Children(), s.Prerequisites()) {
		parts[id] = true
	}
	for size := 0; size != len(parts); {
		size = len(parts)
		for _, b := range s.New() {
			for _, edge := range b.Edges {
				if edge.Relation == bead.ParentChild && parts[edge.On] {
					parts[b.ID] = true
				} else if edge.Relation == bead.Blocks && parts[b.ID] {
					parts[edge.On] = true
				}
			}
		}
	}
	return parts
}

func (o Origin) stamp(b *bead.Bead, isPart bool) bead.Change {
	source := o.Bead
	c := bead.Change{Set: bead.Fields{
		bead.KeyFiledFrom: bead.Value(source.ID), bead.KeyFiledIn: bead.Value(o.Attempt),
		bead.KeyCreatedBy: bead.Value(agentOf(b.Text(bead.KeyCreatedBy))), bead.KeyPriority: bead.Value(max(b.Priority, source.Priority)),
	}}
	fromFollowUp := source.Fields.Plain(keyFollowUp) == "true"
	if fromFollowUp || !isPart {
		c.Set[keyFollowUp] = []byte("true")
	}
	propose := fromFollowUp || o.Propose
	if isPart {
		level, _ := strconv.Atoi(source.Fields.Plain(bead.KeySplitLevel)) // a person's bead has none
		level += o.Splits + 1
		c.Set[bead.KeySplitLevel], propose = []byte(strconv.Itoa(level)), level > maxSplitLevel
		c.Add.Labels = slices.DeleteFunc(slices.Clone(source.Labels), func(label string) bool { return slices.Contains(b.Labels, label) })
	} else if !slices.ContainsFunc(b.Edges, func(e bead.Edge) bool { return e.On == source.ID }) {
		c.Add.Dependencies = []bead.Fields{bead.Dependency(b.ID, source.ID, discoveredFrom)}
	}
	if propose || slices.Contains(b.Labels, EditsDDx) && !slices.Contains(source.Labels, EditsDDx) {
		maps.Copy(c.Set, proposal(b).Set)
	}
	return c
}

// proposal is the change that keeps the loop from a bead until a person accepts it.
func proposal(b *bead.Bead) bead.Change {
	if b.Status == bead.Closed || b.Status == bead.Deleted || b.Status == bead.Proposed {
		return bead.Change{}
	}
	return bead.Change{Set: bead.Fields{bead.KeyStatus: bead.Value(bead.Proposed)}}
}

// agentOf names an agent by the person that it works for, whose name git gave it.
func agentOf(person string) string {
	const suffix = "'s agent"
	if person == "" {
		person = "somebody"
	}
	return strings.TrimSuffix(person, suffix) + suffix
}

func byAgent(added bead.Members) bead.Members {
	added.Comments = slices.Clone(added.Comments)
	for i, comment := range added.Comments {
		added.Comments[i] = maps.Clone(comment)
		added.Comments[i][bead.KeyAuthor] = bead.Value(agentOf(comment.Text(bead.KeyAuthor)))
	}
	return added
}

// Appended returns a bead's file with one more line, unless the change is empty.
func Appended(repo *gitstore.Repo, file gitstore.Entry, c bead.Change) (gitstore.Entry, error) {
	if c.Empty() {
		return file, nil
	}
	content, err := repo.ReadObject(file.ID)
	if err == nil {
		content, err = bead.Append(content, c)
	}
	if err == nil {
		file.ID, err = repo.WriteObject(gitstore.KindBlob, content)
	}
	return file, err
}

// Onto returns a tree with the filings added, apart from the work that they came with. With failed
// set, new beads are proposals and prerequisites are left out. What the tree has already stays as it is.
func (s Filings) Onto(repo *gitstore.Repo, tree gitstore.OID, failed bool) (gitstore.OID, error) {
	files, lookup := map[string]gitstore.Entry{}, repo.Finder(tree)
	for _, f := range s.Filings {
		now, err := lookup(f.Path)
		switch {
		case err != nil:
		case f.IsNew() && now.ID == "" && failed:
			files[f.Path], err = Appended(repo, f.New, proposal(f.Bead))
		case f.IsNew() && now.ID == "":
			files[f.Path] = f.New
		case !f.IsNew() && now.ID != "":
			files[f.Path], err = f.addTo(repo, now, failed)
		}
		if err != nil {
			return "", err
		}
	}
	return repo.EditTree(tree, files)
}

func (f Filing) addTo(repo *gitstore.Repo, file gitstore.Entry, failed bool) (gitstore.Entry, error) {
	b, err := load(repo, f.Path, file)
	if err != nil || b == nil {
		return file, err
	}
	added := bead.Members{Comments: without(byAgent(f.Added).Comments, b.Comments)}
	if !failed {
		added.Dependencies = without(f.Added.Dependencies, b.Dependencies)
	}
	return Appended(repo, file, bead.Change{Add: added})
}
