// Package hooks installs git-ddx's git hooks, and is what each of them does.
//
// Hooks are a convenience: they release claims sooner and say what became ready. A bead's state is
// derived from history, and is the same if they never run.
package hooks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore"
)

// State is how one hook stands.
type State string

// The states of a hook.
const (
	Installed State = "installed"
	Missing   State = "missing"
	// Outdated is a script of ours that installing again would rewrite.
	Outdated State = "outdated"
	// Manual is a hook that we cannot install safely. The Report says what to add, and where.
	Manual State = "manual"
)

// Report describes one hook.
type Report struct {
	Name  Name   `json:"name"`
	State State  `json:"state"`
	Path  string `json:"path"`
	// Chained is the user's own hook, which ours runs first, or "".
	Chained string `json:"chained,omitempty"`
	// Reason and Add are set for a Manual hook: why, and the line to add to Path.
	Reason string `json:"reason,omitempty"`
	Add    string `json:"add,omitempty"`
	// Changed is set if the call that returned this changed the hook.
	Changed bool `json:"changed"`
}

// folder is a repository's hooks folder.
type folder struct {
	dir string
	// foreign says why the folder is not ours to write to, or is "".
	foreign string
	// scripts is where the user keeps their hooks' text, if that is not dir.
	scripts string
}

func openFolder(ctx context.Context, repo *gitstore.Repo) (folder, error) {
	f := folder{dir: repo.HooksDir(), scripts: repo.HooksDir()}
	if filepath.Base(f.dir) == "_" { // husky's, which it writes afresh on every install
		f.foreign, f.scripts = "husky manages the hooks", filepath.Dir(f.dir)
		return f, nil
	}
	if f.dir == filepath.Join(repo.CommonDir, "hooks") {
		return f, nil
	}
	if info, err := os.Stat(f.dir); err == nil && !info.IsDir() {
		f.foreign = "core.hooksPath switches hooks off"
		return f, nil
	}
	tracked, err := repo.Tracks(ctx, f.dir)
	if tracked {
		f.foreign = "the hooks folder is tracked"
	} else if !repo.SetLocally(ctx, "core.hooksPath") {
		f.foreign = "the hooks folder is shared with other repositories"
	}
	return f, err
}

func (f folder) chained(name Name) string { return filepath.Join(f.dir, "..", chainDir, string(name)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (f folder) report(name Name) Report {
	r := Report{Name: name, State: Missing, Path: filepath.Join(f.scripts, string(name))}
	content, _ := os.ReadFile(r.Path)
	manual := func(reason string) { r.State, r.Reason, r.Add = Manual, reason, snippet(name) }
	switch ours := bytes.Contains(content, []byte(signature)); {
	case ours:
		r.State = Installed
		if exists(f.chained(name)) {
			r.Chained = f.chained(name)
		}
		if info, err := os.Stat(r.Path); err != nil || info.Mode()&0o100 == 0 || string(content) != script(name) {
			r.State = Outdated
		}
	case bytes.Contains(content, []byte("ddx hooks run "+name)): // added by hand
		r.State = Installed
	case f.foreign != "":
		manual(f.foreign)
	case bytes.Contains(content, []byte("lefthook")):
		manual("lefthook manages this hook")
		r.Path, r.Add = "lefthook.yml", fmt.Sprintf("%s: {commands: {ddx: {run: 'git-ddx hooks run %[1]s {0}', use_stdin: true}}}", name)
	case exists(r.Path) && exists(f.chained(name)):
		manual("another hook has replaced ours, and " + f.chained(name) + " holds an earlier one")
	}
	return r
}

// Status describes each hook.
func Status(ctx context.Context, repo *gitstore.Repo) ([]Report, error) {
	return each(ctx, repo, func(folder, Report) (bool, error) { return false, nil })
}

// Install writes the hooks that are missing or outdated. A hook that is there already keeps running.
func Install(ctx context.Context, repo *gitstore.Repo) ([]Report, error) {
	return each(ctx, repo, func(f folder, r Report) (bool, error) {
		if r.State != Missing && r.State != Outdated {
			return false, nil
		}
		if err := f.saveOwn(r); err != nil {
			return false, err
		}
		return true, errors.Join(gitstore.ReplaceFile(r.Path, []byte(script(r.Name))), os.Chmod(r.Path, 0o755))
	})
}

// saveOwn moves the user's hook to where ours will run it, among links to its neighbours.
func (f folder) saveOwn(r Report) error {
	if r.State == Outdated {
		return f.saveEdited(r)
	}
	if !exists(r.Path) {
		return nil
	}
	chain := filepath.Dir(f.chained(r.Name))
	if err := gitstore.MakeIgnoredDir(chain); err != nil {
		return err
	}
	neighbours, err := os.ReadDir(f.dir)
	if err != nil {
		return err
	}
	for _, entry := range neighbours {
		link := filepath.Join(chain, entry.Name())
		if !slices.Contains(names, Name(entry.Name())) && filepath.Ext(link) != ".sample" && !exists(link) {
			if err := os.Symlink(filepath.Join("..", filepath.Base(f.dir), entry.Name()), link); err != nil {
				return err
			}
		}
	}
	return os.Rename(r.Path, f.chained(r.Name))
}

// saveEdited keeps a copy of a script of ours that differs from this release's, since the
// difference may be lines that the user added.
func (f folder) saveEdited(r Report) error {
	content, err := os.ReadFile(r.Path)
	if err != nil || string(content) == script(r.Name) {
		return err
	}
	return gitstore.ReplaceFile(r.Path+".replaced", content)
}

// Uninstall removes the hooks that we wrote, and puts back those that they displaced.
func Uninstall(ctx context.Context, repo *gitstore.Repo) ([]Report, error) {
	reports, err := each(ctx, repo, func(f folder, r Report) (bool, error) {
		if content, _ := os.ReadFile(r.Path); !bytes.Contains(content, []byte(signature)) {
			return false, nil
		}
		if err := f.saveEdited(r); err != nil {
			return false, err
		}
		if r.Chained != "" {
			return true, os.Rename(r.Chained, r.Path)
		}
		return true, os.Remove(r.Path)
	})
	if err != nil {
		return reports, err
	}
	return reports, removeChain(filepath.Join(repo.HooksDir(), "..", chainDir))
}

// removeChain removes the folder of displaced hooks, if it holds only what we put there.
func removeChain(dir string) error {
	entries, _ := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return slices.Contains(names, Name(e.Name())) || e.Type()&fs.ModeSymlink == 0 && e.Name() != ".gitignore"
	}) {
		return nil
	}
	return os.RemoveAll(dir)
}

// each applies a change to every hook, and describes them as they are afterwards.
func each(ctx context.Context, repo *gitstore.Repo, change func(folder, Report) (bool, error)) ([]Report, error) {
	f, err := openFolder(ctx, repo)
	if err != nil {
		return nil, err
	}
	var reports []Report
	for _, name := range names {
		r := f.report(name)
		changed, err := change(f, r)
		if err != nil {
			return reports, fmt.Errorf("%s hook: %w", name, err)
		}
		if changed {
			r = f.report(name)
			r.Changed = true
		}
		reports = append(reports, r)
	}
	return reports, nil
}
