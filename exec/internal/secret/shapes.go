package secret

import (
	"regexp"
	"slices"
	"strings"
)

var urlPassword = pattern(`://[^\s:/@"'\\]*:([^\s/@"'\\$<{]{3,})@`)

// shape is a kind of credential that can be told by its looks. Each pattern begins with fixed text, which lets
// the search skip ahead; one pattern of alternatives could not. If it has a group, that is the secret.
type shape struct {
	kind    string
	pattern func() *regexp.Regexp
}

const passwordInURL = "a password in a URL"

var shapes = []shape{
	{"an API key", pattern(`sk-(?:ant|proj|or|svcacct|admin)-[\w-]{20,}`)}, // Anthropic, OpenAI, OpenRouter
	{"an API key", pattern(`sk-[A-Za-z0-9]{32,}`)},                         // OpenAI and its imitators
	{"a Stripe key", pattern(`sk_(?:live|test)_[A-Za-z0-9]{16,}`)},
	{"a Stripe key", pattern(`rk_live_[A-Za-z0-9]{16,}`)},
	{"a Stripe key", pattern(`whsec_[A-Za-z0-9+/]{32,}`)},
	{"a GitHub token", pattern(`gh[pousr]_[A-Za-z0-9]{30,}`)},
	{"a GitHub token", pattern(`github_pat_\w{30,}`)},
	{"a GitLab token", pattern(`glpat-[\w-]{20,}`)},
	{"an AWS key", pattern(`AKIA[A-Z0-9]{16}\b`)},
	{"an AWS key", pattern(`ASIA[A-Z0-9]{16}\b`)},
	{"an AWS key", pattern(`aws_secret_access_key` + awsSecret)},
	{"an AWS key", pattern(`AWS_SECRET_ACCESS_KEY` + awsSecret)},
	{"an Azure key", pattern(`AccountKey=([A-Za-z0-9+/]{86}==)`)},
	{"a Google key", pattern(`AIza[\w-]{35}`)},
	{"a Google token", pattern(`ya29\.[\w-]{30,}`)},
	{"a Google secret", pattern(`GOCSPX-[\w-]{28}`)},
	{"a Slack token", pattern(`xox[abeprs]-[A-Za-z0-9-]{20,}`)},
	{"an npm token", pattern(`npm_[A-Za-z0-9]{36,}`)},
	{"a PyPI token", pattern(`pypi-AgE[\w-]{50,}`)},
	{"a Docker token", pattern(`dckr_pat_[\w-]{27,}`)},
	{"a Hugging Face token", pattern(`hf_[A-Za-z0-9]{34,}`)},
	{"a Groq key", pattern(`gsk_[A-Za-z0-9]{40,}`)},
	{"an xAI key", pattern(`xai-[A-Za-z0-9]{40,}`)},
	{"a JSON Web Token", pattern(`eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}`)},
	// A key counts even if it is cut short.
	{"a private key", pattern(`-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----` + pemHeaders + pemLines)},
	{passwordInURL, urlPassword},
	{"a bearer token", pattern(`Bearer ([\w.~+/-]*\d[\w.~+/-]{19,}=*)`)},
	{"a login", pattern(`Authorization: Basic ([A-Za-z0-9+/]{12,}=*)`)},
	{"a login", pattern(`authorization: Basic ([A-Za-z0-9+/]{12,}=*)`)},
}

const awsSecret = `["']?[ \t]*[=:][ \t]*["']?([A-Za-z0-9+/]{40})`

// pemHeaders are those of a key that is encrypted, or is PGP's.
const pemHeaders = `(?:(?:\s|\\+[nr])+(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\"]*)*`

// pemLines are lines of base64, with what a viewer, a diff or a JSON string puts between them.
const pemLines = `(?:(?:\s|\\+[nrt]|[\d+→|-]){1,20}[A-Za-z0-9+/=]{16,})+(?:(?:\s|\\+[nrt]|[A-Za-z0-9+/=→|]){1,40}-----END [A-Z ]*PRIVATE KEY-----)?`

// match is where a secret of some kind begins and ends in a text.
type match struct {
	kind       string
	start, end int
}

// matches returns the secrets that a text has by our shapes or gitleaks' rules, in order and without overlaps. The
// shapes take in made-up and partial tokens too, which the rules pass over. keep, which may be nil, chooses among
// theirs.
func matches(text string, keep func(match) bool) (found []match) {
	var all []match
	for _, s := range shapes {
		for _, at := range s.pattern().FindAllStringSubmatchIndex(text, -1) {
			if m := (match{s.kind, at[len(at)-2], at[len(at)-1]}); keep == nil || keep(m) {
				all = append(all, m)
			}
		}
	}
	all = append(all, ruleMatches(text)...)
	slices.SortStableFunc(all, func(a, b match) int { return a.start - b.start })
	for _, m := range all {
		if last := len(found) - 1; last >= 0 && m.start < found[last].end {
			found[last].end = max(found[last].end, m.end)
		} else {
			found = append(found, m)
		}
	}
	return found
}

func maskShapes(text string) string {
	var masked strings.Builder
	done := 0
	for _, m := range matches(text, nil) {
		masked.WriteString(text[done:m.start] + placeholder)
		done = m.end
	}
	return masked.String() + text[done:]
}
