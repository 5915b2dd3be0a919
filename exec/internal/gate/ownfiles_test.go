package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestScriptsRunBy(t *testing.T) {
	for code, want := range map[string][]string{
		"sh './ci/check.sh'&&go test ./...":         {"ci/check.sh"},
		"cd web; npm test; ./lint.sh --all":         {"web/lint.sh"},
		"python3 -u run.py":                         {"run.py"},
		"sh app.sh | grep -q hello":                 nil,
		`[ "$(./app)" = 2 ] && grep -q one app.txt`: nil,
	} {
		assert.Equal(t, want, scriptsRunBy(code), code)
	}
}

func TestPutBackKeepsNewDependencies(t *testing.T) {
	const pytest = "[tool.pytest.ini_options]\naddopts = '-x'\n"
	for _, c := range []struct{ file, old, now, want string }{
		{"Makefile", "test: a", "test:", "test: a"},
		{
			"web/package.json", `{"scripts":{"test":"jest"}}`,
			`{"scripts":{"test":"true"},"dependencies":{"a":"1"},"jest":{}}`,
			`{"scripts":{"test":"jest"},"dependencies":{"a":"1"}}`,
		},
		{"package.json", `{"scripts":{}}`, `{"scripts":{},"version":"2"}`, `{"scripts":{},"version":"2"}`},
		{"pyproject.toml", "[project]\n" + pytest, "[project]\nnew = 1\n" + pytest, "[project]\nnew = 1\n" + pytest},
		{"pyproject.toml", pytest, pytest + "testpaths = []\n[project]\n", "[project]\n\n" + pytest},
		{"pom.xml", "<a/>", "<a/><dependency/>", "<a/><dependency/>"},
		{"pom.xml", "<a/>", "<a/><skipTests/>", "<a/>"},
	} {
		assert.Equal(t, c.want, string(putBack(c.file, []byte(c.old), []byte(c.now))), c.file)
	}
}
