package workspace

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// searchPaths are the variables by which a language finds code.
var searchPaths = []string{"PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH", "GOWORK", "BUNDLE_GEMFILE"}

// CheckoutLeak returns what would make checks outside the sandbox test the user's checkout in place of
// their worktree, or nil.
func CheckoutLeak(root string, cfg *config.Config) error {
	commands := cfg.Setup + "\n" + strings.Join(cfg.Checks, "\n")
	leak := func(cause, remedy string) error {
		return hint.With(fmt.Errorf("%s, so checks may test your checkout and not the change", cause), "turn on 'sandbox' in %s, or %s", config.File, remedy)
	}
	for _, name := range searchPaths {
		for _, dir := range filepath.SplitList(os.Getenv(name)) {
			if dir, _ = filepath.EvalSymlinks(dir); strings.HasPrefix(dir+"/", root+"/") && !strings.Contains(commands, name+"=") {
				return leak(name+" leads into your checkout", "unset it")
			}
		}
	}
	// Commands that set the path, or that have an environment of their own, are not misled.
	if len(cfg.Checks) == 0 || regexp.MustCompile(`PYTHONPATH=|venv|\b(uv|poetry|pdm|hatch|tox|nox)\b`).MatchString(commands) {
		return nil
	}
	if file := editableInstall(root); file != "" {
		return leak(file+" is an editable install of your checkout", "have 'setup' make a virtual environment in the worktree")
	}
	return nil
}

// editableInstall returns the file by which the Python on PATH imports from a checkout, or "".
func editableInstall(root string) string {
	prefixes := []string{os.Getenv("VIRTUAL_ENV"), filepath.Join(os.Getenv("HOME"), ".local")}
	if python, err := exec.LookPath("python3"); err == nil {
		prefixes = append(prefixes, filepath.Dir(filepath.Dir(python)))
	}
	namesRoot := regexp.MustCompile(`(?m)` + regexp.QuoteMeta(root) + `(/|['"]|$)`)
	for _, prefix := range prefixes {
		for _, pattern := range []string{"*.pth", "*.egg-link", "__editable__*.py"} {
			files, _ := fs.Glob(os.DirFS(prefix), "lib/python*/*-packages/"+pattern)
			for _, file := range files {
				if content, _ := os.ReadFile(filepath.Join(prefix, file)); namesRoot.Match(content) {
					return filepath.Join(prefix, file)
				}
			}
		}
	}
	return ""
}
