package plugin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"path"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/personas"
)

const (
	ddxManifest    = "package.yaml"
	claudeManifest = ".claude-plugin/plugin.json"
	skillFile      = "SKILL.md"
)

// skillDirs are where agents look for a project's skills.
var skillDirs = []string{".agents/skills", ".claude/skills"}

// manifest says what a plugin is called and where its folders go. Its shape is package.yaml's.
type manifest struct {
	Name    string `yaml:"name"`
	Version string `yaml:"version"`
	Install struct {
		Root   mapping   `yaml:"root"`
		Skills []mapping `yaml:"skills"`
	} `yaml:"install"`
}

// mapping copies a folder of the plugin to one of the project.
type mapping struct {
	Source string `yaml:"source"`
	Target string `yaml:"target"`
}

// readManifest reads whichever layout the plugin has, and fills in what that leaves unsaid.
func (f *folder) readManifest(fallbackName string) (manifest, error) {
	var m manifest
	skills := config.List{"skills"}
	// Haskell projects have a package.yaml too, so a Claude manifest wins over one that installs nothing.
	err := f.decode(ddxManifest, func(data []byte) error { return yaml.Unmarshal(data, &m) })
	if err == nil && m.Install.Root == (mapping{}) && m.Install.Skills == nil {
		err = f.decode(claudeManifest, func(data []byte) error {
			named, err := m.readClaude(data)
			skills = append(skills, named...)
			return err
		})
	}
	if err != nil {
		return m, err
	}
	if f.has(skillFile) && !f.has("skills") && len(skills) == 1 && m.Install.Skills == nil { // the folder is one skill
		name, err := f.skillName()
		if err != nil {
			return m, err
		}
		m.Name, skills = cmp.Or(m.Name, name), config.List{"."}
	}
	if m.Name == "" && !f.has("skills") && !f.has("personas") && !f.has("patterns") && m.Install.Skills == nil {
		return m, hint.With(errors.New("it is not a plugin"), "a plugin has %s, %s, SKILL.md, skills/NAME/SKILL.md or personas/", ddxManifest, claudeManifest)
	}
	m.Name = cmp.Or(strings.TrimSpace(m.Name), strings.Join(strings.Fields(fallbackName), "-"))
	if err := personas.CheckName(m.Name); err != nil {
		return m, err
	}
	m.Install.Root.Source = cmp.Or(m.Install.Root.Source, ".")
	m.Install.Root.Target = cmp.Or(m.Install.Root.Target, path.Join(personas.PluginsDir, m.Name))
	if m.Install.Skills != nil {
		return m, nil
	}
	for i, source := range skills {
		if i == 0 && !f.has(source) { // only the usual folder is optional
			continue
		}
		for _, target := range skillDirs {
			m.Install.Skills = append(m.Install.Skills, mapping{source, target})
		}
	}
	return m, nil
}

// skillName checks the skill at the top of the folder, which agents ignore without a name and a description.
func (f *folder) skillName() (string, error) {
	var skill struct{ Name, Description string }
	err := f.decode(skillFile, func(data []byte) error {
		if bytes.HasPrefix(data, []byte("---")) {
			frontMatter, _, _ := bytes.Cut(data[3:], []byte("\n---"))
			if err := yaml.Unmarshal(frontMatter, &skill); err != nil {
				return err
			}
		}
		if strings.TrimSpace(skill.Name) == "" || strings.TrimSpace(skill.Description) == "" {
			return errors.New("a skill begins with front matter that has a 'name' and a 'description'")
		}
		return nil
	})
	return strings.Join(strings.Fields(skill.Name), "-"), err
}

// readClaude returns the folders of skills that a Claude manifest names: one, or a list.
func (m *manifest) readClaude(data []byte) (skills config.List, err error) {
	var claude struct {
		Name, Version string
		Skills        json.RawMessage
	}
	if err := json.Unmarshal(data, &claude); err != nil {
		return nil, err
	}
	m.Name, m.Version = claude.Name, claude.Version
	var one string
	if json.Unmarshal(claude.Skills, &one) == nil && one != "" {
		return config.List{one}, nil
	}
	if claude.Skills != nil && json.Unmarshal(claude.Skills, &skills) != nil {
		return nil, errors.New("'skills' must be a folder or a list of folders")
	}
	return skills, nil
}
