package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

func open(t *testing.T, files map[string]string) *Box {
	dir := gittest.NewRepo(t)
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	box, err := Open(Workspace{Dir: dir, Procs: &proc.Supervisor{}})
	require.NoError(t, err)
	t.Cleanup(box.Close)
	return box
}

func content(t *testing.T, box *Box, name string) string {
	data, err := os.ReadFile(filepath.Join(box.Dir, name))
	require.NoError(t, err)
	return string(data)
}

func TestCalls(t *testing.T) {
	box := open(t, map[string]string{
		"a.txt": "one\ntwo\ntwo\n", "src/deep/b.go": "two words\n", "dos.txt": "x\r\ny\r\n", ".gitignore": "out\n", "out/c.txt": "two\n", "bin": "two\x00",
	})
	require.NoError(t, syscall.Mkfifo(filepath.Join(box.Dir, "pipe"), 0o666))
	for _, c := range [][3]string{
		{"read", `{"path":"a.txt","offset":2,"limit":1}`, `^2\ttwo\n.*3 lines; go on with offset 3`},
		{"read", fmt.Sprintf(`{"path":"%s/a.txt"}`, box.Dir), `^1\tone\n`},
		{"read", `{"path":"src"}`, `\ndeep/$`},
		{"read", `{"path":"bin"}`, `binary`},
		{"read", `{"path":"pipe"}`, `not a regular file`},
		{"write", `{"path":"pipe","content":""}`, `not a regular file`},
		{"search", `{"pattern":"^two"}`, `^a.txt:2:two\na.txt:3:two\nsrc/deep/b.go:1:two words\n$`},
		{"search", `{"glob":"*.go"}`, `^src/deep/b.go\n$`},
		{"search", `{"path":"src","pattern":"one"}`, `nothing found`},
		{"search", `{"pattern":"f("}`, `^error: .*backslash`},
		{"edit", `{"path":"a.txt","old_text":"two","new_text":"2"}`, `occurs 2 times`},
		{"edit", `{"path":"a.txt","old_text":"six","new_text":"6"}`, `is not in a.txt`},
		{"edit", `{"path":"a.txt","old_text":"one"}`, `'new_text' is missing`},
		{"edit", `{"path":"a.txt","old_text":"two","new_text":"2","replace_all":true}`, `replaced 2`},
		{"edit", `{"path":"dos.txt","old_text":"x\ny","new_text":"y\nx"}`, `replaced 1`},
		{"write", `{"path":"a.txt","content":null}`, `'content' is missing`},
		{"write", `{"path":"a.txt","content":3}`, `wrong type.*schema`},
		{"write", `[]`, `not a JSON object`},
		{"bash", `{}`, `the tools are read, search, write, edit, shell`},
		{"shell", `{"command":"echo out; echo err >&2; exit 3"}`, `^out\nerr\n\(exit status 3\)$`},
		{"shell", `{"command":"sleep 100","timeout_seconds":1}`, `stopped after 1 seconds`},
	} {
		assert.Regexp(t, c[2], box.Call(t.Context(), c[0], c[1]), c[:2])
	}
	assert.Equal(t, "one\n2\n2\n", content(t, box, "a.txt"))
	assert.Equal(t, "y\r\nx\r\n", content(t, box, "dos.txt"))
}

func TestFileToolsStayInTheWorktree(t *testing.T) {
	box := open(t, map[string]string{"../outside/file": "private"})
	for link, target := range map[string]string{"dir": "../outside", "file": filepath.Join(box.Dir, "../outside/file"), "dangling": "../outside/new"} {
		require.NoError(t, os.Symlink(target, filepath.Join(box.Dir, link)))
	}
	for _, path := range []string{"../outside/file", box.Dir + "/../outside/file", "dir/file", "dir/new/file", "file", "dangling", ".git/config"} {
		for _, tool := range []string{"read", "search", "edit", "write"} {
			args := fmt.Sprintf(`{"path":%q,"pattern":".","content":"x","old_text":"private","new_text":"x"}`, path)
			assert.Regexp(t, "^error: ", box.Call(t.Context(), tool, args), tool+" "+path)
		}
	}
	assert.NotContains(t, box.Call(t.Context(), "search", `{"pattern":"."}`), "private")
	assert.Equal(t, "private", content(t, box, "../outside/file"))
	entries, err := os.ReadDir(filepath.Join(box.Dir, "../outside"))
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestAReviewerCanOnlyRead(t *testing.T) {
	box := open(t, map[string]string{"a": "old"})
	box.ReadOnly = true
	for _, tool := range []string{"write", "edit", "shell"} {
		assert.Contains(t, box.Call(t.Context(), tool, `{"path":"a","content":"new","old_text":"old","new_text":"new","command":"echo new >a"}`), "no tool")
	}
	assert.Equal(t, "old", content(t, box, "a"))
}

func TestOutputIsCapped(t *testing.T) {
	box := open(t, map[string]string{"big": strings.Repeat("a line\n", 100_000)})
	for tool, note := range map[string]string{"read": "go on with offset", "search": "narrow the search", "shell": "bytes cut"} {
		output := box.Call(t.Context(), tool, `{"path":"big","pattern":"line","command":"cat big"}`)
		assert.LessOrEqual(t, len(output), maxOutput, tool)
		assert.Contains(t, output, note)
	}
}
