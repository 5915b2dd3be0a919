package bead

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	first = `{"id":"a-1","title":"One","status":"open","priority":1,"labels":["x"],"odd":{"k":[1e400,"é"]},"created_at":"2026-01-01T00:00:00Z"}` + "\n"
	story = first +
		`{"at":"2026-01-02T00:00:00Z","set":{"title":"Two"},"add":{"labels":["y"],"dependencies":[{"depends_on_id":"a-2","type":"blocks"}]}}` + "\n" +
		`{"at":"2026-01-03T00:00:00Z","unset":["odd"],"remove":{"labels":["x"]},"add":{"comments":[{"author":"Ann","text":"hi"}]},"reopens":["k"]}` + "\n"
)

func mustParse(t testing.TB, file string) *Bead {
	t.Helper()
	b, err := Parse([]byte(file))
	require.NoError(t, err)
	return b
}

func rowOf(b *Bead) string { return string(b.whole().Append(nil)) }

func TestParseFoldsChanges(t *testing.T) {
	assert.Equal(t, `{"id":"a-1","title":"Two","status":"open","priority":1,"issue_type":"task",`+
		`"comments":[{"author":"Ann","text":"hi"}],"created_at":"2026-01-01T00:00:00Z",`+
		`"dependencies":[{"depends_on_id":"a-2","type":"blocks"}],"labels":["y"],"reopens":["k"],"updated_at":"2026-01-03T00:00:00Z"}`,
		rowOf(mustParse(t, story)))
	assert.Equal(t, `{"k":[1e400,"é"]}`, string(mustParse(t, first).Fields["odd"]))
}

// untidy are the ways in which a file can be saved or typed without changing what it says.
var untidy = map[string]func(string) string{
	"byte-order mark":  func(s string) string { return "\ufeff" + s },
	"mark on any line": func(s string) string { return strings.ReplaceAll(s, "\n", "\n\ufeff") },
	"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
	"blank lines":      strings.NewReplacer("\n", "\n \n\n").Replace,
	"no final newline": strings.TrimSpace,
	"spaces":           strings.NewReplacer(`":`, `": `, `,"`, `, "`).Replace,
	"P1":               strings.NewReplacer(`"priority":1`, `"priority":"P1"`).Replace,
	"letter case":      strings.NewReplacer(`"open"`, `"OPEN"`).Replace,
	"time offset":      strings.NewReplacer("T00:00:00Z", "T05:30:00.000+05:30").Replace,
	"bare offset":      strings.NewReplacer("T00:00:00Z", " 01:00:00+0100").Replace,
	"escaped key":      strings.NewReplacer(`"title"`, `"\u0074itle"`).Replace,
}

func TestParseIgnoresHowAFileWasSaved(t *testing.T) {
	for name, mess := range untidy {
		assert.Equal(t, rowOf(mustParse(t, story)), rowOf(mustParse(t, mess(story))), name)
	}
}

func TestParseNamesTheFault(t *testing.T) {
	for file, want := range map[string]string{
		"":                                                       "no line holds the whole bead",
		first + "<<<<<<< HEAD":                                   "line 2: a merge conflict marker",
		first + "\n{":                                            "line 3: not a JSON object",
		first + "null":                                           "line 2: not a JSON object",
		first + `{"id":"a-2","title":"x"}`:                       "line 2: a second bead",
		first + `{"set":{"title":"x"}}`:                          "line 2: neither a bead",
		`{"id":"a","title":"caf` + "\xe9\"}":                     "line 1: not UTF-8",
		`{"id":"a","title":"x","_ddx":2}`:                        "format 2 is newer",
		`{"id":"a b","title":"x"}`:                               "contains a space",
		`{"id":"a"}`:                                             "needs a title",
		`{"id":"a","title":7}`:                                   "'title' must be a string",
		`{"id":"a","title":"x","labels":[1]}`:                    "'labels' must be a list of strings",
		`{"id":"a","title":"x","priority":9}`:                    "priority '9'",
		`{"id":"a","closed_at":"2026-01-01"}`:                    "'closed_at' must be a time with a zone",
		`{"a":` + strings.Repeat("[", 1<<20):                     "not a JSON object",
		first + `{"at":"2026-01-02T00:00:00Z","sett":{}}`:        `unknown field "sett"`,
		first + `{"at":"2026-01-02T00:00:00Z","set":{"id":"b"}}`: "'id' cannot be set",
	} {
		_, err := Parse([]byte(file))
		assert.ErrorContains(t, err, want)
	}
}

func TestAppendOutranksALineFromAFastClock(t *testing.T) {
	file, err := Append([]byte(first+`{"at":"2999-01-01T00:00:00Z","set":{"title":"Future"}}`), Change{Set: Fields{KeyTitle: Value("A")}})
	require.NoError(t, err)
	assert.Equal(t, "A", mustParse(t, string(file)).Title)
}

func TestOnlyRestoringUndoesADeletion(t *testing.T) {
	file := first + `{"at":"2026-01-02T00:00:00Z","set":{"status":"Deleted"}}` + "\n" +
		`{"at":"2026-01-03T00:00:00Z","set":{"status":"open"}}` + "\n"
	assert.Equal(t, Deleted, mustParse(t, file).Status)
	assert.Equal(t, Open, mustParse(t, file+`{"at":"2026-01-04T00:00:00Z","unset":["deleted_at"]}`).Status)
}

func TestFoldIgnoresOrderAndRepetition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(words ...string) string { return words[random.IntN(len(words))] }
	for range 300 {
		lines := []string{strings.TrimSpace(first)}
		for range 8 {
			members := Members{Labels: []string{pick("x", "y")}, Dependencies: []Fields{Dependency("a-1", ID(pick("b", "c")), Blocks)}}
			c := []Change{
				{Set: Fields{KeyTitle: Value(pick("A", "B")), "odd": Value(pick("1", "2"))}},
				{Set: Fields{KeyStatus: Value(pick("open", "blocked", "tombstone"))}},
				Closing(time.Unix(0, 0), pick("", "done"), pick("", "key")),
				{Unset: []Key{"odd", KeyDeletedAt}},
				{Add: members},
				{Remove: members},
			}[random.IntN(6)]
			c.At = time.Date(2026, 1, 1+random.IntN(3), 0, 0, 0, 0, time.UTC) // so that many tie
			lines = append(lines, string(encode(c)))
		}
		want := rowOf(mustParse(t, strings.Join(lines, "\n")))
		lines = append(lines, lines[:random.IntN(len(lines))]...)
		random.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
		require.Equal(t, want, rowOf(mustParse(t, strings.Join(lines, "\n"))), lines)
	}
}

func TestEncodedIDsAreReversibleAndDistinctInAnyCase(t *testing.T) {
	seen := map[string]bool{}
	for _, id := range []ID{"ui-1", "UI-1", ".x", "-x", "a..b", "a.", "a.lock", "../x", "a%41", "aA", "é"} {
		name := id.Encode()
		assert.Equal(t, id, DecodeID(name))
		assert.Regexp(t, `^[a-z0-9_%][A-Fa-z0-9_%.-]*$`, name)
		assert.NotRegexp(t, `\.\.|\.$|\.lock$`, name)
		assert.False(t, seen[strings.ToLower(name)], name)
		seen[strings.ToLower(name)] = true
	}
}

func TestFormGivesBackOnlyWhatChanged(t *testing.T) {
	b := mustParse(t, `{"id":"a","title":"Two\nlines","description":"=== notes ===\n# x\n","notes":"n"}`)
	form := b.Form(Open)
	changes, err := form.Changes(strings.Replace(form.Text, "# x", "# y", 1))
	require.NoError(t, err)
	assert.Equal(t, map[Key]string{KeyDescription: "=== notes ===\n# y"}, changes)
	_, err = form.Changes("\ntitel: x")
	assert.ErrorContains(t, err, "line 2: 'titel: x'")
}

// FuzzParse requires that whatever reads is valid JSON, and reads the same backwards and when rewritten.
func FuzzParse(f *testing.F) {
	f.Add(first)
	for _, mess := range untidy {
		f.Add(mess(story))
	}
	f.Fuzz(func(t *testing.T, file string) {
		b, err := Parse([]byte(file))
		if err != nil {
			return
		}
		require.True(t, json.Valid([]byte(rowOf(b))), rowOf(b))
		lines := strings.Split(file, "\n")
		slices.Reverse(lines)
		require.Equal(t, rowOf(b), rowOf(mustParse(t, strings.Join(lines, "\n"))))
		require.Equal(t, b.Head, mustParse(t, rowOf(b)).Head)
	})
}
