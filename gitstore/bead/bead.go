// Package bead reads and writes beads: one JSONL file each, under .ddx/beads.
//
// A file's first line is the whole bead and each later line is one timestamped [Change]. Reading
// folds the lines in a way that depends on neither their order nor their repetition, so git's union
// merge is always right.
package bead

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Status is what a bead's file stores. Imported beads may have others than those named here.
type Status string

// The statuses that git-ddx interprets.
const (
	Open       Status = "open"
	InProgress Status = "in_progress"
	Hooked     Status = "hooked"
	Blocked    Status = "blocked"
	Deferred   Status = "deferred"
	Pinned     Status = "pinned"
	Closed     Status = "closed"
	Deleted    Status = "tombstone"
	// DDx's statuses. Neither is ready, and both hold the beads that depend on them.
	Proposed  Status = "proposed"
	Cancelled Status = "cancelled"
)

// Custom reports whether the status is none of those.
func (s Status) Custom() bool {
	return !slices.Contains([]Status{Open, InProgress, Hooked, Blocked, Deferred, Pinned, Closed, Deleted}, s)
}

// ParseStatus reads a status in any letter case. Absent means open.
func ParseStatus(text string) Status {
	switch word := strings.ToLower(strings.TrimSpace(text)); word {
	case "":
		return Open
	case "deleted":
		return Deleted
	case "in-progress", "in progress":
		return InProgress
	default:
		return Status(word)
	}
}

// Type is a kind of work, such as "bug". Any word will do.
type Type string

// The types that git-ddx interprets.
const (
	Task Type = "task"
	Epic Type = "epic"
)

// Bookkeeping reports whether bd uses the type for its own records, which it never calls ready.
func (t Type) Bookkeeping() bool {
	return slices.Contains([]Type{"merge-request", "gate", "molecule", "message", "agent", "role", "rig"}, t)
}

// Priority runs from 0, the most urgent, to 4.
type Priority int

// DefaultPriority is the priority of a bead that names none.
const DefaultPriority Priority = 2

// ParsePriority reads "1" or "P1".
func ParsePriority(text string) (Priority, error) {
	n, err := strconv.Atoi(strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(text)), "P"))
	if err != nil || n < 0 || n > 4 {
		return 0, fmt.Errorf("priority '%s' is not one of 0 to 4, or P0 to P4", text)
	}
	return Priority(n), nil
}

// Relation is the type of a dependency. Those not named here are links that hold nothing up.
type Relation string

// The relations that affect readiness.
const (
	Blocks            Relation = "blocks"
	ConditionalBlocks Relation = "conditional-blocks"
	ParentChild       Relation = "parent-child"
	WaitsFor          Relation = "waits-for"
)

// ParseRelation reads a relation in any letter case.
func ParseRelation(text string) Relation { return Relation(strings.ToLower(strings.TrimSpace(text))) }

// Holds reports whether the relation can keep a bead from being ready.
func (r Relation) Holds() bool {
	return r == Blocks || r == ConditionalBlocks || r == ParentChild || r == WaitsFor
}

// Edge says that a bead depends on another. For ParentChild, On is the parent.
type Edge struct {
	On       ID
	Relation Relation
	// AnyChild makes a WaitsFor edge wait for one child of On, and not for all.
	AnyChild bool
}

// Head is the part of a bead that decides its state and its place in a list.
type Head struct {
	ID         ID
	Title      string
	Status     Status
	Priority   Priority
	Type       Type
	Assignee   string
	Labels     []string
	Edges      []Edge
	CreatedAt  time.Time
	ClosedAt   time.Time
	DeferUntil time.Time
	// NotWork is set by bd's "pinned" and "ephemeral" flags, and by DDx's "superseded-by".
	NotWork bool
	// NotForAgents is set by bd's "is_template", and by DDx's "execution-eligible": false.
	NotForAgents bool
	// ClosedVia is the key of the closing commit that set Status to Closed, if one did.
	ClosedVia string
	// Outranked is the key of a closing line that a later status has replaced without knowing of it, or "".
	Outranked string
	// Reopened holds the keys of closing commits that a later reopening overrode.
	Reopened []string

	row      span
	revision Revision
}

// Revision differs between two contents of a bead's file. The zero Revision is an unknown one.
type Revision struct{ stamp stamp }

// Revision is known for a head from a listing of the working tree, unless its file has only just changed.
func (h *Head) Revision() Revision { return h.revision }

// RowJSON returns the JSON of [Bead.Row] if the listing that gave this head has it at hand, and
// otherwise "". It has none of the derived keys.
func (h *Head) RowJSON() string { return h.row.text() }

// Parent returns the bead's parent, or "".
func (h *Head) Parent() ID {
	for _, edge := range h.Edges {
		if edge.Relation == ParentChild {
			return edge.On
		}
	}
	return ""
}

// Compare orders beads as the queue does: by priority, then oldest first, then by ID.
func (h *Head) Compare(other *Head) int {
	if h.Priority != other.Priority {
		return cmp.Compare(h.Priority, other.Priority)
	}
	if order := h.CreatedAt.Compare(other.CreatedAt); order != 0 {
		return order
	}
	return cmp.Compare(h.ID, other.ID)
}

// Key names a field of a bead. The names are bd's, and any other key is kept as it is.
type Key string

// The fields that git-ddx interprets.
const (
	KeyID              Key = "id"
	KeyTitle           Key = "title"
	KeyDescription     Key = "description"
	KeyDesign          Key = "design"
	KeyAcceptance      Key = "acceptance_criteria"
	KeyNotes           Key = "notes"
	KeyStatus          Key = "status"
	KeyPriority        Key = "priority"
	KeyType            Key = "issue_type"
	KeyAssignee        Key = "assignee"
	KeyCreatedAt       Key = "created_at"
	KeyCreatedBy       Key = "created_by"
	KeyUpdatedAt       Key = "updated_at"
	KeyClosedAt        Key = "closed_at"
	KeyCloseReason     Key = "close_reason"
	KeyDeferUntil      Key = "defer_until"
	KeyLabels          Key = "labels"
	KeyDependencies    Key = "dependencies"
	KeyComments        Key = "comments"
	KeyVerify          Key = "verify"
	KeyRole            Key = "role"
	KeyMinPower        Key = "min_power"
	KeySource          Key = "source"      // the document and section that the bead came from
	KeySourceText      Key = "source_text" // that section, as it was then
	KeySplitLevel      Key = "split_level" // set on a part: how often the work has been split
	KeyFiledFrom       Key = "filed_from"  // the bead that an agent was working on when it filed this one
	KeyFiledIn         Key = "filed_in"    // that agent's attempt
	KeyBlockReason     Key = "block_reason"
	KeyLastBlockReason Key = "last_block_reason" // of a block that has been lifted
	KeyClosedVia       Key = "closed_via"
	KeyDeletedAt       Key = "deleted_at"
	KeyDeleteReason    Key = "delete_reason"
	KeyEvents          Key = "events"
	KeyAuthor          Key = "author" // of a comment
	KeyText            Key = "text"   // of a comment

	keyReopens Key = "reopens"
	keyOwner   Key = "issue_id"      // of a comment or a dependency
	keyTarget  Key = "depends_on_id" // of a dependency
)

// The keys that are derived when a bead is listed, and are not stored.
const (
	KeyState       Key = "state"
	KeyStateReason Key = "state_reason"
	KeyBlockedBy   Key = "blocked_by"
	KeyParent      Key = "parent"
)

var addedKeys = []Key{KeyState, KeyStateReason, KeyBlockedBy, KeyParent}

// Bead is the result of folding a bead's file.
type Bead struct {
	Head
	// Fields holds everything but the labels, dependencies and comments.
	Fields       Fields
	Dependencies []Fields
	Comments     []Fields // oldest first
	// UpdatedAt is the latest stamp in the file.
	UpdatedAt time.Time
	// Turns are the changes that set its status, oldest first.
	Turns []Turn
}

// Text returns a field's value if it is a string, and otherwise "".
func (b *Bead) Text(key Key) string { return b.Fields.Text(key) }

// Row returns the whole bead as one object with bd's field names.
func (b *Bead) Row() Fields {
	row := maps.Clone(b.Fields)
	if len(b.Labels) > 0 {
		row[KeyLabels] = encode(b.Labels)
	}
	if len(b.Dependencies) > 0 {
		row[KeyDependencies] = encodeList(b.Dependencies)
	}
	if len(b.Comments) > 0 {
		row[KeyComments] = encodeList(b.Comments)
	}
	return row
}

// whole is [Bead.Row] plus the internal keys that a first line needs in order to replace the whole file.
func (b *Bead) whole() Fields {
	row := b.Row()
	if len(b.Reopened) > 0 {
		row[keyReopens] = encode(b.Reopened)
	}
	return row
}

// Dependency returns an edge in the form in which it is stored.
func Dependency(from, on ID, relation Relation) Fields {
	return Fields{keyOwner: Value(from), keyTarget: Value(on), "type": Value(relation)}
}

// Comment returns a comment in the form in which it is stored.
func Comment(on ID, author, text string, at time.Time) Fields {
	return Fields{keyOwner: Value(on), KeyAuthor: Value(author), KeyText: Value(text), KeyCreatedAt: Value(at.UTC())}
}

// CleanLabels returns labels as they were typed without surrounding spaces, blanks and repeats, in order.
func CleanLabels(typed []string) []string {
	var labels []string
	for _, label := range typed {
		label = strings.TrimSpace(label)
		if label != "" {
			labels = append(labels, label)
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}
