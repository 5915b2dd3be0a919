package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
)

const day = 24 * time.Hour

// Duration is a length of time, written as "90s", "15m", "2h" or "30d".
type Duration time.Duration

// ParseDuration reads a Duration. A bare number other than zero is refused, since its unit is a guess.
func ParseDuration(text string) (Duration, error) {
	compact := strings.ToLower(strings.ReplaceAll(text, " ", ""))
	d, err := time.ParseDuration(compact)
	if days, ok := strings.CutSuffix(compact, "d"); ok {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		d = time.Duration(n) * day
	}
	if err != nil || d < 0 {
		return 0, fmt.Errorf("'%s' is not a length of time such as 90s, 15m, 2h or 30d", text)
	}
	return Duration(d), nil
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Duration) UnmarshalYAML(node *yaml.Node) (err error) {
	if *d, err = ParseDuration(node.Value); err != nil {
		return fmt.Errorf("line %d: %w", node.Line, err)
	}
	return nil
}

// List is a list of strings. A single string stands for a list of one.
type List []string

// UnmarshalYAML implements yaml.Unmarshaler.
func (l *List) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		*l = List{node.Value}
		return nil
	}
	for _, item := range node.Content {
		if item.Kind == yaml.MappingNode {
			return fmt.Errorf("line %d: put quotes around an item that contains ': '", item.Line)
		}
	}
	return node.Decode((*[]string)(l))
}

// Suggest returns " (did you mean 'x'?)" for the known name closest to a mistyped one, or "".
func Suggest(typed string, known []string) string {
	best, limit := "", len(typed)/3+2
	for _, name := range known {
		if d := levenshtein.ComputeDistance(strings.ToLower(typed), name); d < limit {
			best, limit = name, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean '%s'?)", best)
}
