package gitstore

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// IgnoredIn returns those of some paths that are ignored under the .gitignore files of a tree and the
// user's own lists, tracked or not. A path that ends in a slash is taken for a folder.
func (r *Repo) IgnoredIn(ctx context.Context, tree OID, paths []string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	root, err := os.MkdirTemp("", "git-ddx-ignore-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(root) }()
	find, seen := r.Finder(tree), map[string]bool{}
	var asked strings.Builder
	for _, name := range paths {
		asked.WriteString("./" + name + "\x00") // so that a colon starts no pattern
		for dir := path.Dir(path.Clean(name)); !seen[dir] && filepath.IsLocal(dir); dir = path.Dir(dir) {
			seen[dir] = true
			rules := path.Join(dir, ".gitignore")
			entry, err := find(rules)
			if err != nil {
				return nil, err
			} else if entry.Mode != ModeFile && entry.Mode != ModeExecutable {
				continue
			}
			content, err := r.ReadObject(entry.ID)
			if err != nil {
				return nil, err
			}
			if err := writeNew(filepath.Join(root, rules), content, 0o666); err != nil {
				return nil, err
			}
		}
	}
	check := Checkout{Root: root, GitDir: r.GitDir, named: true}.call("check-ignore", "--no-index", "-z", "--stdin")
	check.stdin = asked.String()
	out, err := check.run(ctx)
	if saidNo(err) {
		return nil, nil
	}
	ignored := splitNUL(out)
	for i, name := range ignored {
		ignored[i] = strings.TrimPrefix(name, "./")
	}
	return ignored, err
}
