package app

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// silence fails the test on any warning or hint.
type silence struct{ t *testing.T }

func (s silence) Warn(message string) { s.t.Errorf("warning: %s", message) }

func (s silence) Hint(message string) { s.t.Errorf("hint: %s", message) }

func newProject(t *testing.T) *Project {
	root := gittest.NewRepo(t)
	require.NoError(t, os.Mkdir(filepath.Join(root, config.Dir), 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(root, config.File), []byte("id_prefix: shop\n"), 0o666))
	repo, err := gitstore.Open(t.Context(), root)
	require.NoError(t, err)
	t.Cleanup(func() { _ = repo.Close() })
	p, err := Open(t.Context(), repo, Settings{}, silence{t})
	require.NoError(t, err)
	return p
}

func track(t *testing.T, p *Project) Tracker {
	tracker, err := p.Tracker()
	require.NoError(t, err)
	return tracker
}

func create(t *testing.T, p *Project, title string) bead.ID {
	template, err := track(t, p).Template(BeadFields{})
	require.NoError(t, err)
	draft, err := template.Draft(title, nil)
	require.NoError(t, err)
	require.NoError(t, p.Queue.Create(t.Context(), draft))
	return draft.ID
}

func item(t *testing.T, p *Project, id bead.ID) *queue.Item {
	found, err := track(t, p).View.Item(id)
	require.NoError(t, err)
	return found
}

func TestATitleIsEnoughForABead(t *testing.T) {
	p := newProject(t)
	made := item(t, p, create(t, p, " Add a basket "))
	assert.Regexp(t, "^shop-", made.ID)
	assert.Equal(t, "Add a basket", made.Title)
	assert.Equal(t, bead.Priority(2), made.Priority)
	assert.Equal(t, bead.Task, made.Type)
	assert.Equal(t, queue.Ready, made.State)
}

func TestUpdateChecksThenClaimsThenChanges(t *testing.T) {
	p := newProject(t)
	id := create(t, p, "First")
	claimAndSet := func(key bead.Key, text string) error {
		return track(t, p).Update(t.Context(), id, Edit{Claim: true, Fields: map[bead.Key]string{key: text}})
	}

	require.ErrorAs(t, claimAndSet(bead.KeyPriority, "9"), new(UsageError))
	assert.Equal(t, queue.Ready, item(t, p, id).State, "a refused edit takes no claim")

	require.NoError(t, claimAndSet(bead.KeyTitle, "Winner"))
	require.Error(t, claimAndSet(bead.KeyTitle, "Loser"))
	assert.Equal(t, "Winner", item(t, p, id).Title)
}
