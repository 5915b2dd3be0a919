package report

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func TestNeedsThatOnlyTheClaimShows(t *testing.T) {
	item := &queue.Item{Head: &bead.Head{ID: "it's odd"}, State: queue.Declined}
	need := needOf(run.Project{}, "main", nil, history{}, item)
	assert.Equal(t, Declined, need.Kind)
	assert.Equal(t, []string{`git ddx bead show 'it'\''s odd'`, `git ddx bead unblock 'it'\''s odd'`}, need.Commands)

	item.State, item.Claim = queue.Blocked, refs.Claim{Err: errors.New("not a git-ddx claim record")}
	assert.Equal(t, Damaged, needOf(run.Project{}, "main", nil, history{}, item).Kind)
}
