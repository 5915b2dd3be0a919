package land

import (
	"fmt"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// writeClosings appends the given lines to bead files in a working tree, and a closing line for
// each bead in view that so far only a commit has closed. It returns the files' paths.
func writeClosings(root string, view *queue.View, lines map[bead.ID]bead.Change) (paths []string, err error) {
	unwritten := map[bead.ID]bead.Change{}
	if view != nil {
		if unwritten, err = view.Unwritten(); err != nil {
			return nil, err
		}
	}
	err = bead.EditIn(root, func(batch *bead.Batch) error {
		for id, line := range unwritten {
			if batch.Change(id, line) == nil { // it is closed without the line, too
				paths = append(paths, id.Path())
			}
		}
		for id, line := range lines {
			if err := batch.Change(id, line); err != nil {
				return fmt.Errorf("cannot close '%s': %w", id, err)
			}
			paths = append(paths, id.Path())
		}
		return nil
	})
	return paths, err
}
