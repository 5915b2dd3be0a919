package worker

import (
	"path"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

const (
	// recentResults is how many beads' results say what the next is likely to touch.
	recentResults = 8
	// hotAfter is how many of those must have conflicted for a file to be hot.
	hotAfter = 2
)

// touch is what one bead's latest result changed.
type touch struct {
	bead  bead.ID
	files []string
	// conflicted is set if any result of the bead's has.
	conflicted bool
}

// hotFiles learns from a run's results which files they keep conflicting on. It touches nothing.
type hotFiles struct {
	recent []touch
	// hot has those files, for as long as any recent result touches them.
	hot map[string]bool
}

func (h *hotFiles) note(id bead.ID, files []string, conflicted bool) {
	if i := slices.IndexFunc(h.recent, func(t touch) bool { return t.bead == id }); i >= 0 {
		conflicted = conflicted || h.recent[i].conflicted
		h.recent = slices.Delete(h.recent, i, i+1)
	}
	h.recent = append(h.recent[max(len(h.recent)+1-recentResults, 0):], touch{id, files, conflicted})
	hot, conflicts := map[string]bool{}, map[string]int{}
	for _, t := range h.recent {
		for _, file := range t.files {
			if t.conflicted {
				conflicts[file]++
			}
			if h.hot[file] || conflicts[file] >= hotAfter {
				hot[file] = true
			}
		}
	}
	h.hot = hot
}

// likely reports whether a bead with some text is likely to touch a hot file: it names one, or most recent results touch one.
func (h *hotFiles) likely(text string) bool {
	for file := range h.hot {
		touching := 0
		for _, t := range h.recent {
			if slices.Contains(t.files, file) {
				touching++
			}
		}
		if touching*4 >= len(h.recent)*3 || strings.Contains(text, path.Base(file)) {
			return true
		}
	}
	return false
}
