package secret

import (
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"
	"github.com/zricethezav/gitleaks/v8/config"
	"github.com/zricethezav/gitleaks/v8/detect"
)

const (
	// The rules are given each run of minRun to maxRun token characters, with so much of its line around it.
	minRun, maxRun, around = 16, 4096, 100
	tokenCharacters        = "+/=._~-"
)

// notSecret matches the rules for names that are public, those that take any hash or setting for a key, and
// the one that needs more than a line.
var notSecret = pattern(`^(generic-|sourcegraph-|private-key$)|-(id|pub-key|public-key)$`)

// rule is one of gitleaks' own. Compiling them all takes far longer than reading them, so each waits for its keyword.
type rule struct {
	id       string
	keywords []string
	detector func() *detect.Detector
}

var rules = sync.OnceValue(func() (rules []rule) {
	var all config.ViperConfig
	if err := toml.Unmarshal([]byte(config.DefaultConfig), &all); err != nil {
		panic(err) // it is built in, and a test reads it
	}
	for i, r := range all.Rules {
		if r.Path != "" || notSecret().MatchString(r.ID) {
			continue
		}
		one := config.ViperConfig{Rules: all.Rules[i : i+1]}
		keywords := strings.Split(strings.ToLower(strings.Join(r.Keywords, "\n")), "\n")
		rules = append(rules, rule{r.ID, keywords, sync.OnceValue(func() *detect.Detector {
			compiled, err := one.Translate()
			if err != nil {
				panic(err) // as above
			}
			detector := detect.NewDetector(compiled)
			detector.IgnoreGitleaksAllow = true // an agent could write that comment
			return detector
		})})
	}
	return rules
})

// ruleMatches returns what gitleaks' rules find. They are slow, and so see only what may hold a token.
func ruleMatches(text string) (found []match) {
	for start, end := 0, 0; start < len(text); start = end + 1 {
		for end = start; end < len(text) && inToken(text[end]); {
			end++
		}
		if end-start < minRun || end-start > maxRun || !hasLetterAndDigit(text[start:end]) {
			continue
		}
		from, to := max(start-around, 0), min(end+around, len(text))
		from += strings.LastIndexByte(text[from:start], '\n') + 1
		window, _, _ := strings.Cut(text[from:to], "\n")
		lower := strings.ToLower(window)
		for _, r := range rules() {
			if !slices.ContainsFunc(r.keywords, func(keyword string) bool { return strings.Contains(lower, keyword) }) {
				continue
			}
			for _, finding := range r.detector().DetectString(window) {
				// The same secret may be in the window twice, and only the one in this run is taken now.
				skipped := max(start-from-len(finding.Secret)+1, 0)
				if i := strings.Index(window[skipped:], finding.Secret); i >= 0 && from+skipped+i < end {
					at := from + skipped + i
					found = append(found, match{"a credential (" + r.id + ")", at, at + len(finding.Secret)})
				}
			}
		}
	}
	return found
}

func isAlphanumeric(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|' ' && c|' ' <= 'z' }

func inToken(b byte) bool { return isAlphanumeric(b) || strings.IndexByte(tokenCharacters, b) >= 0 }
