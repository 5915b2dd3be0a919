package personas

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

const outline = `You do one task in a repository that others maintain, and nobody is there to answer questions.

<!-- Say how to go about the work, what a good result is, and what to do when stuck. The prompt
already holds the bead, the checks and any earlier findings. -->`

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`) })

// CheckName refuses a name for a persona, a role or a plugin that would be unsafe as a file's.
func CheckName(name string) error {
	if len(name) > 64 || !plainName().MatchString(name) {
		return fmt.Errorf("'%s' cannot be a name, which is up to 64 letters, digits, '.', '_' and '-', and begins with a letter or digit", name)
	}
	return nil
}

// Create writes p as one of the project's own personas, and returns its file. It never overwrites.
// Without a body, the file gets an outline of one.
func (l *Library) Create(root string, p Persona) (string, error) {
	if err := CheckName(p.Name); err != nil {
		return "", err
	}
	file := path.Join(Dir, p.Name+".md")
	if own, _ := l.Named(p.Name); own.Source == projectSource {
		file = own.File
	}
	if _, err := os.Lstat(filepath.Join(root, file)); err == nil {
		return "", hint.With(fmt.Errorf("%s already exists", file), "edit that file, or choose another name")
	}
	front, err := yaml.Marshal(struct {
		Name        string        `yaml:"name"`
		Roles       []config.Role `yaml:"roles,flow"`
		Description string        `yaml:"description"`
		Tags        []string      `yaml:"tags,flow"`
		Power       config.Power  `yaml:"power,omitempty"`
	}{p.Name, p.Roles, p.Description, p.Tags, p.Power})
	if err != nil {
		return "", err
	}
	if p.Body == "" {
		p.Body = outline
	}
	return file, gitstore.ReplaceFile(filepath.Join(root, file), fmt.Appendf(nil, "---\n%s---\n\n%s\n", front, p.Body))
}

// CreatePattern writes a pattern that is in every prompt, and returns its file. It never overwrites.
func CreatePattern(root, name, body string) (string, error) {
	file := path.Join(config.Dir, "patterns", name+".md")
	if _, err := os.Lstat(filepath.Join(root, file)); err == nil {
		return "", fmt.Errorf("%s already exists", file)
	}
	return file, gitstore.ReplaceFile(filepath.Join(root, file),
		fmt.Appendf(nil, "---\nname: %s\n---\n\n%s\n", name, body))
}
