package secret

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestMasksTheEnvironment(t *testing.T) {
	m := New([]string{
		"SERVICE_TOKEN=t0ken-of-service", "MY_API_KEY=t0ken-of-service-and-more", "VIDAR=vidar-0123456",
		"PGPASSWORD=postgres", "DATABASE_URL=postgres://app:s3cr3t-pw@db/app", "AWS_SECRET_ACCESS_KEY=/aB3/no+such+file",
	}, "VIDAR")
	for text, want := range map[string]string{
		"a t0ken-of-service b":         "a [masked] b",
		"t0ken-of-service-and-more":    "[masked]",
		"vidar-0123456":                "[masked]",
		"PGPASSWORD=postgres postgres": "PGPASSWORD=[masked] postgres",
		"password s3cr3t-pw refused":   "password [masked] refused",
		"/aB3/no+such+file":            "[masked]",
		"?k=%2FaB3%2Fno%2Bsuch%2Bfile": "?k=[masked]",
	} {
		assert.Equal(t, want, m.Mask(text))
	}
}

func TestLeavesOrdinaryTextAlone(t *testing.T) {
	dir := t.TempDir()
	environ := []string{
		"PATH=/usr/local/bin:/usr/bin", "PWD=/home/someone/project", "USE_AUTH=true", "API_KEY=x", "EMPTY_TOKEN=",
		"GOOGLE_APPLICATION_CREDENTIALS=" + dir, "SSH_AUTH_SOCK=/run/agent.sock", "MAX_THINKING_TOKENS=10000000",
		"GIT_AUTHOR_NAME=Ada Lovelace", "GIT_CONFIG_KEY_0=safe.directory", "KEYBOARD=us-international", "TOKENIZERS_PARALLELISM=disabled-1",
	}
	text := strings.Join(environ, "\n") + "\nrisk-assessment-of-the-task-runner-and-its-2-queues https://example.com:8080/a@b " +
		"Bearer authentication_is_described_below 3f786850e387550fdab836ed7e6dc881de23001b -----BEGIN PRIVATE KEY----- starts a key"
	assert.Equal(t, text, New(environ).Mask(text))
}

func TestMasksInsideJSON(t *testing.T) {
	const value = "pa\"ss<w>\\rd\n&more"
	m := New([]string{"DB_PASSWORD=" + value})
	once, err := json.Marshal("is " + value)
	require.NoError(t, err)
	twice, err := json.Marshal(string(once))
	require.NoError(t, err)
	assert.Equal(t, `"is [masked]"`, m.Mask(string(once)))
	assert.Equal(t, `"\"is [masked]\""`, m.Mask(string(twice)))
	assert.Equal(t, `"is [masked]"`, m.Mask(`"is pa\"ss<w>\\rd\n&more"`))
}

func TestMasksKnownShapes(t *testing.T) {
	body := strings.Repeat("aB3x", 10)
	begin, end := "-----BEGIN RSA PRIVATE"+" KEY-----", "-----END RSA PRIVATE"+" KEY-----"
	for _, token := range []string{
		"sk-ant-api03-" + body, "sk-or-v1-" + body, "sk-" + body, "ghp_" + body, "AKIA" + strings.Repeat("A7", 8),
		"AIza" + body[:35], "xoxb-" + body, "eyJ" + body + ".eyJ" + body + "." + body,
		begin + "\n" + body + "\n" + body + "\nAb==\n" + end,
		begin + `\n     2\t` + body + `\n     3\t` + end,
		begin + "\n+" + body,
	} {
		assert.Equal(t, `"a\n[masked]", b`, New(nil).Mask(`"a\n`+token+`", b`))
	}
	assert.Equal(t, "https://me:[masked]@host/x Bearer [masked]", New(nil).Mask("https://me:hunter2@host/x Bearer "+body))
}

func TestLearnsFromFiles(t *testing.T) {
	const env = "# settings\r\nNODE_ENV=development\r\nORIGIN=http://localhost:3000\r\nexport STRIPE = 'an-unnamed-value'\r\n" +
		"DB_PASS=hunter2!x # rotate\r\nEMPTY=\r\nSIGNING_KEY=\"two \\\"quoted\\\" words\"\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(env)
	require.NoError(t, err)
	inEnv := []string{"an-unnamed-value", "hunter2!x", `two "quoted" words`}
	for _, file := range []struct {
		name, content string
		secrets       []string
	}{
		{".env", env, inEnv},
		{"app/.env.local", utf16, inEnv},
		{"local.json", `{"mode":"development","db":{"apiKey":"json-key-1","password":"json-pw-2"}}`, []string{"json-key-1", "json-pw-2"}},
		{"secrets.yml", "development:\n  secret_key_base: yaml-value-1\n", []string{"yaml-value-1"}},
		{".npmrc", "//host.example/:_authToken=npmrc-value-1\n", []string{"npmrc-value-1"}},
		{".netrc", "machine host login me password netrc-value-1\n", []string{"netrc-value-1"}},
		{"master.key", "0123456789abcdef0123456789abcdef\n", []string{"0123456789abcdef0123456789abcdef"}},
	} {
		m := New(nil)
		const ordinary = "development on http://localhost:3000, settings, rotate"
		assert.Equal(t, file.secrets[0], m.Mask(file.secrets[0]))
		m.Learn(file.name, []byte(file.content))
		for _, value := range file.secrets {
			assert.Equal(t, "<[masked]>", m.Mask("<"+value+">"), file.name)
		}
		assert.Equal(t, ordinary, m.Mask(ordinary), file.name)
	}
}

func BenchmarkMask(b *testing.B) {
	m := New([]string{"A_TOKEN=t0ken-of-service", "B_KEY=another/secret+value", "C_PASSWORD=postgres"})
	log := strings.Repeat(`{"type":"assistant","message":{"content":[{"type":"text","text":"Reading the task at https://example.com"}]}}`+"\n", 10000)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		m.Mask(log)
	}
}
