package gitstore

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// leftName is the file, in a worktree's own git directory, that holds a Left.
	leftName = "ddx-left.json"
	// recordName is the file, in a private git directory, that names the real one, as the link did.
	recordName = "ddx-record"
	// submoduleFetch is how long a submodule's remote has to show that it has a commit.
	submoduleFetch = 5 * time.Minute
)

// Left is what was done in the private git directories that the worktree's files do not show.
type Left struct {
	// Messages are those of the commits that were made, oldest first.
	Messages []string `json:"messages,omitempty"`
	// Unpublished are the submodules that were put at a commit which their remote does not have.
	Unpublished []string `json:"unpublished,omitempty"`
}

// Left returns what the last [Worktree.Leave] found.
func (w *Worktree) Left() (left Left) {
	content, _ := os.ReadFile(filepath.Join(w.GitDir, leftName))
	_ = json.Unmarshal(content, &left) // there is no file if nothing was found
	return left
}

func (w *Worktree) forgetLeft() error { return os.RemoveAll(filepath.Join(w.GitDir, leftName)) }

// Leave deletes the private git directories, if there are any, and puts the links back. Git is never
// run in one of them, since its config and hooks could name any program.
func (w *Worktree) Leave(ctx context.Context) error {
	record := filepath.Join(w.GitDir, enteredName)
	content, err := os.ReadFile(record)
	var e entered
	if err != nil || json.Unmarshal(content, &e) != nil || len(e.Repos) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), submoduleFetch)
	defer cancel()
	err = w.leave(ctx, e.Repos)
	if errors.Is(err, fs.ErrPermission) && makeWritable(w.Root) {
		err = w.leave(ctx, e.Repos)
	}
	if err != nil {
		return err
	}
	return os.Remove(record)
}

func (w *Worktree) leave(ctx context.Context, repos []innerRepo) error {
	root, err := os.OpenRoot(w.Root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	var left Left
	if reader, head := w.privateReader(); head != "" && head != repos[0].Head {
		// If the commits are damaged, the files are still the work.
		out, _ := reader.git(ctx, "log", "-z", "--topo-order", "--reverse", "--no-show-signature", "--encoding=UTF-8", "--format=%B", string(head), "^"+string(repos[0].Head), "--")
		for _, message := range splitNUL(out) {
			left.Messages = append(left.Messages, strings.TrimRight(message, "\n"))
		}
	}
	staged := w.readPrivateIndex(ctx)
	repos = slices.DeleteFunc(append(slices.Clone(repos), w.addedSubmodules(ctx, repos)...), func(repo innerRepo) bool {
		return resolvedPath(filepath.Join(w.Root, repo.Path)) != filepath.Join(w.Root, repo.Path) || !exists(filepath.Join(w.Root, repo.Path)+"/")
	})
	heads := make([]OID, len(repos))
	for i, repo := range repos {
		heads[i] = privateHead(root, repo.Path)
	}
	if err := w.noteLeft(left); err != nil {
		return err
	}
	for _, repo := range repos {
		if err := w.restoreLink(repo); err != nil {
			return err
		}
	}
	_ = w.adopt(ctx, root, staged) // a path that git refuses must not cost the rest of the work
	for i, repo := range repos {
		if repo.Path != "." && heads[i] != "" && heads[i] != repo.Head && w.moveSubmodule(ctx, repo, heads[i]) != nil {
			left.Unpublished = append(left.Unpublished, repo.Path)
		}
	}
	return w.noteLeft(left)
}

func resolvedPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return resolved
}

func (w *Worktree) noteLeft(left Left) error {
	if len(left.Messages)+len(left.Unpublished) == 0 {
		return nil
	}
	content, err := json.Marshal(left)
	if err != nil {
		return err
	}
	return ReplaceFile(filepath.Join(w.GitDir, leftName), content)
}

// addedSubmodules returns those that .gitmodules declares and that were not there at Enter.
func (w *Worktree) addedSubmodules(ctx context.Context, known []innerRepo) (added []innerRepo) {
	if info, err := os.Lstat(filepath.Join(w.Root, ".gitmodules")); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	for _, path := range w.Submodules(ctx) {
		path = filepath.Clean(path)
		if filepath.IsLocal(path) && !slices.ContainsFunc(known, func(repo innerRepo) bool { return repo.Path == path }) {
			added = append(added, innerRepo{Path: path})
		}
	}
	return added
}

func (w *Worktree) restoreLink(repo innerRepo) error {
	inner := w.inner(repo)
	link := filepath.Join(inner.Root, ".git")
	// A submodule that has lost its .git was replaced by a plain folder.
	if repo.Path != "." && !exists(link) {
		return nil
	}
	if err := RemoveTree(link); err != nil || repo.GitDir == "" {
		return err
	}
	return os.WriteFile(link, []byte("gitdir: "+inner.GitDir+"\n"), 0o666)
}

// moveSubmodule puts a submodule at a commit, provided that its remote has it. If not, the files stay
// as they are.
func (w *Worktree) moveSubmodule(ctx context.Context, repo innerRepo, commit OID) error {
	if repo.GitDir == "" {
		return w.cloneSubmodule(ctx, repo.Path, commit)
	}
	inner := w.inner(repo)
	if _, err := inner.git(ctx, "cat-file", "-e", string(commit)); err != nil {
		if _, err := inner.git(ctx, "fetch", "--quiet", "--tags", "--no-recurse-submodules"); err != nil {
			return err
		}
	}
	_, err := inner.git(ctx, "reset", "--quiet", string(commit), "--")
	return err
}

// cloneSubmodule replaces a folder with our own clone of the submodule that is declared there.
func (w *Worktree) cloneSubmodule(ctx context.Context, path string, commit OID) error {
	dir := filepath.Join(w.Root, path)
	aside := temporaryName(dir)
	if err := os.Rename(dir, aside); err != nil {
		return err
	}
	_, err := w.git(ctx, "update-index", "--add", "--replace", "--cacheinfo", "160000,"+string(commit)+","+path)
	if err == nil {
		update := w.WithEnv("GIT_LITERAL_PATHSPECS=1").call("submodule", "--quiet", "update", "--checkout", "--", path)
		update.config = append([]string{"submodule.active=" + path}, update.config...) // --init would write to the user's config
		_, err = update.run(ctx)
	}
	if err == nil && exists(filepath.Join(dir, ".git")) {
		return RemoveTree(aside)
	}
	return errors.Join(ErrMissing, err, w.Unstage(ctx, "HEAD", []string{path}), RemoveTree(dir), os.Rename(aside, dir))
}

// privateReader returns the worktree with the private directory's objects in view, and that directory's commit or "".
func (w *Worktree) privateReader() (*Worktree, OID) {
	root, err := os.OpenRoot(w.Root)
	objects := filepath.Join(w.Root, ".git", "objects")
	if err != nil {
		return nil, ""
	}
	defer func() { _ = root.Close() }()
	// Its list of borrowed folders could lead anywhere.
	if resolvedPath(objects) != objects || root.RemoveAll(".git/objects/info") != nil {
		return nil, ""
	}
	quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(objects) + `"` // it may hold a colon
	return w.WithEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + quoted), privateHead(root, ".")
}

// privateHead returns the commit that is checked out in a folder below root, or "".
func privateHead(root *os.Root, dir string) OID {
	gitDir := filepath.Join(dir, ".git")
	if target, isLink := strings.CutPrefix(readUntrusted(root, gitDir), "gitdir: "); isLink {
		gitDir = filepath.Join(dir, target)
	}
	value := readUntrusted(root, filepath.Join(gitDir, "HEAD"))
	if name, symbolic := strings.CutPrefix(value, "ref: "); symbolic {
		if value = readUntrusted(root, filepath.Join(gitDir, name)); value == "" {
			before, _, found := strings.Cut(readUntrusted(root, filepath.Join(gitDir, "packed-refs"))+"\n", " "+name+"\n")
			if found {
				value = before[strings.LastIndex(before, "\n")+1:]
			}
		}
	}
	if strings.Trim(value, "0123456789abcdef") != "" {
		return ""
	}
	return OID(value)
}

// readUntrusted returns a file's text, trimmed, or "". It does not wait on a pipe or read without end.
func readUntrusted(root *os.Root, name string) string {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	content, _ := io.ReadAll(io.LimitReader(file, 64<<20))
	return strings.TrimSpace(string(content))
}
