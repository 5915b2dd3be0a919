package queue

import (
	"maps"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// Form returns a bead as text for a person to edit, and the function that turns the edited text
// into an update. That holds only what the person changed, so it undoes no change made meanwhile;
// it is nil if they changed nothing.
func (v *View) Form(id bead.ID) (text string, read func(edited string) (*Update, error), err error) {
	b, err := v.Load(id)
	if err != nil {
		return "", nil, err
	}
	form := b.Form(v.status(&b.Head))
	return form.Text, func(edited string) (*Update, error) {
		changes, err := form.Changes(edited)
		if err != nil || len(changes) == 0 {
			return nil, err
		}
		var u Update
		for _, key := range slices.Sorted(maps.Keys(changes)) {
			if err := v.assign(&u, b, key, changes[key]); err != nil {
				return nil, err
			}
		}
		return &u, nil
	}, nil
}

func (v *View) assign(u *Update, b *bead.Bead, key bead.Key, text string) error {
	switch {
	case key == bead.KeyLabels:
		split := func(text string) []string { return bead.CleanLabels(strings.Split(text, ",")) }
		before, after := split(strings.Join(b.Labels, ",")), split(text)
		u.AddLabels, u.RemoveLabels = without(after, before), without(before, after)
	case key != bead.KeyParent:
		return u.Assign(key, text)
	case text == "":
		u.Parent = new(bead.ID)
	default:
		parent, err := v.Find(text)
		if err != nil {
			return err
		}
		u.Parent = &parent.ID
	}
	return nil
}
