// Package personas holds the documents that shape an agent, and composes them into prompts.
package personas

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// Where a project keeps its own personas and its plugins, relative to the top of the working tree.
const (
	Dir        = config.Dir + "/personas"
	PluginsDir = config.Dir + "/plugins"
)

// DefaultPlugin names the plugin that holds the default library.
const DefaultPlugin = "ddx"

const projectSource = "project"

//go:embed library
var embedded embed.FS

// BuiltIn returns the default library as this release has it, laid out as a plugin.
func BuiltIn() fs.FS {
	library, _ := fs.Sub(embedded, "library")
	return library
}

// Persona is a document that shapes how an agent performs a role.
type Persona struct {
	Name        string        `json:"name"`
	Roles       []config.Role `json:"roles"`
	Description string        `json:"description"`
	Tags        []string      `json:"tags"`
	Power       config.Power  `json:"power,omitempty"` // 0 if it asks for none
	// Source is "project", "plugin NAME", "library" for --library-base-path, or "built-in".
	Source string `json:"source"`
	// File is empty for a built-in persona.
	File string `json:"file,omitempty"`
	Body string `json:"body"`

	err error // why the file could not be read
}

// Pattern is a piece of the project's know-how that belongs in some prompts.
type Pattern struct {
	Name string
	Body string

	labels, paths []string
	always        bool
}

// Library is the personas and patterns that a project can use.
type Library struct {
	personas []Persona // of several with one name, the first is used
	patterns []Pattern
}

// layer is one folder that may hold personas/ and patterns/. Earlier layers override later ones.
type layer struct {
	files  fs.FS
	source string
	dir    string // as people see it; empty for the built-in library
}

// Open reads the library of the working tree at root. The project's own documents win over
// plugins', those over the default library's, and those over the ones built into this program.
// basePath, unless empty, is a folder to use in place of the default library.
//
// A pattern that cannot be read is an error, since any prompt might need it. A persona that cannot
// be read is an error only when it is asked for.
func Open(root, basePath string) (*Library, error) {
	layers, err := layersOf(root, basePath)
	if err != nil {
		return nil, err
	}
	l := &Library{}
	for _, from := range layers {
		if err := errors.Join(from.each("personas", l.addPersona), from.each("patterns", l.addPattern)); err != nil {
			return nil, hint.With(err, "correct the file, then run 'git ddx doctor'")
		}
	}
	return l, nil
}

func layersOf(root, basePath string) ([]layer, error) {
	inTree := func(dir, source string) layer { return layer{os.DirFS(filepath.Join(root, dir)), source, dir} }
	plugin := func(name string) layer { return inTree(path.Join(PluginsDir, name), "plugin "+name) }
	layers := []layer{inTree(config.Dir, projectSource)}
	plugins, err := os.ReadDir(filepath.Join(root, PluginsDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range plugins {
		if entry.Name() != DefaultPlugin && !strings.HasPrefix(entry.Name(), ".") {
			layers = append(layers, plugin(entry.Name()))
		}
	}
	base := plugin(DefaultPlugin)
	if basePath != "" {
		if info, err := os.Stat(basePath); err != nil || !info.IsDir() {
			return nil, hint.With(fmt.Errorf("--library-base-path '%s' is not a folder", basePath), "name a folder that holds personas/ or patterns/")
		}
		base = layer{os.DirFS(basePath), "library", basePath}
	}
	return append(layers, base, layer{BuiltIn(), "built-in", ""}), nil
}

// each visits the Markdown files below one of the layer's folders, other than READMEs.
func (l layer) each(folder string, visit func(layer, string) error) error {
	if info, err := fs.Stat(l.files, folder); err != nil || !info.IsDir() {
		return nil
	}
	return fs.WalkDir(l.files, folder, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", l.dir, err)
		}
		name := strings.ToLower(entry.Name())
		if entry.IsDir() || path.Ext(name) != ".md" || name == "readme.md" || strings.HasPrefix(name, ".") {
			return nil
		}
		return visit(l, file)
	})
}

func (l *Library) addPersona(from layer, file string) error {
	doc, err := readDocument(from.files, file)
	p := Persona{
		Name: doc.Name, Roles: []config.Role{}, Description: strings.TrimSpace(doc.Description), Tags: doc.Tags.words(),
		Power: config.Power(doc.Power), Source: from.source, Body: doc.body,
	}
	for _, role := range doc.Roles.words() {
		p.Roles = append(p.Roles, config.Role(role))
	}
	if from.dir != "" {
		p.File = path.Join(from.dir, file)
	}
	if err == nil && p.Body == "" {
		err = errors.New("it has no instructions below the front matter")
	}
	if err != nil {
		p.err = hint.With(fmt.Errorf("persona %s: %w", p.File, err), "correct the file, then run 'git ddx doctor'")
	}
	switch i := slices.IndexFunc(l.personas, func(other Persona) bool { return other.Name == p.Name }); {
	case i < 0:
		l.personas = append(l.personas, p)
	case l.personas[i].Source == p.Source:
		l.personas[i].err = hint.With(fmt.Errorf("%s and %s are both named '%s'", l.personas[i].File, p.File, p.Name), "change 'name:' in one of them")
	}
	return nil
}

func (l *Library) addPattern(from layer, file string) error {
	doc, err := readDocument(from.files, file)
	p := Pattern{Name: doc.Name, Body: doc.body, labels: doc.Labels.words(), paths: doc.Paths.words()}
	// Libraries hold folders of general reading under this name, which must not fill every prompt.
	p.always = from.source == projectSource && len(p.labels)+len(p.paths) == 0
	for _, glob := range p.paths {
		if !doublestar.ValidatePattern(glob) {
			err = fmt.Errorf("'%s' is not a valid path pattern", glob)
		}
	}
	if err != nil {
		return fmt.Errorf("pattern %s: %w", path.Join(from.dir, file), err)
	}
	if !slices.ContainsFunc(l.patterns, func(other Pattern) bool { return other.Name == p.Name }) {
		l.patterns = append(l.patterns, p)
	}
	return nil
}

// Personas returns every persona in order of name, and an error for each that cannot be read.
func (l *Library) Personas() (usable []Persona, broken []error) {
	for _, p := range l.personas {
		if p.err != nil {
			broken = append(broken, p.err)
		} else {
			usable = append(usable, p)
		}
	}
	slices.SortFunc(usable, func(a, b Persona) int { return cmp.Compare(a.Name, b.Name) })
	return usable, broken
}

var errUnknown = errors.New("unknown persona")

// Named returns the persona of that name.
func (l *Library) Named(name string) (Persona, error) {
	var names []string
	for _, p := range l.personas {
		if p.Name == name {
			return p, p.err
		}
		names = append(names, p.Name)
	}
	return Persona{}, hint.With(fmt.Errorf("%w '%s'%s", errUnknown, name, config.Suggest(name, names)), "run 'git ddx persona list' to see them all")
}

// ForRole returns the persona bound to a role, or else the one named like the role, or else the
// first that lists the role.
func (l *Library) ForRole(role config.Role, bindings map[config.Role]string) (Persona, error) {
	if bound := bindings[role]; bound != "" {
		p, err := l.Named(bound)
		if errors.Is(err, errUnknown) {
			err = hint.With(fmt.Errorf("role '%s' is bound to %w", role, err),
				"run 'git ddx persona list', then 'git ddx persona bind %s PERSONA'", role)
		}
		return p, err
	}
	if p, err := l.Named(string(role)); !errors.Is(err, errUnknown) {
		return p, err
	}
	var known []string
	for _, p := range l.personas {
		if slices.Contains(p.Roles, role) {
			return p, p.err
		}
		for _, r := range p.Roles {
			known = append(known, string(r))
		}
	}
	return Persona{}, hint.With(fmt.Errorf("no persona performs the role '%s'%s", role, config.Suggest(string(role), known)),
		"run 'git ddx persona bind %s PERSONA', or write one with 'git ddx persona new %[1]s'", role)
}

// Patterns returns those that name one of the labels or match one of the paths, and the project's
// own that name neither labels nor paths.
func (l *Library) Patterns(labels []string, paths []string) []Pattern {
	var chosen []Pattern
	for _, p := range l.patterns {
		if p.Body != "" && (p.always || anyPair(p.labels, labels, strings.EqualFold) || anyPair(p.paths, paths, config.Covers)) {
			chosen = append(chosen, p)
		}
	}
	return chosen
}

func anyPair(wanted, given []string, match func(want, have string) bool) bool {
	return slices.ContainsFunc(wanted, func(want string) bool {
		return slices.ContainsFunc(given, func(have string) bool { return match(want, have) })
	})
}
