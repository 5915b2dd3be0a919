package queue

import "github.com/git-ddx/git-ddx/refs/life"

// Census is the shape of the queue.
type Census struct {
	Total int `json:"total"`
	// States has all seven states, the empty ones too.
	States map[State]int `json:"states"`
	// Workable counts the beads that the loop would take now.
	Workable    int `json:"workable"`
	CoolingDown int `json:"cooling_down"`
	Damaged     int `json:"damaged"`
}

// Census counts the beads.
func (v *View) Census() (Census, error) {
	items, err := v.Items()
	if err != nil {
		return Census{}, err
	}
	c := Census{Total: len(items), States: map[State]int{}, Damaged: len(v.listing.Damaged)}
	for _, state := range States() {
		c.States[state] = 0
	}
	for _, item := range items {
		c.States[item.State]++
		switch next, err := v.Next(item); {
		case err != nil:
			return Census{}, err
		case next.Reason == life.IsCooling:
			c.CoolingDown++
		case next.Workable():
			c.Workable++
		}
	}
	return c, nil
}
