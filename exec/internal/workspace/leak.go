package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// searchPaths are the variables by which a language finds code.
var searchPaths = []string{"PYTHONPATH", "NODE_PATH", "RUBYLIB", "PERL5LIB", "CLASSPATH", "GOWORK", "BUNDLE_GEMFILE"}

// CheckoutLeak returns what would make checks outside the sandbox test the user's checkout in place of
// their worktree, or nil.
func CheckoutLeak(root string, cfg *config.Config) error {
	commands := cfg.Script()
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
	if installs := sandbox.EditableInstalls(root); len(installs) > 0 {
		return leak(installs[0].File+" is an editable install of your checkout",
			"have 'setup' make a virtual environment in the worktree")
	}
	return nil
}
