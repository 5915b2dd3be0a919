package worker

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

func TestAFileIsHotWhileResultsKeepTouchingIt(t *testing.T) {
	var h hotFiles
	h.note("a", []string{"src/list.txt"}, false)
	h.note("b", []string{"src/list.txt"}, true)
	assert.False(t, h.likely("Add a line"), "one conflict is chance")
	h.note("c", []string{"src/list.txt"}, true)
	assert.True(t, h.likely("Add a line"))

	for i := range recentResults {
		h.note(bead.ID(fmt.Sprint(i)), []string{fmt.Sprint(i)}, false)
		assert.Equal(t, i == 0, h.likely("Add a line"), i)
		assert.Equal(t, i < recentResults-1, h.likely("Sort list.txt"), i)
	}
}
