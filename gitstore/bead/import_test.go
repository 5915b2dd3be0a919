package bead

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const foreign = `{"_schema":"beads-jsonl/1"}
{"id":"p-1","title":"Café <b>","status":"open","priority":1,"metadata":{"a":[1,2]},"created_at":"2026-01-01T00:00:00Z","started_at":"2026-01-02T00:00:00Z",` +
	`"dependencies":[{"issue_id":"p-1","depends_on_id":"p-2","type":"blocks","created_at":"2026-01-01T00:00:00Z"}],"comments":[{"id":1,"text":"hi","created_at":"2026-01-03T00:00:00Z"}]}
{"id":"p-2","title":"Two","issue_type":"agent","status":"triage","closed_at":"2026-01-01T00:00:00Z","estimated_minutes":-1,"external_ref":9}
`

func readRows(t testing.TB, file string) (rows []string) {
	t.Helper()
	var in Incoming
	require.NoError(t, in.Read("f", strings.NewReader(file)))
	for _, arrival := range in.Beads {
		rows = append(rows, rowOf(arrival.Bead))
	}
	return rows
}

func TestImportIgnoresHowAFileWasSaved(t *testing.T) {
	want := readRows(t, foreign)
	require.Len(t, want, 2)
	for name, mess := range untidy {
		assert.Equal(t, want, readRows(t, mess(foreign)), name)
	}
	assert.Equal(t, want, readRows(t, strings.NewReplacer("é", `\u00e9`, "<", `\u003c`).Replace(foreign)))
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(foreign) // as PowerShell redirects
	require.NoError(t, err)
	assert.Equal(t, want, readRows(t, wide))
}

func TestImportReadsEachDialect(t *testing.T) {
	const blocks = `"dependencies":[{"depends_on_id":"b","issue_id":"a","type":"blocks"}]`
	for theirs, ours := range map[string]string{
		`"content_hash":"x","_type":"issue"`:                                     `"priority":0`,
		`"body":"text","description":""`:                                         `"description":"text"`,
		`"acceptance":["one","two"]`:                                             `"acceptance_criteria":"one\ntwo"`,
		`"type":"Bug"`:                                                           `"issue_type":"bug"`,
		`"status":"deleted"`:                                                     `"status":"tombstone"`,
		`"closedAt":"2026-01-01 01:00:00 +0100"`:                                 `"closed_at":"2026-01-01T00:00:00Z"`,
		`"blockedBy":["b"]`:                                                      blocks,
		`"blockedBy":["b"],"parent":"",` + blocks:                                blocks,
		`"dependencies":[{"depends_on_id":"b","type":" Blocks "}]`:               blocks,
		`"dependencies":["b"]`:                                                   blocks,
		`"dependencies":[{"id":"b","dependency_type":"blocks"}]`:                 blocks,
		`"dependencies":[{"issue_id":"old","depends_on_id":"b"}]`:                blocks,
		`"parent":"b"`:                                                           strings.Replace(blocks, "blocks", "parent-child", 1),
		`"comments":[{"body":"hi"}],"labels":null,"assignee":null`:               `"comments":[{"text":"hi"}]`,
		`"updated_at":"2026-01-01T00:00:00Z","updatedAt":"2026-01-02T00:00:00Z"`: `"updated_at":"2026-01-02T00:00:00Z"`,
	} {
		want := mustParse(t, `{"id":"a","title":"A","priority":0,`+ours+`}`)
		assert.Equal(t, []string{rowOf(want)}, readRows(t, `{"id":"a","title":"A",`+theirs+`}`), theirs)
	}
	assert.Contains(t, readRows(t, `{"id":"a","title":"A","body":"x","description":"y"}`)[0], `"description":"y","body":"x"`)
	assert.Regexp(t, `^\{"id":"bd-[0-9a-f]{12}"`, readRows(t, `{"title":"A"}`)[0])
}

func TestImportKeepsTheNewestOfRepeatedRows(t *testing.T) {
	older, newer := `{"id":"a","title":"Z","updated_at":"2026-01-01T09:00:00+09:00"}`, `{"id":"a","title":"A","updated_at":"2026-01-01T01:00:00Z"}`
	assert.Equal(t, readRows(t, newer), readRows(t, older+"\n"+newer))
	assert.Equal(t, readRows(t, newer), readRows(t, newer+"\n"+older))
}

type endless struct{}

func (endless) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestImportRefusesALinePastTheLimit(t *testing.T) {
	err := new(Incoming).Read("f", io.MultiReader(strings.NewReader(foreign), endless{}))
	assert.EqualError(t, err, "f: line 4: larger than the limit of 64 MiB")
}

func TestImportFollowsTheSource(t *testing.T) {
	root := t.TempDir()
	take := func(fields string) (b *Bead, outcome Outcome) {
		var in Incoming
		require.NoError(t, in.Read("f", strings.NewReader(`{"id":"a",`+fields+`}`)))
		require.NoError(t, EditIn(root, func(batch *Batch) (err error) {
			b, outcome, err = batch.Import(in.Beads[0].Bead)
			return err
		}))
		return b, outcome
	}
	take(`"title":"A","verify":"make","notes":"n","updated_at":"2001-01-01T00:00:00Z"`)
	require.NoError(t, EditIn(root, func(batch *Batch) error { return batch.Change("a", Change{Set: Fields{KeyTitle: Value("Mine")}}) }))

	// The source is changed after our edit, but in another field. bd has dropped "verify".
	const later = `"title":"A","updated_at":"2999-01-01T00:00:00Z","priority":`
	b, outcome := take(later + "3")
	assert.Equal(t, Updated, outcome)
	assert.Equal(t, []string{"Mine", "3", "make", ""}, []string{b.Title, b.Fields.Plain(KeyPriority), b.Text(KeyVerify), b.Text(KeyNotes)})
	_, outcome = take(later + "3")
	assert.Equal(t, Unchanged, outcome)

	// A script changes it, back and forth, without touching its time.
	for _, priority := range []string{"1", "3", "1"} {
		b, _ = take(later + priority)
		assert.Equal(t, priority, b.Fields.Plain(KeyPriority))
	}
}

func TestExportReplacesWhatBdRefuses(t *testing.T) {
	b := mustParse(t, strings.Replace(strings.Split(foreign, "\n")[2], "Two", strings.Repeat("é", 300), 1))
	row, replaced := b.Export()
	assert.True(t, replaced)
	assert.Equal(t, rowOf(b), readRows(t, string(row.Append(nil)))[0])
	delete(row, keyOriginal)
	assert.JSONEq(t, `{"id":"p-2","title":"`+strings.Repeat("é", 248)+`…","status":"deferred","priority":2,"issue_type":"task","pinned":true,"external_ref":"9"}`,
		string(row.Append(nil)))
}

// FuzzImport requires that whatever is imported can be stored, and survives an export.
func FuzzImport(f *testing.F) {
	f.Add(`{"title":"A","body":"b","blockedBy":["x"],"parent":"y","priority":"P1","createdAt":"2026-01-01T00:00:00Z","reopens":["k"]}`)
	for _, mess := range untidy {
		f.Add(mess(foreign))
	}
	f.Fuzz(func(t *testing.T, file string) {
		var in Incoming
		if in.Read("f", strings.NewReader(file)) != nil {
			return
		}
		for _, arrival := range in.Beads {
			stored := mustParse(t, string(firstLine(arrival.whole())))
			require.Equal(t, rowOf(arrival.Bead), rowOf(stored))
			row, _ := stored.Export()
			require.Equal(t, []string{rowOf(stored)}, readRows(t, string(row.Append(nil))))
		}
	})
}
