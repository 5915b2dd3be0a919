package refs_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/refs"
)

func TestAttachmentsOfTwoClonesAreJoined(t *testing.T) {
	ledgers := clones(t, 2)
	file := func(name string) []refs.Attachment { return []refs.Attachment{{Name: name, Content: []byte(name)}} }
	require.NoError(t, ledgers[0].Attach(t.Context(), "a", slices.Concat(file("old"), file("stays")), nil))
	require.NoError(t, ledgers[1].Fetch(t.Context()))
	require.NoError(t, ledgers[0].Attach(t.Context(), "a", file("first"), nil))
	require.NoError(t, ledgers[1].Attach(t.Context(), "a", file("second"), []string{"old"}))
	require.NoError(t, ledgers[0].Fetch(t.Context()))

	attached, err := ledgers[0].Attachments("a")
	require.NoError(t, err)
	var names []string
	for _, a := range attached {
		names = append(names, a.Name)
	}
	assert.Equal(t, []string{"first", "second", "stays"}, names)
	for _, name := range []string{"../up", "a/b", "..", ".git", "new\nline", ""} {
		assert.ErrorContains(t, ledgers[0].Attach(t.Context(), "a", file(name), nil), "not a plain file name")
	}
}
