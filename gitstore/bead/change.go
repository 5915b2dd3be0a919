package bead

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// Version is the newest bead file format that this release reads. A line names its format in the
// key "_ddx"; a line that does not is of format 1.
const Version = 1

const keyVersion Key = "_ddx"

// Change is one line of a bead's file after the first.
type Change struct {
	At     time.Time `json:"at"`
	By     string    `json:"by,omitempty"`
	Set    Fields    `json:"set,omitempty"`
	Unset  []Key     `json:"unset,omitempty"`
	Add    Members   `json:"add,omitzero"`
	Remove Members   `json:"remove,omitzero"`
	// Reopens lists the keys of closing commits that no longer close the bead.
	Reopens []string `json:"reopens,omitempty"`
	// Imported marks what another tracker changed, from which the next import measures.
	Imported bool `json:"imported,omitempty"`
}

// Members are the parts of a bead that are added and removed one by one. A dependency is identified
// by its target and type; a comment by its author, time and text.
type Members struct {
	Labels       []string `json:"labels,omitempty"`
	Dependencies []Fields `json:"dependencies,omitempty"`
	Comments     []Fields `json:"comments,omitempty"`
}

// IsZero reports whether there are no members.
func (m Members) IsZero() bool { return len(m.Labels)+len(m.Dependencies)+len(m.Comments) == 0 }

// Edges returns the edges that the dependencies describe.
func (m Members) Edges() []Edge {
	var edges []Edge
	for _, dependency := range m.Dependencies {
		edges = append(edges, edgeOf(dependency))
	}
	return edges
}

// Empty reports whether the change changes nothing.
func (c Change) Empty() bool {
	return len(c.Set)+len(c.Unset)+len(c.Reopens) == 0 && c.Add.IsZero() && c.Remove.IsZero()
}

// Closing returns the change that closes a bead. via is the key of the commit that does so, if any.
func Closing(at time.Time, reason, via string) Change {
	c := Change{At: at, Set: Fields{KeyStatus: Value(Closed), KeyClosedAt: Value(at.UTC())}, Unset: []Key{KeyBlockReason}}
	for _, field := range []struct {
		key  Key
		text string
	}{{KeyCloseReason, reason}, {KeyClosedVia, via}} {
		if field.text == "" {
			c.Unset = append(c.Unset, field.key)
		} else {
			c.Set[field.key] = Value(field.text)
		}
	}
	return c
}

// Draft is a bead that is about to be created.
type Draft struct {
	ID          ID
	Title       string
	Description string
	Acceptance  string
	Design      string
	Notes       string
	Assignee    string
	Verify      string
	Role        string
	// MinPower is 0 for none.
	MinPower  config.Power
	Priority  Priority
	Type      Type
	Labels    []string
	Parent    ID
	DependsOn []ID
	// Links are dependencies of other types than Blocks and ParentChild.
	Links []Edge
	// Status is "" for Open.
	Status Status
	// Source is "FILE#SECTION", and SourceText what that section says.
	Source, SourceText string
}

// Row returns the draft as a whole bead, created by someone at some time.
func (d Draft) Row(by string, at time.Time) Fields {
	b := Bead{Fields: Fields{
		KeyID: Value(d.ID), KeyTitle: Value(d.Title), KeyStatus: Value(Open), KeyPriority: Value(d.Priority),
		KeyType: Value(Task), KeyCreatedAt: Value(at.UTC()), KeyUpdatedAt: Value(at.UTC()),
	}}
	for key, text := range map[Key]string{
		KeyDescription: d.Description, KeyAcceptance: d.Acceptance, KeyVerify: d.Verify,
		KeyRole: d.Role, KeyType: string(d.Type), KeyCreatedBy: by,
		KeyDesign: d.Design, KeyNotes: d.Notes, KeyAssignee: d.Assignee,
		KeyStatus: string(d.Status), KeySource: d.Source, KeySourceText: d.SourceText,
	} {
		if text != "" {
			b.Fields[key] = Value(text)
		}
	}
	if d.MinPower > 0 {
		b.Fields[KeyMinPower] = Value(d.MinPower)
	}
	b.Labels = CleanLabels(d.Labels)
	if d.Parent != "" {
		b.Dependencies = append(b.Dependencies, Dependency(d.ID, d.Parent, ParentChild))
	}
	for _, on := range d.DependsOn {
		b.Dependencies = append(b.Dependencies, Dependency(d.ID, on, Blocks))
	}
	for _, link := range d.Links {
		b.Dependencies = append(b.Dependencies, Dependency(d.ID, link.On, link.Relation))
	}
	return b.Row()
}

// newFile returns the content of a file that holds one whole bead, or an error if it would not read back.
func newFile(row Fields) ([]byte, error) {
	file := firstLine(maps.Clone(row))
	_, err := Parse(file)
	return file, err
}

func firstLine(row Fields) []byte {
	row[keyVersion] = Value(Version)
	return append(row.Append(nil), '\n')
}

// Append returns a file's content with one more line, or an error if it would not read back. The
// line is stamped c.At, or now if that is zero, but always later than every line already there.
func Append(file []byte, c Change) ([]byte, error) {
	b, err := Parse(file)
	if err != nil {
		return nil, err
	}
	if c.At.IsZero() {
		c.At = time.Now()
	}
	c.At = c.At.UTC()
	if !c.At.After(b.UpdatedAt) {
		c.At = b.UpdatedAt.Add(time.Microsecond)
	}
	// Unsetting an absent field changes nothing, and would only make the line harder to read.
	c.Unset = slices.DeleteFunc(slices.Clone(c.Unset), func(key Key) bool { return b.Fields[key] == nil })
	if file, _, err = appendLine(file, c); err != nil {
		return nil, fmt.Errorf("cannot change '%s': %w", b.ID, err)
	}
	return file, nil
}

func appendLine(file []byte, c Change) ([]byte, *Bead, error) {
	file = slices.Clone(file)
	if file[len(file)-1] != '\n' {
		file = append(file, '\n')
	}
	line := encode(c)
	if len(line) == 0 {
		return nil, nil, errors.New("a value is not valid JSON")
	}
	file = append(append(file, line...), '\n')
	b, err := Parse(file)
	return file, b, withoutLine(err)
}
