package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBindChangesOnlyTheBinding(t *testing.T) {
	for name, c := range map[string][2]string{
		"empty file":    {"", "persona_bindings:\n  qa: new\n"},
		"comments only": {"# Hello", "# Hello\n\npersona_bindings:\n  qa: new\n"},
		"no bindings":   {"a:   1  # why\n\n# end\n", "a:   1  # why\n\n# end\n\npersona_bindings:\n  qa: new\n"},
		"replace":       {"persona_bindings:\n    qa: old  # why\n\nb: 2\n", "persona_bindings:\n    qa: new  # why\n\nb: 2\n"},
		"quoted":        {"persona_bindings:\n  'qa': \"öld\" # why\n", "persona_bindings:\n  'qa': new # why\n"},
		"no value":      {"persona_bindings:\n  qa:\n  x: y\n", "persona_bindings:\n  qa: new\n  x: y\n"},
		"add":           {"persona_bindings:\n    x: y # why\n# b\nb: 2\n", "persona_bindings:\n    x: y # why\n    qa: new\n# b\nb: 2\n"},
		"empty section": {"persona_bindings: # none\nb: 2\n", "persona_bindings: # none\n  qa: new\nb: 2\n"},
		"null section":  {"persona_bindings: null\n", "persona_bindings: \n  qa: new\n"},
		"flow replace":  {"persona_bindings: {é: y, qa: old} # why\n", "persona_bindings: {é: y, qa: new} # why\n"},
		"flow add":      {"persona_bindings: { x: y }\n", "persona_bindings: { qa: new, x: y }\n"},
		"flow empty":    {"persona_bindings: {}\n", "persona_bindings: {qa: new}\n"},
		"windows":       {"\ufeffpersona_bindings:\r\n  x: y\r\n", "\ufeffpersona_bindings:\r\n  x: y\r\n  qa: new\r\n"},
	} {
		got, err := bind([]byte(c[0]), "qa", "new")
		require.NoError(t, err, name)
		assert.Equal(t, c[1], string(got), name)
	}
}

func TestBindRefusesWhatItWouldDamage(t *testing.T) {
	for _, text := range []string{"{a: 1}\n", "a: &x {qa: old}\npersona_bindings: *x\n", "persona_bindings:\n  qa: >\n    old\n", "a: [\n"} {
		_, err := bind([]byte(text), "qa", "new")
		assert.Error(t, err, text)
	}
}

func TestStarterReadsBack(t *testing.T) {
	tiers := []Tier{{Power: 3, Harness: "claude", Model: "a, b: c", Effort: "high"}}
	for _, want := range [][]Tier{nil, tiers} {
		c := defaults()
		require.NoError(t, c.merge(File, Proposal{}.Starter(&Config{}, "2048", want)))
		assert.Empty(t, c.Warnings)
		assert.Equal(t, "2048", c.IDPrefix)
		assert.Equal(t, want, c.Tiers)
	}
}
