package bead

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Fields is a JSON object whose values are kept exactly, whether or not we know their keys.
type Fields map[Key]json.RawMessage

// Text returns a field's value if it is a string, and otherwise "".
func (f Fields) Text(key Key) string { return textOf(f[key]) }

// Plain returns a field's value for a person to read: a string as it is, and anything else as JSON.
func (f Fields) Plain(key Key) string { return cmp.Or(f.Text(key), string(f[key])) }

func textOf(value json.RawMessage) string {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	var text string
	_ = json.Unmarshal(value, &text)
	return text
}

// Value encodes a field's value.
func Value[T ~string | ~int | ~bool | time.Time](v T) json.RawMessage {
	if t, ok := any(v).(time.Time); ok {
		return append(t.AppendFormat(append(make([]byte, 0, 40), '"'), time.RFC3339Nano), '"')
	}
	if value := reflect.ValueOf(v); value.Kind() == reflect.String {
		return appendText(make([]byte, 0, value.Len()+2), value.String())
	}
	return encode(v)
}

func appendText(out []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return append(out, encode(text)...)
		}
	}
	return append(append(append(out, '"'), text...), '"')
}

// encode marshals a value of one of this package's types, which cannot fail, without HTML escapes.
func encode[T any](v T) json.RawMessage {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}

// leading are the keys that a reader of the file wants to see first.
var leading = []Key{KeyID, KeyTitle, KeyStatus, KeyPriority, KeyType, KeyDescription, KeyAcceptance}

// MarshalJSON writes the leading keys first and the rest in alphabetical order.
func (f Fields) MarshalJSON() ([]byte, error) { return f.Append(nil), nil }

// Append appends what [Fields.MarshalJSON] returns.
func (f Fields) Append(out []byte) []byte {
	size := 2
	for key, value := range f {
		size += len(key) + len(value) + 4
	}
	out = append(slices.Grow(out, size), '{')
	start := len(out)
	add := func(key Key) {
		if value := f[key]; value != nil {
			if len(out) > start {
				out = append(out, ',')
			}
			out = append(append(appendText(out, string(key)), ':'), value...)
		}
	}
	for _, key := range leading {
		add(key)
	}
	for _, key := range f.keys() {
		if !slices.Contains(leading, key) {
			add(key)
		}
	}
	return append(out, '}')
}

func (f Fields) keys() []Key {
	keys := slices.AppendSeq(make([]Key, 0, len(f)), maps.Keys(f))
	slices.Sort(keys)
	return keys
}

func encodeList(objects []Fields) json.RawMessage {
	out := []byte{'['}
	for i, f := range objects {
		if i > 0 {
			out = append(out, ',')
		}
		out = f.Append(out)
	}
	return append(out, ']')
}

var errNotObject = errors.New("not a JSON object on one line")

// parseLine reads one line of a JSONL file, without its surrounding space. The values share the
// line's memory.
func parseLine(line []byte) (Fields, error) {
	switch {
	case bytes.HasPrefix(line, []byte("<<<<<<<")):
		return nil, errors.New("a merge conflict marker; keep both sides' lines and delete the markers")
	case !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0:
		return nil, errNotText
	case line[0] != '{':
		return nil, errNotObject
	case !json.Valid(line):
		return nil, fmt.Errorf("%w: %w", errNotObject, json.Unmarshal(line, new(struct{})))
	}
	return object(line), nil
}

// parts visits the members of valid JSON. It is several times quicker than decoding them.
func parts(value json.RawMessage, visit func(key gjson.Result, part json.RawMessage)) {
	gjson.ParseBytes(value).ForEach(func(key, part gjson.Result) bool {
		end := part.Index + len(part.Raw)
		visit(key, value[part.Index:end:end])
		return true
	})
}

// object splits valid JSON, or returns nil if it is not an object.
func object(value json.RawMessage) Fields {
	if len(value) == 0 || value[0] != '{' {
		return nil
	}
	f := make(Fields, min(len(value)/24, 16))
	parts(value, func(key gjson.Result, part json.RawMessage) {
		if strings.Contains(key.Raw, `\`) {
			key.Str = textOf([]byte(key.Raw))
		}
		f[Key(key.Str)] = part
	})
	return f
}

// list splits valid JSON, and reports whether it is a list, null or absent.
func list(value json.RawMessage) (items []json.RawMessage, ok bool) {
	if len(value) == 0 || value[0] != '[' {
		return nil, value == nil || string(value) == "null"
	}
	parts(value, func(_ gjson.Result, part json.RawMessage) { items = append(items, part) })
	return items, true
}
