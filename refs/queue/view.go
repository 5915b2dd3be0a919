package queue

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// View is the queue at one moment. It reads only what a question needs: asking about one bead reads
// that bead and those it depends on, however many others there are.
type View struct {
	source     bead.Source
	history    *history
	ledger     *refs.Ledger
	now        time.Time
	user       func() gitstore.Person
	experience func() (refs.Experience, error)
	// searchTexts outlasts the view.
	searchTexts *searchTexts

	heads   map[bead.ID]*bead.Head
	damaged map[bead.ID]*bead.DamagedError
	held    map[*bead.Head][]bead.ID
	// These are set once every bead has been listed.
	listing  *bead.Listing
	children map[bead.ID][]*bead.Head
	claims   map[bead.ID]refs.Claim
	// wholes is set once one has been asked for.
	wholes map[bead.ID]*Whole
}

func newView(source bead.Source, h *history, ledger *refs.Ledger) *View {
	return &View{
		source: source, history: h, ledger: ledger, now: time.Now(), experience: sync.OnceValues(ledger.Experience),
		heads: map[bead.ID]*bead.Head{}, damaged: map[bead.ID]*bead.DamagedError{}, held: map[*bead.Head][]bead.ID{},
	}
}

// Load returns a whole bead, deleted or not, or bead.ErrNotFound or a *bead.DamagedError.
func (v *View) Load(id bead.ID) (*bead.Bead, error) { return v.source.Load(id) }

// head returns nil for a bead that has no file or a damaged one.
func (v *View) head(id bead.ID) (*bead.Head, error) {
	if head, known := v.heads[id]; known || v.listing != nil {
		return head, nil
	}
	var damage *bead.DamagedError
	switch b, err := v.source.Load(id); {
	case err == nil:
		v.heads[id] = &b.Head
	case errors.As(err, &damage):
		v.heads[id], v.damaged[id] = nil, damage
	case errors.Is(err, bead.ErrNotFound):
		v.heads[id] = nil
	default:
		return nil, err
	}
	return v.heads[id], nil
}

func (v *View) list() error {
	if v.listing != nil {
		return nil
	}
	listing, err := v.source.List()
	if err != nil {
		return err
	}
	v.heads, v.children = make(map[bead.ID]*bead.Head, len(listing.Heads)), map[bead.ID][]*bead.Head{}
	for _, head := range listing.Heads {
		v.heads[head.ID] = head
		for _, edge := range head.Edges {
			if edge.Relation == bead.ParentChild && head.Status != bead.Deleted {
				v.children[edge.On] = append(v.children[edge.On], head)
			}
		}
	}
	slices.SortFunc(listing.Damaged, func(a, b *bead.DamagedError) int { return strings.Compare(a.Path, b.Path) })
	for _, damage := range listing.Damaged {
		v.damaged[damage.ID] = damage
	}
	v.listing = &listing
	return nil
}

// Items returns every bead that is not deleted, in the queue's order.
func (v *View) Items() ([]*Item, error) { return v.items(func(*bead.Head) bool { return true }) }

// Unfinished returns the beads that are neither closed nor deleted, in the queue's order.
func (v *View) Unfinished() ([]*Item, error) {
	return v.items(func(h *bead.Head) bool { return v.status(h) != bead.Closed })
}

// Among returns those of some beads that are not deleted, in the queue's order.
func (v *View) Among(ids map[bead.ID]bool) ([]*Item, error) {
	return v.items(func(h *bead.Head) bool { return ids[h.ID] })
}

func (v *View) items(want func(*bead.Head) bool) ([]*Item, error) {
	if err := v.list(); err != nil {
		return nil, err
	}
	if v.claims == nil {
		claims, err := v.ledger.Claims(func(id bead.ID) bool { return v.heads[id] != nil && v.status(v.heads[id]) != bead.Closed })
		if err != nil {
			return nil, err
		}
		v.claims = claims
	}
	items := make([]*Item, 0, len(v.listing.Heads))
	for _, head := range v.listing.Heads {
		if head.Status == bead.Deleted || !want(head) {
			continue
		}
		item, err := v.describe(head, v.claims[head.ID])
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	slices.SortFunc(items, func(a, b *Item) int { return a.Compare(b.Head) })
	return items, nil
}

// Damaged returns the files that could not be read.
func (v *View) Damaged() ([]*bead.DamagedError, error) {
	if err := v.list(); err != nil {
		return nil, err
	}
	return v.listing.Damaged, nil
}

// Item returns one bead by its whole ID. The error matches bead.ErrNotFound, also for a deleted
// bead, or is a *bead.DamagedError.
func (v *View) Item(id bead.ID) (*Item, error) {
	head, err := v.head(id)
	switch {
	case err != nil:
		return nil, err
	case v.damaged[id] != nil && head == nil:
		return nil, hint.With(v.damaged[id], "mend the file, or restore it with 'git restore'")
	case head == nil:
		return nil, notFound(string(id))
	case head.Status == bead.Deleted:
		return nil, hint.With(fmt.Errorf("%w: '%s' was deleted", bead.ErrNotFound, id), "run 'git ddx bead list' to see the beads")
	}
	claim, err := v.ledger.Claim(id)
	claim.Err = err
	return v.describe(head, claim)
}

func notFound(typed string) error {
	return hint.With(fmt.Errorf("%w '%s'", bead.ErrNotFound, typed), "run 'git ddx bead list' to see the beads")
}

// Find returns the bead that a user means by a whole ID, or by a unique prefix or suffix of one.
func (v *View) Find(typed string) (*Item, error) {
	typed = strings.TrimSpace(typed)
	if head, err := v.head(bead.ID(typed)); err != nil || head != nil || typed == "" || v.damaged[bead.ID(typed)] != nil {
		return v.Item(bead.ID(typed))
	}
	ids, err := v.source.IDs()
	if err != nil {
		return nil, err
	}
	var matches []bead.ID
	for _, id := range ids {
		if !abbreviates(typed, string(id)) {
			continue
		}
		head, err := v.head(id)
		if err != nil {
			return nil, err
		}
		if head == nil || head.Status != bead.Deleted {
			matches = append(matches, id)
		}
	}
	switch len(matches) {
	case 0:
		return nil, notFound(typed)
	case 1:
		return v.Item(matches[0])
	}
	return nil, ambiguous(typed, matches)
}

// abbreviates also accepts the start of an ID's random part, as people abbreviate commits.
func abbreviates(typed, id string) bool {
	return strings.HasPrefix(id, typed) || strings.HasSuffix(id, typed) || strings.HasPrefix(id[strings.LastIndex(id, "-")+1:], typed)
}

func ambiguous(typed string, matches []bead.ID) error {
	const shown = 10
	slices.Sort(matches)
	names := make([]string, 0, shown+1)
	for _, id := range matches[:min(len(matches), shown)] {
		names = append(names, string(id))
	}
	if len(matches) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(matches)-shown))
	}
	return hint.With(fmt.Errorf("'%s' is ambiguous: %s", typed, strings.Join(names, ", ")), "type more of the ID")
}

// Closings returns the commits in this view's history that close a bead.
func (v *View) Closings(id bead.ID) []Closing { return v.history.closings(id) }

// RevertOf returns the commit that has undone a closing, or "".
func (v *View) RevertOf(c Closing) gitstore.OID {
	return cmp.Or(v.history.revertOf(string(c.Commit)), v.history.dropperOf(c.Key))
}

// Experience is what all clones have learnt. It is read once.
func (v *View) Experience() (refs.Experience, error) { return v.experience() }
