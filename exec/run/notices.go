package run

import "sync"

// Notices passes messages to an Observer without repeating itself. It is safe for concurrent use.
type Notices struct {
	observer Observer

	mu sync.Mutex
	// polls counts the calls of NextPoll, and lastSeen holds the count at which each message was last raised.
	polls    int
	lastSeen map[string]int
	forGood  map[string]bool
}

// NewNotices returns Notices that has said nothing yet.
func NewNotices(observer Observer) *Notices {
	return &Notices{observer: observer, lastSeen: map[string]int{}, forGood: map[string]bool{}}
}

// Event reports something that has just happened.
func (n *Notices) Event(text string) { n.observer.Notice(text) }

// Condition reports a state of affairs when it begins. If a whole poll goes by without it, it has
// ended, and is reported again if it comes back.
func (n *Notices) Condition(text string) {
	n.mu.Lock()
	_, known := n.lastSeen[text]
	n.lastSeen[text] = n.polls
	n.mu.Unlock()
	if !known {
		n.observer.Notice(text)
	}
}

// Once reports a fact about the set-up, which stays true for the rest of the run.
func (n *Notices) Once(text string) {
	n.mu.Lock()
	known := n.forGood[text]
	n.forGood[text] = true
	n.mu.Unlock()
	if !known {
		n.observer.Notice(text)
	}
}

// NextPoll forgets the conditions that the last poll did not raise.
func (n *Notices) NextPoll() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for text, poll := range n.lastSeen {
		if poll < n.polls {
			delete(n.lastSeen, text)
		}
	}
	n.polls++
}
