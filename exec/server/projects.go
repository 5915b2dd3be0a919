package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// Project is a working tree that the server accepts work for.
type Project struct {
	Name string `json:"name"`
	Root string `json:"root"`
}

type registry struct {
	Version  int       `json:"version"`
	Projects []Project `json:"projects"`
}

func (h Home) registryFile() string { return filepath.Join(h.state, "projects.json") }

// Projects lists the registered projects, by name.
func (h Home) Projects() ([]Project, error) {
	var r registry
	if h.state != "" {
		if err := load(h.registryFile(), &r); err != nil && !absent(err) {
			return nil, err
		}
	}
	return append([]Project{}, r.Projects...), nil
}

func (h Home) changeProjects(ctx context.Context, change func([]Project) ([]Project, error)) error {
	if err := makePrivate(h.state); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(h.state, "projects.lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	projects, err := h.Projects()
	if err == nil {
		projects, err = change(projects)
	}
	if err != nil {
		return err
	}
	slices.SortFunc(projects, func(a, b Project) int { return strings.Compare(a.Name, b.Name) })
	return store(h.registryFile(), registry{version, projects})
}

// Register adds the project that holds dir, or renames it. Without a name it keeps the one it has,
// or takes its folder's, numbered if that is taken.
func (h Home) Register(ctx context.Context, dir, name string) (Project, error) {
	if name != "" && (!isName(name) || strings.ContainsFunc(name, unicode.IsControl)) {
		return Project{}, fmt.Errorf("'%s' cannot be a project's name, because it reads as a path or is not plain text", name)
	}
	repo, err := gitstore.Open(ctx, dir)
	if err != nil {
		return Project{}, err
	}
	p := Project{name, repo.Root}
	if err := errors.Join(repo.Close(), config.Initialised(p.Root), requireText(p.Root, name)); err != nil {
		return Project{}, err
	}
	err = h.changeProjects(ctx, func(projects []Project) ([]Project, error) {
		if i := slices.IndexFunc(projects, at(p.Root)); i >= 0 {
			if name == "" {
				p.Name = projects[i].Name
			}
			projects = slices.Delete(projects, i, i+1)
		}
		if i := slices.IndexFunc(projects, named(name)); i >= 0 && name != "" {
			return nil, hint.With(fmt.Errorf("'%s' is already the name of %s", name, projects[i].Root), "choose another --name")
		}
		for n := 1; p.Name == "" || slices.ContainsFunc(projects, named(p.Name)); n++ {
			p.Name = filepath.Base(p.Root)
			if n > 1 {
				p.Name += fmt.Sprintf("-%d", n)
			}
		}
		return append(projects, p), nil
	})
	return p, err
}

// Remove forgets a project by its name or its path, which need not exist any more. Its workers go on.
func (h Home) Remove(ctx context.Context, typed string) (removed Project, err error) {
	root, err := filepath.Abs(typed)
	if err != nil {
		return removed, err
	}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	err = h.changeProjects(ctx, func(projects []Project) ([]Project, error) {
		i := slices.IndexFunc(projects, named(typed))
		if i < 0 {
			i = slices.IndexFunc(projects, at(root))
		}
		if i < 0 {
			return nil, unknownProject(fmt.Sprintf("'%s' is not a registered project", typed), typed, projects)
		}
		removed = projects[i]
		return slices.Delete(projects, i, i+1), nil
	})
	return removed, err
}

// Resolve returns the folder that a user means by a registered name or a path.
func (h Home) Resolve(typed string) (string, error) {
	if !isName(typed) {
		return typed, nil
	}
	projects, err := h.Projects()
	if err != nil {
		return "", err
	}
	here, missing := os.Stat(typed)
	i := slices.IndexFunc(projects, named(typed))
	switch {
	case i < 0 && missing != nil:
		return "", unknownProject(fmt.Sprintf("'%s' is not a directory or a registered project", typed), typed, projects)
	case i < 0:
		return typed, nil
	}
	if there, _ := os.Stat(projects[i].Root); missing == nil && !os.SameFile(here, there) && config.Initialised(typed) == nil {
		return "", hint.With(fmt.Errorf("'%s' is ambiguous: it is a project in this folder, and the registered name of %s", typed, projects[i].Root),
			"give a path, such as ./%s", typed)
	}
	return projects[i].Root, nil
}

func unknownProject(problem, typed string, projects []Project) error {
	var names []string
	for _, p := range projects {
		names = append(names, p.Name)
	}
	return hint.With(errors.New(problem+config.Suggest(typed, names)), "run 'git ddx server projects list'")
}

func isName(text string) bool {
	return text != "" && text != "." && text != ".." && !strings.ContainsRune(text, filepath.Separator)
}

func named(name string) func(Project) bool { return func(p Project) bool { return p.Name == name } }
func at(root string) func(Project) bool    { return func(p Project) bool { return p.Root == root } }

// requireText refuses what JSON would silently change.
func requireText(texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return hint.With(fmt.Errorf("the server cannot take %q, which is not UTF-8", text), "run 'git ddx work --local'")
		}
	}
	return nil
}

// absent also covers a home such as /dev/null, which is no folder.
func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }
