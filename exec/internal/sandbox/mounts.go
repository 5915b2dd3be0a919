package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// mountKind is bubblewrap's option for a mount.
type mountKind string

const (
	readOnly mountKind = "--ro-bind"
	writable mountKind = "--bind"
	empty    mountKind = "--tmpfs"
)

// mount shows the path from, of this machine, at the path to. An empty one has no from.
type mount struct {
	kind     mountKind
	from, to string
}

// inPlace reports whether the mount shows a path as it is on this machine.
func (m mount) inPlace() bool { return m.from == m.to }

func within(dir, path string) bool {
	return path == dir || dir == "/" || strings.HasPrefix(path, dir+"/")
}

// rebase returns a path that lies in one folder as it would be in another, and any other path as it is.
func rebase(path, from, to string) string {
	if within(from, path) {
		return to + strings.TrimPrefix(path, from)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// view knows which parts of this machine the sandbox hides. Its paths hold no links.
type view struct {
	checkout string
	// home is the user's, or "" if they have none.
	home   string
	hidden []string
}

func newView(p Project) view {
	v := view{checkout: p.Repo.Root, home: folder(os.Getenv("HOME"))}
	private := []string{
		v.home, "/home", "/root", "/run", "/var/run", "/tmp", "/var/tmp", os.Getenv("TMPDIR"), os.Getenv("XDG_RUNTIME_DIR"),
		p.Pool, p.Repo.CommonDir, v.checkout,
	}
	if filepath.Base(p.Repo.CommonDir) == ".git" { // the main checkout, if this is a linked one
		private = append(private, filepath.Dir(p.Repo.CommonDir))
	}
	for _, path := range private {
		if dir := folder(path); dir != "" && !slices.Contains(v.hidden, dir) {
			v.hidden = append(v.hidden, dir)
		}
	}
	return v
}

// folder resolves the absolute path of a folder other than the root, or returns "".
func folder(path string) string {
	dir, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(dir) || dir == "/" || !isDir(dir) {
		return ""
	}
	return dir
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (v view) hides(path string) bool {
	return slices.ContainsFunc(v.hidden, func(dir string) bool { return within(dir, path) })
}

// tooWide reports whether showing a path would show all of a hidden folder.
func (v view) tooWide(path string) bool {
	return slices.ContainsFunc(v.hidden, func(dir string) bool { return within(path, dir) })
}

// place returns where a path leads inside the sandbox: links are followed until it enters a hidden folder.
func (v view) place(path string) string {
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = v.place(parent)
	path = filepath.Join(parent, filepath.Base(path))
	if target, err := filepath.EvalSymlinks(path); err == nil && (!v.hides(parent) || slices.Contains(v.hidden, target)) {
		return target
	}
	return path
}

func (v view) hiding() (mounts []mount) {
	for _, dir := range v.hidden {
		mounts = append(mounts, mount{kind: empty, to: dir})
	}
	return mounts
}

// showing returns read-only mounts for those of the paths that exist and are hidden, outside the checkout.
func (v view) showing(paths []string) (mounts []mount) {
	for _, path := range paths {
		target, err := filepath.EvalSymlinks(path)
		if err != nil || !filepath.IsAbs(path) || v.tooWide(target) || within(v.checkout, target) {
			continue
		}
		for _, at := range slices.Compact([]string{v.place(filepath.Clean(path)), target}) {
			if v.hides(at) && !within(v.checkout, at) {
				mounts = append(mounts, mount{readOnly, at, at})
			}
		}
	}
	return mounts
}

// arrange orders mounts from the outermost inwards, below a read-only root, and drops those that
// would change nothing. Of two at one path, the later wins.
func arrange(mounts []mount) []mount {
	mounts = slices.Clone(mounts)
	slices.Reverse(mounts)
	slices.SortStableFunc(mounts, func(a, b mount) int { return strings.Compare(a.to, b.to) })
	kept := []mount{{readOnly, "/", "/"}}
	for _, m := range slices.CompactFunc(mounts, func(a, b mount) bool { return a.to == b.to }) {
		outer := enclosing(kept, m.to)
		hiddenAlready := m.kind == empty && !outer.inPlace()
		shownAlready := m.inPlace() && outer.inPlace() && (m.kind == outer.kind || m.kind == readOnly)
		if !hiddenAlready && !shownAlready {
			kept = append(kept, m)
		}
	}
	return kept
}

// enclosing returns the innermost of some arranged mounts that holds a path.
func enclosing(arranged []mount, path string) mount {
	for _, m := range slices.Backward(arranged) {
		if within(m.to, path) {
			return m
		}
	}
	return mount{}
}

// makeMountPoints prepares the place of each mount that lies in a folder which commands can write to,
// so that no link of theirs can send it elsewhere. It returns the empty files and folders that it made
// in the worktree, innermost first, and the mounts less those for which the worktree has no room.
func makeMountPoints(arranged []mount, worktree string) (usable []mount, made []string, err error) {
	for _, m := range arranged {
		outer := enclosing(usable, m.to)
		if outer.from != "" && !outer.inPlace() && isDir(outer.from) {
			inWorktree := outer.from == worktree
			created, err := makeMountPoint(outer.from, strings.TrimPrefix(m.to, outer.to+"/"), m.kind == empty || isDir(m.from), !inWorktree)
			if inWorktree {
				made = append(created, made...)
			}
			if errors.Is(err, errInTheWay) {
				continue
			} else if err != nil {
				return nil, made, err
			}
		}
		usable = append(usable, m)
	}
	return usable, made, nil
}

var errInTheWay = errors.New("a link or a file is in the way")

// makeMountPoint makes a folder or a file below dir. With replace, it deletes whatever is in the way.
func makeMountPoint(dir, name string, wantDir, replace bool) (made []string, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	path := ""
	for part := range strings.SplitSeq(name, "/") {
		path = filepath.Join(path, part)
		isFolder := wantDir || path != name
		info, err := root.Lstat(path)
		switch {
		case err == nil && (isFolder && info.IsDir() || !isFolder && info.Mode().IsRegular()):
			continue
		case err == nil && !replace:
			return made, errInTheWay
		case err == nil:
			if err := root.RemoveAll(path); err != nil {
				return made, err
			}
		}
		if isFolder {
			err = root.Mkdir(path, 0o777)
		} else {
			err = root.WriteFile(path, nil, 0o666)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) { // another command may be starting too
			return made, err
		}
		made = slices.Insert(made, 0, filepath.Join(dir, path))
	}
	return made, nil
}
