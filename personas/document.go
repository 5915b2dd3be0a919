package personas

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

const maxDocumentSize = 256 << 10

// document is a persona's or a pattern's file. Keys that other tools put in it are ignored.
type document struct {
	Name        string   `yaml:"name"`
	Description string   `yaml:"description"`
	Roles       wordList `yaml:"roles"`
	Tags        wordList `yaml:"tags"`
	Power       power    `yaml:"power"`
	Labels      wordList `yaml:"labels"`
	Paths       wordList `yaml:"paths"`

	body string
}

// wordList is a YAML list, or one line of words with commas between them.
type wordList struct{ config.List }

func (w wordList) words() []string {
	words := []string{}
	for _, item := range w.List {
		parts := strings.Split(item, ",")
		if strings.Contains(item, "{") { // a glob such as *.{js,ts}
			parts = []string{item}
		}
		for _, word := range parts {
			word = strings.TrimSpace(word)
			if word != "" {
				words = append(words, word)
			}
		}
	}
	return words
}

type power config.Power

func (p *power) UnmarshalYAML(node *yaml.Node) error {
	n, err := strconv.Atoi(strings.TrimSpace(node.Value))
	if err != nil || config.Power(n) < config.MinPower || config.Power(n) > config.MaxPower {
		return fmt.Errorf("line %d: 'power' must be a whole number from %d to %d", node.Line, config.MinPower, config.MaxPower)
	}
	*p = power(n)
	return nil
}

// readDocument reads Markdown with optional front matter. Even after an error the document has a
// name, which is the file's unless the front matter gives another.
func readDocument(files fs.FS, file string) (document, error) {
	var doc document
	text, err := readText(files, file)
	if err == nil {
		err = doc.parse(text)
	}
	doc.Name = cmp.Or(strings.TrimSpace(doc.Name), strings.TrimSuffix(path.Base(file), path.Ext(file)))
	return doc, err
}

func readText(files fs.FS, file string) (string, error) {
	switch info, err := fs.Stat(files, file); {
	case err != nil:
		return "", errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return "", errors.New("not a regular file")
	case info.Size() > maxDocumentSize:
		return "", fmt.Errorf("larger than the limit of %d KiB", maxDocumentSize>>10)
	}
	data, err := fs.ReadFile(files, file)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(data) || strings.ContainsRune(string(data), 0) {
		return "", errors.New("not UTF-8 text; save it as UTF-8")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)), nil
}

func (d *document) parse(text string) error {
	lines := strings.Split(text, "\n")
	isFence := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	start := 0
	for start < len(lines)-1 && strings.TrimSpace(lines[start]) == "" {
		start++
	}
	if !isFence(strings.TrimSpace(lines[start])) {
		d.body = strings.TrimSpace(text)
		return nil
	}
	for end := start + 1; end < len(lines); end++ {
		if !isFence(lines[end]) {
			continue
		}
		d.body = strings.TrimSpace(strings.Join(lines[end+1:], "\n"))
		// The padding makes YAML's line numbers the file's.
		front := strings.Repeat("\n", start+1) + strings.Join(lines[start+1:end], "\n")
		if err := yaml.Unmarshal([]byte(front), d); err != nil {
			reason := strings.NewReplacer("yaml: ", "", "unmarshal errors:", "", "personas.document", "'key: value' pairs").Replace(err.Error())
			return fmt.Errorf("front matter: %s", strings.Join(strings.Fields(reason), " "))
		}
		return nil
	}
	return errors.New("the front matter has no closing '---'")
}
