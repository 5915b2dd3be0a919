// Command compat applies a list of exceptions to the released script tests. exceptions.txt describes its own format.
//
// Usage: compat EXCEPTIONS SCRIPT_FOLDER
package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// change replaces a run of lines in one script.
type change struct {
	line           int // in the list of exceptions
	script         string
	removed, added []string
}

func main() {
	if len(os.Args) != 3 {
		fmt.Fprintln(os.Stderr, "usage: compat EXCEPTIONS SCRIPT_FOLDER")
		os.Exit(2)
	}
	if err := run(os.Args[1], os.Args[2]); err != nil {
		fmt.Fprintf(os.Stderr, "error: %s: %v\n", os.Args[1], err)
		os.Exit(1)
	}
}

func run(list, folder string) error {
	text, err := os.ReadFile(list)
	if err != nil {
		return err
	}
	changes, err := parse(string(text))
	if err != nil {
		return err
	}
	for _, c := range changes {
		if err := c.apply(filepath.Join(folder, c.script+".txtar")); err != nil {
			return fmt.Errorf("line %d: %w", c.line, err)
		}
	}
	return nil
}

func parse(text string) ([]change, error) {
	var changes []change
	var script string
	var previous byte // the first character of the line before
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			previous = 0
			continue
		}
		mark, content := line[0], strings.TrimPrefix(line[1:], " ")
		switch {
		case mark == '#':
		case mark == '-' && script != "":
			if previous != '-' {
				changes = append(changes, change{line: i + 1, script: script})
			}
			last := &changes[len(changes)-1]
			last.removed = append(last.removed, content)
		case mark == '+' && (previous == '-' || previous == '+'):
			last := &changes[len(changes)-1]
			last.added = append(last.added, content)
		default:
			name, reason, _ := strings.Cut(line, ":")
			if strings.ContainsAny(name, " +-") || strings.TrimSpace(reason) == "" {
				return nil, fmt.Errorf("line %d: want 'NAME: the wrong result', then '-' lines, then '+' lines", i+1)
			}
			script = name
		}
		previous = mark
	}
	return changes, nil
}

func (c change) apply(file string) error {
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	lines := strings.Split(string(text), "\n")
	var found []int
	for i := 0; i+len(c.removed) <= len(lines); i++ {
		if slices.Equal(lines[i:i+len(c.removed)], c.removed) {
			found = append(found, i)
		}
	}
	if len(found) != 1 {
		return fmt.Errorf("%s has these lines in %d places, and not in one", c.script, len(found))
	}
	lines = slices.Replace(lines, found[0], found[0]+len(c.removed), c.added...)
	return os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o666)
}
