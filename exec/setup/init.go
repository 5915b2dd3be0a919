// Package setup prepares a repository for git-ddx, examines it, and undoes the preparation.
package setup

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/personas/plugin"
)

// ruleFile is a file of git's in .ddx/, and the lines that git-ddx needs in it.
type ruleFile struct {
	name  string
	lines []string
}

var (
	ignores = ruleFile{config.Dir + "/.gitignore", []string{
		"/executions/", "/worktrees/", "*.tmp", "*.swp", "*~", ".env*", ".DS_Store",
		"!/beads/[!.]*.jsonl", "!/plugins.lock", // which projects often ignore by their endings
	}}
	attributes = ruleFile{config.Dir + "/.gitattributes", []string{"beads/*.jsonl merge=union text eol=lf"}}
	ruleFiles  = []ruleFile{ignores, attributes}
)

// completed returns the file with the lines that it lacks added, or nil if it lacks none.
func (f ruleFile) completed(root string) ([]byte, error) {
	data, err := os.ReadFile(filepath.Join(root, f.name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	text := string(data)
	missing := slices.Clone(f.lines)
	for line := range strings.Lines(text) {
		missing = slices.DeleteFunc(missing, func(want string) bool { return want == strings.TrimSpace(line) })
	}
	if len(missing) == 0 {
		return nil, nil
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return []byte(text + strings.Join(missing, "\n") + "\n"), nil
}

// complete adds the lines that the file lacks, and reports whether there were any.
func (f ruleFile) complete(root string) (bool, error) {
	data, err := f.completed(root)
	if data == nil {
		return false, err
	}
	return true, gitstore.ReplaceFile(filepath.Join(root, f.name), data)
}

// Initialised is what [Init] did.
type Initialised struct {
	// Wrote lists the files of settings that were created or added to.
	Wrote []string
	// Library is the default library's installation; it is the zero value if that was there already.
	Library plugin.Outcome
}

// Init writes whatever the project lacks, and keeps all that is there. It uses no network and
// commits nothing. userFile is the user's own config, as for config.Load.
func Init(ctx context.Context, repo *gitstore.Repo, userFile string) (done Initialised, err error) {
	cfg, err := config.Load(repo.Root, userFile)
	if err != nil {
		return done, err
	}
	installed, err := plugin.Installed(repo.Root)
	if err != nil {
		return done, err
	}
	if _, err := os.Lstat(filepath.Join(repo.Root, config.File)); err != nil {
		ids, err := bead.InWorkingTree(repo).IDs()
		if err != nil {
			return done, err
		}
		proposal, err := propose(ctx, repo)
		if err != nil {
			return done, err
		}
		starter := proposal.Starter(cfg, cmp.Or(bead.UsualPrefix(ids), bead.Prefix(filepath.Base(repo.Root))), harness.DefaultTiers())
		if err := gitstore.ReplaceFile(filepath.Join(repo.Root, config.File), starter); err != nil {
			return done, err
		}
		done.Wrote = append(done.Wrote, config.File)
	}
	if !slices.ContainsFunc(installed, isLibrary) {
		done.Library, err = plugin.Install(ctx, repo, plugin.Source{Kind: plugin.BuiltIn})
	}
	for _, file := range ruleFiles { // even without the library, since beads need them
		if wrote, ruleErr := file.complete(repo.Root); ruleErr != nil {
			return done, errors.Join(err, ruleErr)
		} else if wrote {
			done.Wrote = append(done.Wrote, file.name)
		}
	}
	return done, err
}

// isLibrary reports whether a plugin is the default library, whole, or the user's choice in its place.
func isLibrary(p plugin.Status) bool {
	return p.Name == personas.DefaultPlugin && (p.Kind != plugin.BuiltIn || !p.Interrupted)
}

// Finished reports whether [Init] has run to its end, which is to write the rule that merges beads.
func Finished(root string) bool {
	lacking, err := attributes.completed(root)
	return lacking == nil && err == nil
}
