package web

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
)

func TestMarkdownThatWouldMakeAHugePageIsShownPlain(t *testing.T) {
	m := newMarkdown()
	for name, text := range map[string]string{
		"a wide table":   strings.Repeat("|a", 2000) + "\n" + strings.Repeat("|-", 2000) + "\n" + strings.Repeat("x\n", 2000),
		"a reused link":  "[a]: /" + strings.Repeat("x", 10_000) + "\n\n" + strings.Repeat("[a] ", 1000),
		"deep quotation": strings.Repeat(">", 60_000),
		"a pasted log":   strings.Repeat("<b>line</b>\n", 10_000),
	} {
		html := string(m.render(text))
		assert.True(t, strings.HasPrefix(html, "<pre>"), name)
		assert.Equal(t, 2, strings.Count(html, "<"), name)
	}
	assert.Contains(t, m.render("|a|b|\n|-|-|\n"+strings.Repeat("|1|2|\n", 1000)), "<table>")
}

const patch = `diff --git a/a b.txt b/a b.txt
index 1111111..2222222 100644
--- a/a b.txt	
+++ b/a b.txt	
@@ -7,2 +7,3 @@
 same
-last
+crlf` + "\r" + `
+last
\ No newline at end of file
diff --git a/run b/run
old mode 100644
new mode 100755`

func TestADiffShowsChangesThatHaveNoText(t *testing.T) {
	files, err := parseDiff(patch)
	require.NoError(t, err)
	require.Len(t, files, 2)
	assert.Equal(t, []diffRow{
		{"same", 7, 7, "same", ""}, {"removed", 8, 0, "last", ""}, {"added", 0, 8, "crlf", "CRLF"}, {"added", 0, 9, "last", "no line break"},
	}, files[0].Rows[1:])
	assert.Equal(t, "executable", files[1].Note)
}

func TestALongLineIsShownWholeInRowsOfWholeCharacters(t *testing.T) {
	for _, text := range []string{
		"a" + strings.Repeat("€", 5000), strings.Repeat("\x80", 9000),
		strings.Repeat("a", maxDiffRow),
	} {
		var shown string
		rows := appendLine(nil, diffRow{"added", 0, 7, text, "CRLF"})
		for _, row := range rows {
			assert.LessOrEqual(t, len(row.Text), maxDiffRow)
			shown += ui.Text(row.Text)
		}
		assert.Equal(t, ui.Text(text), shown)
		assert.EqualValues(t, 7, rows[0].New)
		assert.Equal(t, "CRLF", rows[len(rows)-1].Ending)
	}
}

func TestAFindingIsPlacedHoweverAReviewerWritesItsLocation(t *testing.T) {
	files, err := parseDiff(patch)
	require.NoError(t, err)
	for location, want := range map[string]int{
		"a b.txt:8": 3, "./a b.txt:8": 3, "`a b.txt:8`": 3, "a b.txt:L8": 3, "a b.txt:8-9": 3, "a b.txt:8:14": 3, "a b.txt:8 (removed)": 2,
	} {
		row, found := rowOf(files, location)
		assert.True(t, found, location)
		assert.Equal(t, rowsForHeading+want, row, location)
	}
	for _, location := range []string{"", "a b.txt", "a b.txt:0", "a b.txt:80", "other.txt:8"} {
		_, found := rowOf(files, location)
		assert.False(t, found, location)
	}
}
