package web

import "sync"

// maxRemembered is how many actions' keys are kept. A repeat follows its original within moments.
const maxRemembered = 1000

// once makes an action that is sent again under the same key happen only once.
type once struct {
	mu    sync.Mutex
	byKey map[string]*memo[success]
	keys  []string // oldest first
}

// do waits for any action under way with the key, and answers as that did if it succeeded. A refusal is not kept.
func (o *once) do(key string, act func() (success, error)) (success, error) {
	if key == "" {
		return act()
	}
	o.mu.Lock()
	if o.byKey == nil {
		o.byKey = map[string]*memo[success]{}
	}
	outcome := o.byKey[key]
	if outcome == nil {
		outcome = new(memo[success])
		o.byKey[key], o.keys = outcome, append(o.keys, key)
	}
	if len(o.keys) > maxRemembered {
		delete(o.byKey, o.keys[0])
		o.keys = o.keys[1:]
	}
	o.mu.Unlock()
	return outcome.get(key, act)
}
