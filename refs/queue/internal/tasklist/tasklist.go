// Package tasklist turns the JSON documents of Ralph, Task Master and 'gh issue list' into rows with bd's keys.
package tasklist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// Row is one task.
type Row struct {
	// Line is where the task begins in its file.
	Line   int
	Fields bead.Fields
}

// List is what a document holds.
type List struct {
	Rows     []Row
	Warnings []string
}

// Starts reports whether a file's first line is that of one JSON document, and not the first row of a JSONL file.
func Starts(line []byte) bool {
	line = bytes.TrimSpace(line)
	switch {
	case bytes.HasPrefix(line, []byte("[")):
		return true
	case !bytes.HasPrefix(line, []byte("{")):
		return false
	case bytes.Contains(line, []byte("}\r{")):
		return false
	case !json.Valid(line): // an object that goes on below, unless it is a damaged row
		return !bytes.Contains(line, []byte(`"title"`)) && !bytes.Contains(line, []byte(`"id"`)) || bytes.Contains(line, []byte(`"userStories"`)) || bytes.Contains(line, []byte(`"tasks"`))
	}
	root := gjson.ParseBytes(line)
	return storiesOf(root).Exists() || !root.Get("title").Exists() && len(tagsOf(root)) > 0
}

// Read reads a whole document, and refuses one of a shape that it does not know.
func Read(document []byte) (*List, error) {
	if !utf8.Valid(document) {
		return nil, errors.New("not UTF-8 text")
	}
	if bytes.Contains(document, []byte("\x1b[")) {
		return nil, bead.ErrColour
	}
	r := &reader{document: document}
	if syntax := (*json.SyntaxError)(nil); errors.As(json.Unmarshal(document, new(json.RawMessage)), &syntax) {
		err := fmt.Errorf("line %d: not valid JSON: %w", r.lineAt(int(syntax.Offset)-1), syntax)
		if strings.Contains(syntax.Error(), "after top-level value") {
			err = hint.With(err, "put each object on a line of its own, for example with: jq -c .")
		}
		return nil, err
	}
	root := gjson.ParseBytes(document)
	root.Index = len(document) - len(bytes.TrimLeft(document, " \t\r\n"))
	var err error
	switch first := root.Get("0"); {
	case storiesOf(root).Exists():
		err = r.ralph(root)
	case len(tagsOf(root)) > 0:
		err = r.taskMaster(root)
	case root.IsArray() && (!first.Exists() || first.Get("number").Exists() || first.Get("url").Exists()):
		err = r.gitHub(root)
	case root.IsArray() && first.Get("title").Exists() && first.Get("id").Exists():
		err = hint.With(errors.New("line 1: a JSON array, and not one object per line"), "import what 'bd export' writes, or convert it with: jq -c '.[]'")
	default:
		err = hint.With(errors.New("this JSON is not Ralph's prd.json, Task Master's tasks.json, or 'gh issue list --json' with number, title and state"),
			"run 'git ddx plan --from FILE' to have an agent turn it into beads")
	}
	return &r.list, err
}

type reader struct {
	document []byte
	list     List
	ids      map[string]bool
	// counted is an offset in the document, and newlines how many come before it.
	counted, newlines int
}

func (r *reader) lineAt(offset int) int {
	offset = min(max(offset, 0), len(r.document))
	if offset < r.counted {
		r.newlines -= bytes.Count(r.document[offset:r.counted], []byte("\n"))
	} else {
		r.newlines += bytes.Count(r.document[r.counted:offset], []byte("\n"))
	}
	r.counted = offset
	return r.newlines + 1
}

func (r *reader) errorAt(value gjson.Result, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", r.lineAt(value.Index), fmt.Sprintf(format, args...))
}

// row is a task in the making.
type row struct {
	id     string
	fields bead.Fields
	edges  []bead.Fields
}

func newRow(id, title string, status bead.Status) *row {
	w := &row{id: id, fields: bead.Fields{bead.KeyStatus: bead.Value(status), bead.KeyPriority: bead.Value(bead.DefaultPriority)}}
	w.set(bead.KeyID, id)
	w.set(bead.KeyTitle, strings.Join(strings.Fields(title), " "))
	return w
}

func (w *row) set(key bead.Key, text string) {
	if text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")); text != "" {
		w.fields[key] = bead.Value(text)
	}
}

func (w *row) link(on string, relation bead.Relation) {
	if on != w.id {
		w.edges = append(w.edges, bead.Dependency(bead.ID(w.id), bead.ID(on), relation))
	}
}

func (w *row) setLabels(labels []string) {
	if labels = bead.CleanLabels(labels); len(labels) > 0 {
		w.fields[bead.KeyLabels], _ = json.Marshal(labels)
	}
}

// add finishes the row that was made from a value.
func (r *reader) add(from gjson.Result, w *row) error {
	if r.ids[w.id] {
		return r.errorAt(from, "a second task has the ID '%s'", w.id)
	}
	if r.ids == nil {
		r.ids = map[string]bool{}
	}
	r.ids[w.id] = true
	if len(w.edges) > 0 {
		w.fields[bead.KeyDependencies], _ = json.Marshal(w.edges)
	}
	r.list.Rows = append(r.list.Rows, Row{r.lineAt(from.Index), w.fields})
	return nil
}

// items returns a list's values, which know their places in the document. Any other value is a list of one.
func items(value gjson.Result) []gjson.Result {
	if !value.IsArray() {
		return value.Array()
	}
	var all []gjson.Result
	value.ForEach(func(_, item gjson.Result) bool {
		all = append(all, item)
		return true
	})
	return all
}

// firstOf returns the first of some keys that an object has.
func firstOf(object gjson.Result, keys ...string) gjson.Result {
	for _, key := range keys {
		if value := object.Get(key); value.Exists() && value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

func texts(value gjson.Result) []string {
	var all []string
	for _, item := range items(value) {
		all = append(all, item.String())
	}
	return all
}

// prose returns a string as it is, and a list as one in Markdown.
func prose(value gjson.Result) string {
	if lines := texts(value); value.IsArray() && len(lines) > 0 {
		return "- " + strings.Join(lines, "\n- ")
	} else if value.IsArray() {
		return ""
	}
	return value.String()
}

// slug makes a name fit to be part of an ID.
func slug(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '.' && r != '_' })
	whole := strings.Join(words, "-")
	return strings.Trim(strings.ToValidUTF8(whole[:min(len(whole), 40)], ""), "-.")
}
