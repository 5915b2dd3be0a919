package main

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// jsonAt returns the text at a dotted path in the last command's stdout, which must be one JSON value.
func jsonAt(ts *testscript.TestScript, path string) string {
	var value json.RawMessage
	if err := json.Unmarshal([]byte(ts.ReadFile("stdout")), &value); err != nil {
		ts.Fatalf("stdout is not one JSON value: %v", err)
	}
	return descend(value, strings.Split(path, "."))
}

// descend follows keys and indexes. "#" is a list's length, and "*" joins its items with spaces.
func descend(value json.RawMessage, path []string) string {
	var text string
	var list []json.RawMessage
	var object map[string]json.RawMessage
	switch {
	case value == nil:
		return "absent"
	case len(path) == 0 && value[0] == '"' && json.Unmarshal(value, &text) == nil:
		return text
	case len(path) == 0:
		return string(value)
	case value[0] != '[' || json.Unmarshal(value, &list) != nil:
		_ = json.Unmarshal(value, &object)
		return descend(object[path[0]], path[1:])
	case path[0] == "#":
		return strconv.Itoa(len(list))
	}
	var found []string
	for i, item := range list {
		if path[0] == "*" || path[0] == strconv.Itoa(i) {
			found = append(found, descend(item, path[1:]))
		}
	}
	return strings.Join(found, " ")
}
