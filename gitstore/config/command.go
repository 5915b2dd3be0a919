package config

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// Command is an entry of 'setup' or 'checks'.
type Command struct {
	Run string `yaml:"run"`
	// Dir is where it runs, relative to the top of the worktree. It is empty for the top itself.
	Dir string `yaml:"dir"`
	// Paths are patterns, relative to the top. With any, it runs only for a change that touches one.
	Paths List `yaml:"paths"`
}

// String is the command as it would be typed at the top of the worktree.
func (c Command) String() string {
	if c.Dir == "" {
		return c.Run
	}
	return fmt.Sprintf("(cd %s && %s)", hint.Word(c.Dir), c.Run)
}

// Scoped reports whether only some changes need the command.
func (c Command) Scoped() bool { return len(c.Paths) > 0 }

// Concerns reports whether a change to some files needs the command.
func (c Command) Concerns(files []string) bool { return !c.Scoped() || CoversAny(c.Paths, files) }

// Needs reports whether a check may depend on what an entry of 'setup' makes.
func (c Command) Needs(setup Command) bool {
	sameFolder := c.Dir == setup.Dir && (c.Dir != "" || !c.Scoped())
	return sameFolder || setup.Concerns(c.Paths) || CoversAny(c.Paths, setup.Paths)
}

// Commands is a list of entries, each a line of shell or a map. A single entry stands for a list of one.
type Commands []Command

// Lines returns each command as it would be typed, with the paths that call for it as a comment.
func (cs Commands) Lines() []string {
	lines := make([]string, len(cs))
	for i, c := range cs {
		lines[i] = c.String()
		if c.Scoped() {
			lines[i] += " # for changes to " + strings.Join(c.Paths, ", ")
		}
	}
	return lines
}

// Script is the text of all the commands in 'setup' and 'checks'.
func (c *Config) Script() string {
	var text strings.Builder
	for _, command := range slices.Concat(c.Setup, c.Checks) {
		text.WriteString(command.String() + "\n")
	}
	return text.String()
}

// UnmarshalYAML implements yaml.Unmarshaler. It leaves out blank lines.
func (cs *Commands) UnmarshalYAML(node *yaml.Node) error {
	*cs = nil
	for _, entry := range entriesOf(node) {
		command, err := decodeCommand(entry)
		if err != nil {
			return err
		}
		if command.Run != "" {
			*cs = append(*cs, command)
		}
	}
	return nil
}

// entriesOf returns the items of a list, or else the node itself, with aliases followed.
func entriesOf(node *yaml.Node) (entries []*yaml.Node) {
	if node.Kind != yaml.SequenceNode {
		return []*yaml.Node{node}
	}
	for _, entry := range node.Content {
		if entry.Alias != nil {
			entry = entry.Alias
		}
		entries = append(entries, entry)
	}
	return entries
}

func decodeCommand(node *yaml.Node) (c Command, err error) {
	if node.Kind == yaml.MappingNode {
		err = node.Decode(&c)
	} else {
		err = node.Decode(&c.Run)
	}
	if err != nil {
		return c, err
	}
	c.Run, c.Dir = strings.TrimSpace(c.Run), path.Clean(strings.TrimSpace(c.Dir))
	switch {
	case node.Kind == yaml.MappingNode && c.Run == "":
		return c, fmt.Errorf("line %d: the entry needs a 'run'", node.Line)
	case !filepath.IsLocal(c.Dir):
		return c, fmt.Errorf("line %d: 'dir' must be a folder in the repository, not '%s'", node.Line, c.Dir)
	case c.Dir == ".":
		c.Dir = ""
	}
	if err := validGlobs("paths", c.Paths); err != nil {
		return c, fmt.Errorf("line %d: %w", node.Line, err)
	}
	return c, nil
}

// checkCommands refuses any key that an entry does not have, since the entry would then not do what it says.
func checkCommands(name string, node *yaml.Node) error {
	known := []string{"dir", "paths", "run"}
	for _, entry := range entriesOf(node) {
		if entry.Kind == yaml.SequenceNode {
			return fmt.Errorf("line %d: put quotes around an item that begins with '['", entry.Line)
		}
		_, run := member(entry, "run")
		for i := 0; i < len(entry.Content); i += 2 {
			key := entry.Content[i]
			suggestion := Suggest(key.Value, known)
			switch {
			case key.Tag == "!!merge" || slices.Contains(known, key.Value):
			case run != nil || len(entry.Content) > 2:
				return fmt.Errorf("line %d: an entry of %s has 'run', 'dir' and 'paths', and no '%s'%s",
					key.Line, name, key.Value, suggestion)
			case entry == node:
				return fmt.Errorf("line %d: %s must be a list", key.Line, name)
			default:
				return fmt.Errorf("line %d: put quotes around an item that contains ': '%s", key.Line, suggestion)
			}
		}
	}
	return nil
}
