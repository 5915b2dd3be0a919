package secret

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStreamMasksHoweverItsTextIsCut(t *testing.T) {
	const one, other, lines = "abc123XYZ789abc", "abcQ7RT5uv9w0ZZ1", "first9LINE8of7it\nend"
	m := New([]string{"A_TOKEN=" + one, "B_TOKEN=" + other, "C_TOKEN=" + lines})
	words := []string{one, other, lines, "abc", "abc123", " ", "\n", "first9"}
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text, shown strings.Builder
		for range 12 {
			text.WriteString(words[random.IntN(len(words))])
		}
		stream := m.Stream()
		for rest := text.String(); rest != ""; {
			n := 1 + random.IntN(min(len(rest), 20))
			shown.WriteString(stream.Next(rest[:n]))
			rest = rest[n:]
		}
		require.Equal(t, m.Mask(text.String()), shown.String()+stream.Rest(), "seed %d", seed)
	}
	assert.Equal(t, "working...", m.Stream().Next("working..."), "ordinary text is not held back")
}
