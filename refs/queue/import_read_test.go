package queue

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

var taskLists = map[string]struct{ text, want string }{
	"Ralph, by priority": {
		`{
		"project": "App", "branchName": "ralph/pots", "userStories": [
			{"id": "US-1", "title": "C", "priority": 12, "passes": false},
			{"id": "US-2", "title": "A", "priority": 1, "passes": false},
			{"id": "US-3", "title": "B", "priority": 2, "passes": true}]}`,
		"pots open | pots-US-1 open blocks:pots-US-2 parent-child:pots | pots-US-2 open parent-child:pots | pots-US-3 closed parent-child:pots",
	},
	"Ralph, with dependencies": {
		`{"userStories": [{"id": "a", "title": "A", "passes": false}, {"id": "b", "title": "B"}, {"id": "c", "title": "C", "dependsOn": ["a"]}]}`,
		"a open | b open | c open blocks:a",
	},
	"Task Master": {
		`{"master": {"tasks": [
			{"id": 1, "title": "A", "status": "done", "subtasks": [{"id": 1, "title": "Left", "status": "pending"}]},
			{"id": 2, "title": "B", "status": "in-progress", "dependencies": [1], "subtasks": [
				{"id": 1, "title": "C", "status": "pending", "dependencies": ["1.1"]}, {"id": 2, "title": "D", "status": "cancelled", "dependencies": [1]}]}]},
		"next one": {"tasks": [{"id": "1", "title": "E", "status": "deferred"}]}}`,
		"tm-1 closed | tm-1.1 closed parent-child:tm-1 | tm-2 in_progress blocks:tm-1 | tm-2.1 open blocks:tm-1.1 parent-child:tm-2 | " +
			"tm-2.2 cancelled blocks:tm-2.1 parent-child:tm-2 | tm-next-one-1 deferred",
	},
	"Task Master without tags": {`{"tasks": [{"id": 1, "title": "A", "status": "pending"}]}`, "tm-1 open"},
	"gh": {
		`[{"number": 4, "id": "I_x", "title": "A", "state": "CLOSED", "labels": [{"name": "bug"}]},
		{"number": 5, "title": "B", "state": "OPEN", "closedAt": null, "body": "Blocked by #4 and #6\r\nSee #9.\r\nDepends on: other/repo#7", "parent": {"number": 3}},
		{"number": 6, "title": "C", "state": "OPEN", "blockedBy": {"nodes": [{"number": 4}], "totalCount": 1}}]`,
		"gh-4 closed | gh-5 open blocks:gh-4 blocks:gh-6 parent-child:gh-3 | gh-6 open blocks:gh-4",
	},
	"no issues":      {"[]\n", ""},
	"converted rows": {`{"id":"a","title":"A","state":"CLOSED"}` + "\n" + `{"id":"b","title":"B","passes":true}` + "\n" + `{"id":"c","title":"C","passes":false}`, "a closed | b closed | c open"},
	"DDx's rows":     {`{"id":"a","title":"A","acceptance":"x","spec-id":"F-1","dependencies":[{"depends_on_id":"b","type":"related"}]}`, "a open blocks:b related:b"},
	"their export":   {`{"id":"a","title":"A","acceptance_criteria":"x","spec-id":"F-1","dependencies":[{"depends_on_id":"b","type":"related"}]}`, "a open related:b"},
}

func TestImportReadsEachDocument(t *testing.T) {
	for name, c := range taskLists {
		var in bead.Incoming
		_, err := ReadImport(&in, "f", strings.NewReader(c.text))
		require.NoError(t, err, name)
		var rows []string
		for _, b := range in.Beads {
			row := fmt.Sprint(b.ID, " ", b.Status)
			for _, relation := range []bead.Relation{bead.Blocks, bead.ParentChild, "related"} {
				for _, on := range targets(&b.Head, func(r bead.Relation) bool { return r == relation }) {
					row += fmt.Sprintf(" %s:%s", relation, on)
				}
			}
			rows = append(rows, row)
		}
		assert.Equal(t, c.want, strings.Join(rows, " | "), name)
	}
}

func TestImportNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"userStories\": [\n{\"title\": \"A\",}\n]}":                                   "line 3: not valid JSON",
		"{\n\"userStories\": [\n{\"title\": \"A\",\n\"passes\": \"later\"}]}":              "line 4: 'passes' must be true or false",
		"{\"tasks\": [\n{\"id\": 1, \"title\": \"A\"},\n{\"id\": 1, \"title\": \"B\"}\n]}": "line 3: a second task has the ID 'tm-1'",
		"\n{\"master\": {\"tasks\": [\n{\"id\": 1}]}}":                                     "line 3: a bead needs a title",
		"{\n\"name\": \"app\"\n}":                                                          "is not Ralph's",
		`{"id":"a","title":"A"}` + "\r" + `{"id":"b","title":"B"}`:                         "carriage return",
		"\x1b[1;37m[\x1b[m\n":                                                              "colour codes",
		"{\n  \x1b[34m\"tasks\"\x1b[0m: []\n}":                                             "colour codes",
	} {
		_, err := ReadImport(&bead.Incoming{}, "f", strings.NewReader(text))
		assert.ErrorContains(t, err, want)
	}
}

func FuzzReadImport(f *testing.F) {
	for _, c := range taskLists {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var in bead.Incoming
		if _, err := ReadImport(&in, "f", strings.NewReader(text)); err != nil {
			return
		}
		for _, b := range in.Beads {
			_, err := bead.Parse(b.Row().Append(nil))
			require.NoError(t, err, "an imported bead must read back")
		}
	})
}
