package refs_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/sjson"

	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Each claim that a release wrote, the earlier ones of each chain too, must be written back with all that it said.
func TestReleasedClaimsOpenWhole(t *testing.T) {
	streams, err := filepath.Glob("../cmd/git-ddx/testdata/releases/*.fast-import")
	require.NoError(t, err)
	require.Len(t, streams, 2)
	states := map[string]bool{}
	for _, stream := range streams {
		data, err := os.ReadFile(stream)
		require.NoError(t, err)
		for _, line := range regexp.MustCompile(`(?m)^\{"version":1,"holder".*\}`).FindAll(data, -1) {
			var stored life.Stored
			require.NoError(t, json.Unmarshal(line, &stored))
			record := stored.Load("a", func(life.Holder) bool { return false })
			written, err := refs.Claim{Record: record}.MarshalJSON()
			require.NoError(t, err)

			var was, now map[string]json.RawMessage
			require.NoError(t, errors.Join(json.Unmarshal(line, &was), json.Unmarshal(written, &now)))
			for key, value := range was {
				if key == "mending" { // what is no longer taken back is not kept twice
					value, err = sjson.DeleteBytes(value, "before.account")
					require.NoError(t, err)
				}
				assert.JSONEq(t, string(value), string(now[key]), "%s in %s", key, line)
			}
			state := reflect.TypeOf(record.State).Name()
			if parked, ok := record.State.(life.Parked); ok {
				state += " for " + string(parked.For)
			}
			states[state] = true
		}
	}
	assert.ElementsMatch(t, []string{
		"Free", "Held", "AwaitingPerson", "InRequest", "Landed",
		"Parked for failures", "Parked for budget", "Parked for conflicts", "Parked for question", "Parked for person",
	}, slices.Collect(maps.Keys(states)))
}
