package gate

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

func TestScriptFailsWhenAnyLineDoes(t *testing.T) {
	passes := func(code string) bool {
		return exec.Command("/bin/sh", "-c", step{checkStep, config.Command{Run: code}}.script()).Run() == nil
	}
	for _, code := range []string{
		"false\ntrue",
		"! true\ntrue",
		"false && true # why\n\ntrue",
		"for i in 1; do\n false\n true\ndone\ntrue",
		"if true\ntrue",
	} {
		assert.False(t, passes(code), code)
	}
	for _, code := range []string{
		"set +e\nfalse\nstatus=$?\ntest $status = 1",
		"false ||\n true\n! false\ntest \\\n a",
		"cat <<END | grep -q b\na\nb\nEND\ntrue",
		"if false; then\n false\nfi\nA=1\ntest $A = 1",
		"false; true",
	} {
		assert.True(t, passes(code), code)
	}
}

func TestPlan(t *testing.T) {
	cfg := &config.Config{
		Setup: config.Commands{
			{Run: "always"},
			{Run: "install", Dir: "web", Paths: config.List{"web/lock"}},
			{Run: "generate", Paths: config.List{"proto/"}},
		},
		Checks: config.Commands{
			{Run: "api", Paths: config.List{"api/", "proto/"}},
			{Run: "web", Dir: "web", Paths: config.List{"web/"}},
		},
	}
	for _, c := range []struct {
		file, known string
		want        []string
	}{
		{"docs/a", "", []string{"always"}},
		{"web/a", "", []string{"always", "install", "web"}},
		{"web/a", "web", []string{"always"}},
		{"web/lock", "install", []string{"always", "install", "web"}},
		{"api/a", "", []string{"always", "generate", "api"}},
	} {
		due, _ := plan(cfg, nil, []string{c.file}, func(s step) bool { return s.Run == c.known })
		var got []string
		for _, s := range due {
			got = append(got, s.Run)
		}
		assert.Equal(t, c.want, got, c.file)
	}
}
