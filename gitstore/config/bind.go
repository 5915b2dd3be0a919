package config

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

const bindingsKey = "persona_bindings"

// Bind binds a role to a persona in the project's config file. It changes no other byte of the file.
func Bind(root string, role Role, persona string) error {
	name := filepath.Join(root, File)
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	data, err := readLimited(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", File, err)
	}
	edited, err := bind(data, string(role), persona)
	if err != nil {
		return hint.With(fmt.Errorf("cannot edit %s: %w", File, err), "put '%s: %s' under '%s:' yourself", role, persona, bindingsKey)
	}
	return gitstore.ReplaceFile(name, edited)
}

// bind edits the text, because encoding the parsed file again would lose its layout. It then reads
// the result back, and refuses it unless that one binding is all that differs.
func bind(data []byte, role, persona string) ([]byte, error) {
	text, marked := bytes.CutPrefix(data, []byte("\ufeff"))
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, plainYAMLError(err)
	}
	edited := []byte(withBinding(string(text), &document, role, persona))

	want, got := map[string]any{}, map[string]any{}
	if err := document.Decode(&want); err != nil {
		return nil, plainYAMLError(err)
	}
	bindings, _ := want[bindingsKey].(map[string]any)
	if bindings == nil {
		bindings = map[string]any{}
	}
	if want == nil {
		want = map[string]any{}
	}
	bindings[role], want[bindingsKey] = persona, bindings
	if yaml.Unmarshal(edited, &got) != nil || !reflect.DeepEqual(want, got) {
		return nil, errors.New("its layout is not one that can be changed safely")
	}
	if marked {
		edited = append([]byte("\ufeff"), edited...)
	}
	return edited, nil
}

func withBinding(text string, document *yaml.Node, role, persona string) string {
	eol := "\n"
	if strings.Contains(text, "\r\n") {
		eol = "\r\n"
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += eol
	}
	lines := strings.SplitAfter(text, "\n")
	// splice replaces some characters at a node's position.
	splice := func(at *yaml.Node, skip, drop int, insert string) {
		line := []rune(lines[min(at.Line, len(lines))-1])
		start := min(at.Column-1+skip, len(line))
		lines[min(at.Line, len(lines))-1] = string(line[:start]) + insert + string(line[min(start+drop, len(line)):])
	}
	addBelow := func(above *yaml.Node, indent int) {
		lines[min(above.Line, len(lines))-1] += strings.Repeat(" ", indent) + scalar(role) + ": " + scalar(persona) + eol
	}
	var key, bindings, bound *yaml.Node
	if len(document.Content) > 0 {
		key, bindings = member(document.Content[0], bindingsKey)
	}
	if bindings != nil {
		_, bound = member(bindings, role)
	}
	switch {
	case key == nil:
		if text != "" {
			text += eol
		}
		return text + bindingsKey + ":" + eol + "  " + scalar(role) + ": " + scalar(persona) + eol
	case bound != nil && width(bound) == 0:
		splice(bound, 0, 0, " "+scalar(persona))
	case bound != nil:
		splice(bound, 0, width(bound), scalar(persona))
	case bindings.Kind != yaml.MappingNode:
		splice(bindings, 0, width(bindings), "")
		addBelow(key, key.Column+1)
	case bindings.Style&yaml.FlowStyle != 0 && len(bindings.Content) == 0:
		splice(bindings, 1, 0, scalar(role)+": "+scalar(persona))
	case bindings.Style&yaml.FlowStyle != 0:
		splice(bindings.Content[0], 0, 0, scalar(role)+": "+scalar(persona)+", ")
	default:
		addBelow(bindings.Content[len(bindings.Content)-1], bindings.Content[0].Column-1)
	}
	return strings.Join(lines, "")
}

func member(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}

// width is how many characters a simple value takes in the file.
func width(value *yaml.Node) int {
	n := utf8.RuneCountInString(value.Value)
	if value.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		n += len(`""`)
	}
	return n
}
