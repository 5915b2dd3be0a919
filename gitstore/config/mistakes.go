package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// guardKeys are the settings without which something would land, run or be spent that should not.
// Each is mapped to the key that it belongs under, or to "" at the top of the file.
var guardKeys = map[string]string{
	"setup": "", "checks": "", "review": "", "protect": "", "land": "", "follow_ups": "", "sandbox": "", "budget": "",
	"mode": "sandbox", "network": "sandbox", "per_bead": "budget", "per_day": "budget",
}

// refuseLostGuard returns an error if an unknown key looks like a guard that is misspelt or in the wrong
// place. parent is the key that it is under.
func refuseLostGuard(parent string, key, value *yaml.Node) error {
	typed := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key.Value)), "-", "_")
	for guard, place := range guardKeys {
		asksNothing := value.Value == "" && len(value.Content) == 0 ||
			guard == "review" && value.Value == string(ReviewNone)
		switch {
		case asksNothing:
		case place == parent && nearMiss(typed, guard):
			return hint.With(fmt.Errorf("line %d: unknown key '%s' (did you mean '%s'?)", key.Line, key.Value, guard),
				"write '%s', or delete the key", guard)
		case place == "" && typed == guard:
			return hint.With(fmt.Errorf("line %d: '%s' has no effect under '%s'", key.Line, key.Value, parent),
				"move it to the start of its line")
		case place != "" && (typed == place+"."+guard || typed == guard && parent == ""):
			return hint.With(fmt.Errorf("line %d: '%s' has no effect there", key.Line, key.Value),
				"write '%s: {%s: ...}'", place, guard)
		}
	}
	return nil
}

// nearMiss allows one slip in a short word and two in a longer one, two letters swapped, or an ending.
func nearMiss(typed, known string) bool {
	sorted := func(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }
	ending, hasStem := strings.CutPrefix(typed, known)
	endings := []string{"ed", "ing", "ion", "ers", "_paths", "ed_paths", "ed_files", "_mode", "_command", "_usd"}
	distance := levenshtein.ComputeDistance(typed, known)
	return distance <= 1 || distance == 2 && (len(known) > 5 || slices.Equal(sorted(typed), sorted(known))) ||
		hasStem && slices.Contains(endings, ending)
}

// refuseTags returns an error if a value begins with a '!', which YAML takes for a tag and drops. The
// parser keeps no trace of a '!' that stands alone, so this looks at the text.
func refuseTags(text string, document *yaml.Node) error {
	lines := regexp.MustCompile("\r\n|[\r\n\u0085\u2028\u2029]").Split(text, -1)
	tag := regexp.MustCompile(`^(&\S+\s+)?!([^!]|$)`)
	for nodes := slices.Clone(document.Content); len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Content...) {
		node := nodes[0]
		if node.Line > len(lines) || !strings.Contains(lines[node.Line-1], "!") {
			continue
		}
		line := []rune(lines[node.Line-1])
		if tag.MatchString(string(line[min(node.Column-1, len(line)):])) {
			return hint.With(fmt.Errorf("line %d: YAML drops a '!' at the start of a value", node.Line),
				`put quotes around the whole value, as in "! grep -q TODO app.txt"`)
		}
	}
	return nil
}

// invisibleMistake names what a file that does not parse has picked up from an editor or a web page,
// since the parser's own message would not. It returns "" if there is nothing of the kind.
func invisibleMistake(data []byte) string {
	for i, line := range strings.Split(string(data), "\n") {
		switch {
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return fmt.Sprintf("line %d is indented with a tab, and YAML takes only spaces", i+1)
		case strings.Contains(line, "\u00a0"):
			return fmt.Sprintf("line %d has a no-break space; type an ordinary one", i+1)
		case regexp.MustCompile(`^[^#"']*[\[, ]\*\.`).MatchString(line):
			return fmt.Sprintf("line %d has a value that begins with '*'; put quotes around it", i+1)
		case strings.HasPrefix(line, "```"):
			return fmt.Sprintf("line %d is a Markdown fence; delete it", i+1)
		}
	}
	return ""
}
