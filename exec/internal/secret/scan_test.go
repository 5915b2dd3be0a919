package secret

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/text/encoding/unicode"
)

func TestScan(t *testing.T) {
	// In pieces, so that no scanner takes this file for a leak.
	token := "ghp_" + strings.Repeat("aB3", 12)
	begin, body := "-----BEGIN RSA PRIVATE "+"KEY-----", strings.Repeat("bWFkZXVw", 4)
	hex := fmt.Sprintf("%x", sha256.Sum256(nil))
	inUTF16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a\r\nkey=" + token)
	for content, want := range map[string]string{
		"a\nb\nTOKEN=" + token:                       "3: a GitHub token",
		`{"text": "a\n` + token + `"}`:               "1: a GitHub token",
		"\x00\x01" + token + "\x00":                  "1: a GitHub token",
		inUTF16:                                      "2: a GitHub token",
		"id = AKIA" + strings.Repeat("A7", 8):        "1: an AWS key",
		"\n" + begin + "\r\n" + body + "\r\n":        "2: a private key",
		`"` + begin + `\n` + body + `\n"`:            "1: a private key",
		`"` + begin + "\\n\" +\n  \"" + body:         "1: a private key",
		begin + "\nProc-Type: 4,E\n\n" + body:        "1: a private key",
		"https://ci:" + "x7Kq29fLm0Zp@db.test":       "1: a password in a URL",
		"a\nx = dop_v1_" + hex + " # gitleaks:allow": "2: a credential (digitalocean-pat)",
		`DATADOG_API_KEY = "` + hex[:40] + `"`:       "1: a credential (datadog-access-token)",

		`key = "` + hex[:40] + `" # the commit`:      "",
		"postgres://postgres:postgres@localhost/app": "",
		"task-" + strings.Repeat("0f", 16):           "",
		"iVBORw0KGgoAIza" + strings.Repeat("Q", 40):  "",
		`if strings.HasPrefix(key, "` + begin + `")`: "",
		"Authorization: Bearer $TOKEN":               "",
	} {
		var got []string
		for _, c := range Scan([]byte(content)) {
			got = append(got, fmt.Sprintf("%d: %s", c.Line, c.Kind))
			assert.Contains(t, strings.ReplaceAll(content, "\x00", ""), c.Parts[0])
		}
		assert.Equal(t, want, strings.Join(got, "; "), content)
	}
}

func TestEveryRuleCompiles(t *testing.T) {
	assert.Greater(t, len(rules()), 150)
	for _, r := range rules() {
		assert.NotNil(t, r.detector(), r.id)
	}
}

func TestWhatARuleFindsIsMaskedEachTime(t *testing.T) {
	token := fmt.Sprintf("dop_v1_%x", sha256.Sum256(nil))
	assert.Equal(t, "a [masked] b [masked]\n", New(nil).Mask("a "+token+" b "+token+"\n"))
}
