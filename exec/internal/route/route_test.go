package route

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

func TestChoice(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	harnesses := map[string]config.Harness{"a": {Command: "a"}, "b": {Command: "b"}, "c": {Command: "c"}}
	ladder := []config.Tier{{Power: 3, Harness: "a", Model: "small"}, {Power: 6, Harness: "b", Model: "medium"}, {Power: 9, Harness: "a", Model: "large"}}
	for _, c := range []struct {
		tiers  []config.Tier
		flags  Flags
		asked  config.Power
		want   string // implementer, then reviewer
		notice bool
	}{
		{ladder, Flags{}, 1, "a small 3, a large 9", false},
		{ladder, Flags{}, 4, "b medium 6, a large 9", false},
		{ladder, Flags{}, 10, "a large 9, a large 9", false},
		{ladder, Flags{MinPower: 10}, 1, "a large 9, a large 9", false},
		{ladder, Flags{MaxPower: 8}, 9, "b medium 6, a large 9", false},
		{ladder, Flags{Harness: "b"}, 1, "b medium 6, a large 9", false},
		{ladder, Flags{Harness: "c", Model: "x"}, 1, "c x 3, a large 9", false},
		{nil, Flags{Harness: "c"}, 1, "c  5, c  5", false},
		{[]config.Tier{{Power: 7, Harness: "claude"}}, Flags{Harness: "c"}, 1, "c  7, c  7", true},
	} {
		r, err := New(&config.Config{Tiers: c.tiers, Harnesses: harnesses}, c.flags, 7, &Limits{})
		require.NoError(t, err, c.flags)
		first, err := r.Implementer(c.asked)
		require.NoError(t, err)
		second, err := r.Reviewer(7)
		require.NoError(t, err)
		assert.Equal(t, c.want, fmt.Sprintf("%s %s %d, %s %s %d", first.Harness, first.Model, first.Power, second.Harness, second.Model, second.Power))
		assert.Equal(t, c.notice, r.Notice != "")
	}

	_, err := New(&config.Config{Tiers: []config.Tier{{Power: 7, Harness: "typo"}}, Harnesses: harnesses}, Flags{Harness: "c"}, 7, &Limits{})
	assert.ErrorContains(t, err, "unknown harness 'typo'")
}
