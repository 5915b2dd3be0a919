package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

const maxFileSize = 1 << 20

var errTooLarge = errors.New("larger than the limit of 1 MiB")

// ErrNotInitialised reports a working tree that has no .ddx folder.
var ErrNotInitialised = errors.New("this repository has no .ddx folder")

// Initialised returns ErrNotInitialised unless the working tree at root uses git-ddx.
func Initialised(root string) error {
	if info, err := os.Stat(filepath.Join(root, Dir)); err != nil || !info.IsDir() {
		return hint.With(ErrNotInitialised, "run 'git ddx init' (in a sparse checkout, 'git sparse-checkout add .ddx')")
	}
	return nil
}

// Load reads .ddx/config.yaml over .ddx.yml over the user's file. An empty userFile means
// $HOME/.ddx.yml, which need not exist.
func Load(root, userFile string) (*Config, error) {
	files, err := ReadFiles(root, userFile)
	if err != nil {
		return nil, err
	}
	return files.Parse()
}

// Files is what the config files held at one moment.
type Files struct {
	userLabel string
	user      []byte
	// Project has the content of [RootFile] and [File], if they exist.
	Project map[string][]byte
}

// ReadFiles is the first half of [Load].
func ReadFiles(root, userFile string) (files Files, err error) {
	files = Files{userLabel: userFile, Project: map[string][]byte{}}
	if userFile != "" {
		files.user, err = readLimited(userFile)
	} else if home := os.Getenv("HOME"); home != "" {
		files.userLabel = "~/" + RootFile
		files.user, err = readLimited(filepath.Join(home, RootFile))
	}
	if err != nil && (userFile != "" || !errors.Is(err, fs.ErrNotExist)) {
		return files, fileError(files.userLabel, nil, err)
	}
	for _, name := range []string{RootFile, File} {
		data, err := readLimited(filepath.Join(root, name))
		if err == nil {
			files.Project[name] = data
		} else if !errors.Is(err, fs.ErrNotExist) {
			return files, fileError(name, nil, err)
		}
	}
	return files, nil
}

// Parse is the second half of [Load].
func (f Files) Parse() (*Config, error) {
	c := defaults()
	contents := [][]byte{f.user, f.Project[RootFile], f.Project[File]}
	for i, label := range []string{f.userLabel, RootFile, File} {
		if err := c.merge(label, contents[i]); err != nil {
			return nil, fileError(label, contents[i], err)
		}
	}
	c.IDPrefix = cmp.Or(c.IDPrefix, c.DDxBead.IDPrefix)
	slices.SortStableFunc(c.Tiers, func(a, b Tier) int { return cmp.Compare(a.Power, b.Power) })
	return &c, nil
}

func fileError(label string, data []byte, err error) error {
	next := cmp.Or(hint.Of(err), invisibleMistake(data), "correct the file, then run 'git ddx doctor'")
	return hint.With(fmt.Errorf("%s: %w", label, err), "%s", next)
}

func readLimited(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, errTooLarge
	}
	return data, err
}

// merge lays one file over c. Maps gain keys; lists and other values are replaced.
func (c *Config) merge(label string, data []byte) error {
	if len(data) > maxFileSize {
		return errTooLarge
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return c.validate()
		} else if err != nil {
			return plainYAMLError(err)
		}
		top := document.Content[0]
		if err := cmp.Or(checkVersion(top), refuseTags(string(data), &document)); err != nil {
			return err
		}
		if err := c.checkShape(label, "the file", top, reflect.TypeFor[Config]()); err != nil {
			return err
		}
		if err := top.Decode(c); err != nil {
			return plainYAMLError(err)
		}
	}
}

func plainYAMLError(err error) error {
	var typed *yaml.TypeError
	if errors.As(err, &typed) {
		return errors.New(typed.Errors[0])
	}
	return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
}

// checkVersion comes first, because a newer file may be wrong in any other way.
func checkVersion(top *yaml.Node) error {
	for i := 0; top.Kind == yaml.MappingNode && i < len(top.Content); i += 2 {
		if top.Content[i].Value != "version" {
			continue
		}
		value := top.Content[i+1]
		if version, err := strconv.ParseFloat(value.Value, 64); err == nil && version >= Version+1 {
			return hint.With(fmt.Errorf("config version %s is newer than this git-ddx reads (%d)", value.Value, Version), "upgrade git-ddx")
		}
	}
	return nil
}

// checkShape compares a node with the type that it will be decoded into, so that mistakes are
// reported by the user's key and not by a Go type. Unknown keys become warnings.
func (c *Config) checkShape(label, name string, node *yaml.Node, want reflect.Type) error {
	if want == reflect.TypeFor[Commands]() {
		return checkCommands(name, node)
	}
	if want == reflect.TypeFor[List]() && node.Kind == yaml.MappingNode {
		return fmt.Errorf("line %d: %s must be a list", node.Line, name)
	}
	if node.Kind == yaml.AliasNode || node.Tag == "!!null" || reflect.PointerTo(want).Implements(reflect.TypeFor[yaml.Unmarshaler]()) {
		return nil
	}
	wrong := func(shape string) error { return fmt.Errorf("line %d: %s must be %s", node.Line, name, shape) }
	switch want.Kind() {
	case reflect.Pointer:
		return c.checkShape(label, name, node, want.Elem())
	case reflect.Struct, reflect.Map:
		if node.Kind != yaml.MappingNode {
			return wrong("a set of 'key: value' pairs")
		}
		return c.checkKeys(label, name, node, want)
	case reflect.Slice:
		if node.Kind != yaml.SequenceNode {
			return wrong("a list")
		}
		for _, item := range node.Content {
			if err := c.checkShape(label, "each item of "+name, item, want.Elem()); err != nil {
				return err
			}
		}
	case reflect.Int, reflect.Float64:
		node.Tag, node.Style = "", 0 // a number in quotes is still a number
		if tag := node.ShortTag(); tag != "!!int" && (tag != "!!float" || want.Kind() == reflect.Int) {
			return wrong(map[reflect.Kind]string{reflect.Int: "a whole number", reflect.Float64: "a number"}[want.Kind()])
		}
	default:
		if node.Kind != yaml.ScalarNode {
			return wrong("a single value")
		}
	}
	return nil
}

func (c *Config) checkKeys(label, name string, node *yaml.Node, want reflect.Type) error {
	parent := strings.Trim(strings.TrimPrefix(name, "each item of "), "'")
	if want == reflect.TypeFor[Config]() {
		parent = ""
	}
	fields := map[string]reflect.Type{}
	for i := 0; want.Kind() == reflect.Struct && i < want.NumField(); i++ {
		fields[want.Field(i).Tag.Get("yaml")] = want.Field(i).Type
	}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i]
		valueType := fields[key.Value]
		if want.Kind() == reflect.Map {
			valueType = want.Elem()
		}
		switch {
		case key.Tag == "!!merge":
		case valueType == nil:
			if err := refuseLostGuard(parent, key, node.Content[i+1]); err != nil {
				return err
			}
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s: line %d: unknown key '%s'%s",
				label, key.Line, key.Value, Suggest(key.Value, slices.Sorted(maps.Keys(fields)))))
		default:
			if err := c.checkShape(label, "'"+key.Value+"'", node.Content[i+1], valueType); err != nil {
				return err
			}
		}
	}
	return nil
}
