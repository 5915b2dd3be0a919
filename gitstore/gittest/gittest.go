// Package gittest gives this module's tests a sealed environment with a real git. It is not part of
// git-ddx's public interface.
package gittest

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// tools are the programs, besides git, that tests and git's own scripts may run.
const tools = `sh bash env cat cp mv rm mkdir rmdir ln ls touch chmod echo printf true false test sleep kill setsid
	grep sed awk sort uniq wc head tail cut tr seq date dirname basename uname readlink mktemp expr xargs find cksum cmp diff dd gzip tar`

// startPath is the PATH that the tests started with, before any of them replaced it.
var startPath = os.Getenv("PATH")

// Find returns the path of a program on the machine, or "".
func Find(name string) string {
	for _, dir := range filepath.SplitList(startPath) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

// inCI is read at the start, because Seal clears the environment.
var inCI = os.Getenv("CI") == "true"

// InCI reports whether a missing tool must fail a test, and not skip it.
func InCI() bool { return inCI }

// Env fills dir with a home and a bin folder, and returns a whole environment that uses only those.
// The git in it is $DDX_TEST_GIT, or the machine's.
func Env(dir string) ([]string, error) {
	home, bin := filepath.Join(dir, "home"), filepath.Join(dir, "bin")
	if err := cmp.Or(os.MkdirAll(home, 0o777), os.MkdirAll(bin, 0o777)); err != nil {
		return nil, err
	}
	links := map[string]string{"git": cmp.Or(os.Getenv("DDX_TEST_GIT"), Find("git"))}
	for name := range strings.FieldsSeq(tools) {
		links[name] = Find(name)
	}
	for name, path := range links {
		if path == "" {
			continue
		}
		if err := os.Symlink(path, filepath.Join(bin, name)); err != nil {
			return nil, err
		}
	}
	// Outside the home folder, so that tests can show that it stays empty.
	settings := filepath.Join(dir, "gitconfig")
	return []string{
		"HOME=" + home, "PATH=" + bin, "LANG=C.UTF-8", "TZ=UTC", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + settings,
		"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir),
	}, os.WriteFile(settings, []byte("[user]\nname = Ann\nemail = ann@example.com\n[init]\ndefaultBranch = main\n[protocol \"file\"]\nallow = always\n"), 0o666)
}

// Seal gives the test process such an environment until the test ends, and returns a scratch folder.
func Seal(t testing.TB) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	env, err := Env(dir)
	require.NoError(t, err)
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); name != "TMPDIR" && !strings.HasPrefix(name, "DDX_TEST_") {
			t.Setenv(name, "")
			require.NoError(t, os.Unsetenv(name))
		}
	}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
	return dir
}

// Git runs git in dir and returns its output, trimmed. The test must be sealed.
func Git(t testing.TB, dir string, args ...string) string {
	t.Helper()
	cmd := exec.Command("git", args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "git %s: %s", strings.Join(args, " "), out)
	return strings.TrimSpace(string(out))
}

// NewRepo seals the test and returns a repository that has one empty commit.
func NewRepo(t testing.TB, initArgs ...string) string {
	dir := Seal(t)
	Git(t, dir, append([]string{"init", "--quiet", "repo"}, initArgs...)...)
	root := filepath.Join(dir, "repo")
	Git(t, root, "commit", "--quiet", "--allow-empty", "--message=Start")
	return root
}
