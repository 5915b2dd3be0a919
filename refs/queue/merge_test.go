package queue

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// expected is what the edits to one bead, on whichever branches, must add up to.
type expected struct {
	fields   map[bead.Key]string
	labels   map[string]bool
	links    map[bead.ID]bool
	comments []string
	deleted  bool
}

// editor makes random edits and keeps the account of them.
type editor struct {
	fixture
	random *rand.Rand
	beads  map[bead.ID]*expected
	edits  int
}

func (e *editor) create(word string) {
	id := bead.ID("a-" + word)
	require.NoError(e, e.Create(e.Context(), bead.Draft{ID: id, Title: word}))
	e.beads[id] = &expected{fields: map[bead.Key]string{bead.KeyTitle: word}, labels: map[string]bool{}, links: map[bead.ID]bool{}}
}

func (e *editor) edit() {
	e.edits++
	ctx, word := e.Context(), fmt.Sprint(e.edits)
	items, err := e.look().Items()
	require.NoError(e, err)
	if len(items) < 2 || e.random.IntN(12) == 0 {
		e.create(word)
		return
	}
	e.random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	item, other := items[0], items[1].ID
	want := e.beads[item.ID]
	switch n := e.random.IntN(30); {
	case n < 9:
		key := []bead.Key{bead.KeyTitle, bead.KeyNotes, "extra"}[n%3]
		err, want.fields[key] = e.Update(ctx, item.ID, Update{Set: bead.Fields{key: bead.Value(word)}}), word
	case n < 16:
		label := fmt.Sprint("l", n%3)
		u := Update{RemoveLabels: []string{label}}
		want.labels[label] = !slices.Contains(item.Labels, label)
		if want.labels[label] {
			u = Update{AddLabels: []string{label}}
		}
		err = e.Update(ctx, item.ID, u)
	case n < 20:
		want.links[other] = !slices.Contains(item.Edges, bead.Edge{On: other, Relation: "related"})
		if want.links[other] {
			err = e.Link(ctx, item.ID, "related", other)
		} else {
			err = e.Unlink(ctx, item.ID, "", string(other))
		}
	case n < 24:
		err, want.comments = e.Comment(ctx, item.ID, word), append(want.comments, word)
	case n < 29 && item.State == Closed:
		err, want.fields[bead.KeyStatus] = e.Reopen(ctx, "", item.ID), "open"
	case n < 29:
		err, want.fields[bead.KeyStatus] = e.Close(ctx, word, item.ID), "closed"
	default:
		err, want.deleted = e.Delete(ctx, "", item.ID), true
	}
	require.NoError(e, err)
}

// join fails the test on a conflict.
func (e *editor) join(branch string) {
	if e.random.IntN(2) == 0 {
		e.git("merge", "--no-edit", branch)
	} else {
		e.git("rebase", branch)
	}
}

func present[K comparable](set map[K]bool) (keys []K) {
	for key, in := range set {
		if in {
			keys = append(keys, key)
		}
	}
	return keys
}

func (e *editor) requireEveryEdit() {
	for id, want := range e.beads {
		b, err := e.look().Load(id)
		require.NoError(e, err)
		require.Equal(e, want.deleted, b.Status == bead.Deleted, id)
		for key, text := range want.fields {
			if key != bead.KeyStatus || !want.deleted {
				require.Equal(e, text, b.Text(key), id)
			}
		}
		var comments []string
		for _, comment := range b.Comments {
			comments = append(comments, comment.Text(bead.KeyText))
		}
		require.Equal(e, want.comments, comments, id)
		require.ElementsMatch(e, present(want.labels), b.Labels, id)
		require.ElementsMatch(e, present(want.links), targets(&b.Head, func(bead.Relation) bool { return true }), id)
	}
}

func TestBranchesConvergeWithNoEditLost(t *testing.T) {
	branches := []string{"main", "one", "two"}
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			e := &editor{fixture: newFixture(t), random: rand.New(rand.NewPCG(seed, 0)), beads: map[bead.ID]*expected{}}
			for _, word := range []string{"x", "y", "z"} {
				e.create(word)
			}
			e.commit("Add beads")
			e.git("branch", "one")
			e.git("branch", "two")
			for range 20 {
				e.git("switch", branches[e.random.IntN(3)])
				for range 1 + e.random.IntN(4) {
					e.edit()
				}
				e.commit("Edit")
				if e.random.IntN(3) == 0 {
					e.join(branches[e.random.IntN(3)])
				}
			}
			// Each branch takes in the others as they stand now, in its own order.
			var tips, exports []string
			for _, branch := range branches {
				tips = append(tips, e.git("rev-parse", branch))
			}
			for _, branch := range branches {
				e.git("switch", branch)
				for _, i := range e.random.Perm(3) {
					e.join(tips[i])
				}
				e.requireEveryEdit()
				export, err := e.look().Export()
				require.NoError(t, err)
				exports = append(exports, string(export.File))
			}
			require.Len(t, slices.Compact(exports), 1)
		})
	}
}
