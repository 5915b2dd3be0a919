package secret

import (
	"regexp"
	"strings"
)

var urlPassword = pattern(`://[^\s:/@"'\\]*:([^\s/@"'\\$<{]{3,})@`)

// tokens are the credentials that can be told by their shape. Each pattern begins with fixed text,
// which lets the search skip ahead; one pattern of alternatives could not.
var tokens = []func() *regexp.Regexp{
	pattern(`sk-(?:ant|proj|or|svcacct|admin)-[\w-]{20,}`),   // Anthropic, OpenAI, OpenRouter
	pattern(`sk-[A-Za-z0-9]{32,}`),                           // OpenAI and its imitators
	pattern(`sk_(?:live|test)_[A-Za-z0-9]{16,}`),             // Stripe
	pattern(`rk_live_[A-Za-z0-9]{16,}`),                      // Stripe
	pattern(`gh[pousr]_[A-Za-z0-9]{30,}`),                    // GitHub
	pattern(`github_pat_\w{30,}`),                            // GitHub
	pattern(`glpat-[\w-]{20,}`),                              // GitLab
	pattern(`AKIA[A-Z0-9]{16}\b`),                            // AWS
	pattern(`ASIA[A-Z0-9]{16}\b`),                            // AWS
	pattern(`AIza[\w-]{35}`),                                 // Google
	pattern(`ya29\.[\w-]{30,}`),                              // Google
	pattern(`xox[abeprs]-[A-Za-z0-9-]{20,}`),                 // Slack
	pattern(`npm_[A-Za-z0-9]{36,}`),                          // npm
	pattern(`pypi-AgE[\w-]{50,}`),                            // PyPI
	pattern(`hf_[A-Za-z0-9]{34,}`),                           // Hugging Face
	pattern(`gsk_[A-Za-z0-9]{40,}`),                          // Groq
	pattern(`xai-[A-Za-z0-9]{40,}`),                          // xAI
	pattern(`eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}`),      // a JSON Web Token
	pattern(`-----BEGIN [A-Z ]*PRIVATE KEY-----` + pemLines), // PEM, even if cut short
}

// pemLines are lines of base64, with what a viewer, a diff or a JSON string puts between them.
const pemLines = `(?:(?:\s|\\+[nrt]|[\d+→|-]){1,20}[A-Za-z0-9+/=]{16,})+(?:(?:\s|\\+[nrt]|[A-Za-z0-9+/=→|]){1,40}-----END [A-Z ]*PRIVATE KEY-----)?`

// labelled are credentials that can be told by what surrounds them. The group is the secret.
var labelled = []func() *regexp.Regexp{
	urlPassword,
	pattern(`Bearer ([\w.~+/-]*\d[\w.~+/-]{19,}=*)`),
	pattern(`uthorization: Basic ([A-Za-z0-9+/]{12,}=*)`),
}

func maskShapes(text string) string {
	for _, token := range tokens {
		text = maskGroup(text, token(), 0)
	}
	for _, shape := range labelled {
		text = maskGroup(text, shape(), 1)
	}
	return text
}

func maskGroup(text string, shape *regexp.Regexp, group int) string {
	matches := shape.FindAllStringSubmatchIndex(text, -1)
	if matches == nil {
		return text
	}
	var masked strings.Builder
	done := 0
	for _, match := range matches {
		masked.WriteString(text[done:match[2*group]] + placeholder)
		done = match[2*group+1]
	}
	return masked.String() + text[done:]
}
