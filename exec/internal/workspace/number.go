package workspace

import (
	"strconv"

	"github.com/git-ddx/git-ddx/gitstore"
)

// slotNumber is a small number that no other workspace in use has, from which commands can derive a
// port or a database's name. It is not the folder's, since each checkout of a clone has its own pool.
type slotNumber struct {
	value  int
	unlock gitstore.Unlock
}

func (n slotNumber) env() string { return "DDX_SLOT=" + strconv.Itoa(n.value) }

// numbered gives the workspace the lowest free number. On an error it releases the workspace.
func (w *Workspace) numbered() (*Workspace, error) {
	for value := 1; ; value++ {
		unlock, err := w.repo.TryLock("slot-" + strconv.Itoa(value))
		if err != nil {
			w.Release()
			return nil, err
		}
		if unlock != nil {
			w.number = slotNumber{value, unlock}
			w.Worktree = w.WithEnv(w.number.env())
			return w, nil
		}
	}
}

// Release returns the workspace to the pool, and frees its number.
func (w *Workspace) Release() {
	if w.number.unlock != nil {
		w.number.unlock()
	}
	w.Slot.Release()
}
