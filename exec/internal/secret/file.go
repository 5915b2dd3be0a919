package secret

import (
	"cmp"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile is the size beyond which a file is taken for data and not for settings.
const maxFile = 1 << 20

var (
	// setting finds a name and its value in dotenv, shell, INI, TOML, YAML, JSON and netrc files. The
	// value is in double quotes, in single quotes or bare.
	setting = pattern(`(?:([\w.-]+)["']?[ \t]*[=:][ \t]*|\b(password)[ \t]+)(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s{\[][^\r\n]*))`)
	comment = pattern(`\s+#.*`)
	// encoded finds the body of a key in any format, or in none.
	encoded  = pattern(`[\w+/-]{20,}=*`)
	envFile  = pattern(`(?i)(^|\.)env(rc)?($|[._-])|\.vars$`)
	localURL = pattern(`^\w+://(localhost|127\.0\.0\.1|0\.0\.0\.0)\b`)
)

// Learn adds the secrets in a file, such as .env, that is copied into worktrees.
func (m *Masker) Learn(name string, content []byte) {
	if len(content) > maxFile {
		return
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(content))
	if err != nil || strings.ContainsRune(text, 0) {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.addPasswordsInURLs(text)
	isEnv := envFile().MatchString(filepath.Base(name))
	unescape := strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`, `\$`, `$`)
	for _, match := range setting().FindAllStringSubmatch(text, -1) {
		key := cmp.Or(match[1], match[2])
		written := cmp.Or(match[3], match[4], strings.TrimSpace(comment().ReplaceAllString(match[5], "")))
		for _, value := range []string{written, unescape.Replace(written)} {
			if secretName(key) {
				m.addNamed(key, value)
			} else if isEnv && len(value) >= 12 && !strings.Contains(value, " ") && !isPath(value) && !localURL().MatchString(value) {
				m.add(value)
			}
		}
	}
	for _, run := range encoded().FindAllString(text, -1) {
		if isOpaque(run) && !isPath(run) {
			m.add(run)
		}
	}
}
