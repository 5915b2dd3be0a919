package gitstore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// enteredName is the file, in a worktree's own git directory, that exists while its .git is private.
const enteredName = "ddx-private.json"

// cryptDir is where git-crypt keeps its keys, in a git directory.
const cryptDir = "git-crypt"

// Private describes the git directory that project code sees in a worktree, in place of the user's.
type Private struct {
	// Branch is the one that is checked out, at the worktree's commit.
	Branch string
	// Hooks makes commits run the user's hooks.
	Hooks bool
	// Alone gives it no other ref, and copies of the commit and its ancestors in place of the borrowed objects.
	Alone bool
	// Prefix goes before the path of each borrowed folder, for a sandbox that shows them elsewhere.
	Prefix string
}

// entered is what Leave needs to know, also after a crash.
type entered struct {
	// Repos are the worktree, then its submodules at every depth.
	Repos []innerRepo `json:"repos"`
}

// innerRepo is the worktree or a submodule in it.
type innerRepo struct {
	// Path is relative to the top of the worktree.
	Path string `json:"path"`
	// GitDir is the real one, relative to the worktree's own. It is empty if the submodule is not checked out.
	GitDir string `json:"git_dir,omitempty"`
	Head   OID    `json:"head,omitempty"`
}

// source is what a private git directory is made from. It is read once for each use of a worktree.
type source struct {
	config gitConfig
	// refs has a line "ID NAME TARGET" for each, where only a symbolic ref has a target.
	refs string
}

// Enter replaces the .git link of the worktree, and that of each submodule, with a git directory of
// its own, which borrows the objects and has copies of the rest. It returns the borrowed folders.
// Call [Worktree.Leave] before any other method, even after an error.
func (w *Worktree) Enter(ctx context.Context, p Private) (borrowed []string, err error) {
	if err := errors.Join(w.Leave(ctx), w.forgetLeft()); err != nil {
		return nil, err
	}
	repos, err := w.innerRepos(ctx, innerRepo{Path: ".", GitDir: "."})
	if err != nil {
		return nil, err
	}
	record, err := json.Marshal(entered{repos})
	if err == nil {
		err = ReplaceFile(filepath.Join(w.GitDir, enteredName), record)
	}
	for _, repo := range repos {
		if err == nil && repo.GitDir != "" {
			err = w.makePrivate(ctx, repo, p)
		}
		if repo.GitDir != "" && (!p.Alone || repo.Path != ".") {
			borrowed = append(borrowed, filepath.Join(w.commonDir(repo), "objects"),
				filepath.Join(w.commonDir(repo), "lfs", "objects"))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a private git directory in %s: %w", w.Root, err)
	}
	return borrowed, nil
}

// inner returns the worktree or a submodule, with its real git directory.
func (w *Worktree) inner(repo innerRepo) *Worktree {
	inner := *w
	inner.Root, inner.GitDir = filepath.Join(w.Root, repo.Path), filepath.Join(w.GitDir, repo.GitDir)
	return &inner
}

func (w *Worktree) commonDir(repo innerRepo) string {
	if repo.Path == "." {
		return w.repo.CommonDir
	}
	return filepath.Join(w.GitDir, repo.GitDir)
}

// innerRepos returns a repository and all the submodules below it.
func (w *Worktree) innerRepos(ctx context.Context, top innerRepo) (repos []innerRepo, err error) {
	inner := w.inner(top)
	if top.Head, _, err = inner.Head(ctx); err != nil {
		return nil, err
	}
	links, err := inner.gitlinks(ctx)
	if err != nil {
		return nil, err
	}
	repos = []innerRepo{top}
	for _, link := range links {
		below := []innerRepo{{Path: filepath.Join(top.Path, link)}}
		gitDir, _ := filepath.Rel(w.GitDir, linkTarget(filepath.Join(inner.Root, link)))
		if strings.HasPrefix(gitDir, "modules/") && exists(filepath.Join(w.GitDir, gitDir, "HEAD")) {
			if below, err = w.innerRepos(ctx, innerRepo{Path: below[0].Path, GitDir: gitDir}); err != nil {
				return nil, err
			}
		}
		repos = append(repos, below...)
	}
	return repos, nil
}

// gitlinks lists the submodules in the index.
func (w *Worktree) gitlinks(ctx context.Context) (paths []string, err error) {
	// An index that nowhere holds the four bytes of a submodule's mode has none, which saves a process.
	index, _ := os.ReadFile(filepath.Join(w.GitDir, "index"))
	if !bytes.Contains(index, []byte{0, 0, 0xe0, 0}) && len(sharedIndexes(w.GitDir)) == 0 {
		return nil, nil
	}
	out, err := w.git(ctx, "ls-files", "-z", "--stage")
	for _, entry := range splitNUL(out) {
		if info, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(info, "160000 ") {
			paths = append(paths, path)
		}
	}
	return slices.Compact(paths), err
}

func sharedIndexes(gitDir string) []string {
	names, _ := fs.Glob(os.DirFS(gitDir), "sharedindex.*")
	return names
}

func (w *Worktree) source(ctx context.Context, repo innerRepo) (s source, err error) {
	if known, ok := w.sources.Load(repo.Path); ok {
		return known.(source), nil
	}
	inner := w.inner(repo)
	if repo.Path == "." && !exists(filepath.Join(w.GitDir, "config.worktree")) {
		s.config, err = w.repo.settings.Load().config()
	} else {
		s.config, err = readConfig(ctx, inner.Root)
	}
	if err == nil {
		s.refs, err = inner.git(ctx, "for-each-ref", "--format=%(objectname) %(refname) %(symref)", "refs/heads", "refs/remotes", "refs/tags")
	}
	if err == nil {
		w.sources.Store(repo.Path, s)
	}
	return s, err
}

func (w *Worktree) makePrivate(ctx context.Context, repo innerRepo, p Private) error {
	from, err := w.source(ctx, repo)
	if err != nil {
		return err
	}
	inner, common, isTop := w.inner(repo), w.commonDir(repo), repo.Path == "."
	if !isTop {
		p.Branch, p.Hooks, p.Alone = "", false, false
	}
	if p.Alone {
		from.refs = ""
	}
	files := refFiles(from.refs, p.Branch, repo.Head)
	files["config"] = from.config.private(isTop, p.Hooks)
	if !p.Alone {
		files["objects/info/alternates"] = p.Prefix + filepath.Join(common, "objects") + "\n"
	}
	files[recordName] = inner.GitDir

	dir := filepath.Join(inner.Root, ".git")
	err = errors.Join(RemoveTree(dir), os.MkdirAll(filepath.Join(dir, "refs"), 0o777), os.Mkdir(filepath.Join(dir, "hooks"), 0o777))
	for name, content := range files {
		err = errors.Join(err, writeNew(filepath.Join(dir, name), []byte(content), 0o666))
	}
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		err = errors.Join(err, copyIfThere(common, dir, name))
	}
	for _, name := range append(sharedIndexes(inner.GitDir), "index", "info/sparse-checkout") {
		err = errors.Join(err, copyIfThere(inner.GitDir, dir, name))
	}
	if keys := filepath.Join(inner.GitDir, cryptDir); exists(keys + "/") {
		err = errors.Join(err, os.CopyFS(filepath.Join(dir, cryptDir), os.DirFS(keys)))
	}
	if p.Hooks {
		err = errors.Join(err, w.forwardHooks(filepath.Join(dir, "hooks")))
	}
	if p.Alone && err == nil {
		return w.packHistory(ctx, repo.Head, filepath.Join(dir, "objects", "pack"))
	}
	return err
}

// packHistory copies a commit and its ancestors into a folder of packs.
func (w *Worktree) packHistory(ctx context.Context, commit OID, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	// Given a file's name, git would write it among the repository's own objects, which may be on another disk.
	pack := w.call("pack-objects", "--quiet", "--revs", "--stdout", "--delta-base-offset")
	file, err := os.Create(filepath.Join(dir, "pack-past.pack"))
	if err != nil {
		return err
	}
	cmd := pack.command(ctx)
	cmd.Stdout, cmd.Stdin = file, strings.NewReader(string(commit)+"\n")
	if err := errors.Join(cmd.Run(), file.Close()); err != nil {
		return fmt.Errorf("cannot copy the history: %w", err)
	}
	_, err = w.git(ctx, "index-pack", file.Name())
	return err
}

// refFiles returns the files that hold the given refs, with HEAD at a commit: on a branch, if one is named.
func refFiles(refs, branch string, head OID) map[string]string {
	files, own := map[string]string{"HEAD": string(head) + "\n"}, "refs/heads/"+branch
	if branch != "" {
		files["HEAD"], files[own] = "ref: "+own+"\n", string(head)+"\n"
	}
	var packed strings.Builder
	for line := range strings.Lines(refs) {
		id, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		switch name, target, _ := strings.Cut(rest, " "); {
		case strings.HasPrefix(own+"/", name+"/"), strings.HasPrefix(name, own+"/"): // it cannot exist beside the branch
		case target != "":
			files[name] = "ref: " + target + "\n"
		default:
			packed.WriteString(id + " " + name + "\n")
		}
	}
	files["packed-refs"] = packed.String()
	return files
}

func writeNew(name string, content []byte, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	return os.WriteFile(name, content, mode)
}

// copyIfThere keeps a file's time, by which git tells the entries of an index that it cannot trust.
func copyIfThere(fromDir, toDir, name string) error {
	from, to := filepath.Join(fromDir, name), filepath.Join(toDir, name)
	info, err := os.Stat(from)
	if err != nil {
		return nil
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(writeNew(to, content, 0o666), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// Alternates lists the object folders that the repository itself borrows from, at any remove.
func (r *Repo) Alternates() []string {
	dirs := []string{filepath.Join(r.CommonDir, "objects")}
	for i := 0; i < len(dirs); i++ {
		listed, _ := os.ReadFile(filepath.Join(dirs[i], "info", "alternates"))
		for line := range strings.Lines(string(listed)) {
			if dir := absolute(dirs[i], strings.TrimSpace(line)); line[0] != '#' && !slices.Contains(dirs, dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs[1:]
}
