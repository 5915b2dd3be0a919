// Package secret masks credentials in text that is about to be stored or shown, and finds them in files.
package secret

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
)

const placeholder = "[masked]"

// Masker replaces the secrets that it knows of. It is safe for concurrent use.
type Masker struct {
	mu       sync.Mutex
	known    map[string]string // each spelling of a secret, and what replaces it
	replacer *strings.Replacer // built from known when it is first needed
}

// New returns a Masker for an environment, given as NAME=value entries, and for the variables in it
// that are known to hold keys whatever they are called.
func New(environ []string, keyVariables ...string) *Masker {
	m := &Masker{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		m.addPasswordsInURLs(value)
		if slices.Contains(keyVariables, name) || secretName(name) {
			m.addNamed(name, value)
		}
	}
	return m
}

// Mask returns text with each secret replaced by a placeholder.
func (m *Masker) Mask(text string) string { return maskShapes(m.replace(text)) }

// replace masks the known secrets.
func (m *Masker) replace(text string) string {
	m.mu.Lock()
	if m.replacer == nil {
		var pairs []string
		longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
		for _, spelling := range slices.SortedFunc(maps.Keys(m.known), longestFirst) {
			pairs = append(pairs, spelling, m.known[spelling])
		}
		m.replacer = strings.NewReplacer(pairs...)
	}
	replacer := m.replacer
	m.mu.Unlock()
	return replacer.Replace(text)
}

// minLeak is the shortest secret that [Masker.Leaks] looks for. A shorter one may be in code by chance.
const minLeak = 16

// Leaks reports whether a file has gained the very value of a known secret. What only looks like one is for [Scan].
func (m *Masker) Leaks(before, after string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for spelling, masked := range m.known {
		if masked == placeholder && len(spelling) >= minLeak && strings.Contains(after, spelling) && !strings.Contains(before, spelling) {
			return true
		}
	}
	return false
}

// addNamed adds the value of a setting whose name says that it is secret. A value that could be
// ordinary text, such as "postgres", is masked only where it follows that name.
func (m *Masker) addNamed(name, value string) {
	value = strings.TrimSpace(value)
	switch {
	case isSwitch(value) || isPath(value):
	case isOrdinary(value):
		for _, quote := range []string{"", `"`, "'"} {
			m.addAfter(name+"="+quote, value)
		}
	default:
		m.add(value)
	}
}

func (m *Masker) addPasswordsInURLs(text string) {
	for _, match := range urlPassword().FindAllStringSubmatch(text, -1) {
		if password := match[1]; !isOrdinary(password) {
			m.add(password)
		}
	}
}

// add adds a secret, and each long line of it, since tools number and indent the lines that they show.
func (m *Masker) add(value string) {
	m.addAfter("", value)
	m.addAfter("", url.QueryEscape(value))
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if isOpaque(line) {
			m.addAfter("", line)
		}
	}
}

// addAfter masks value where it follows prefix: as it is, inside a JSON string, and inside JSON that
// is itself in a JSON string, as the arguments of a tool call are.
func (m *Masker) addAfter(prefix, value string) {
	if m.known == nil {
		m.known = map[string]string{}
	}
	m.replacer = nil
	m.known[prefix+value] = prefix + placeholder
	for _, escapeHTML := range []bool{false, true} {
		before, secret := prefix, value
		for range 2 {
			before, secret = inJSON(before, escapeHTML), inJSON(secret, escapeHTML)
			m.known[before+secret] = before + placeholder
			m.known[before+strings.ReplaceAll(secret, "/", `\/`)] = before + placeholder
		}
	}
}

func inJSON(text string, escapeHTML bool) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(escapeHTML)
	_ = encoder.Encode(text) // a string always encodes
	return quoted.String()[1 : quoted.Len()-len("\"\n")]
}
