package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/gitstore"
)

const (
	// copiedName is the file, in the copy of a virtual environment, that says what it was copied from.
	copiedName = ".ddx-copied"
	// maxScript is the size above which a file in a virtual environment is taken for a compiled program.
	maxScript = 1 << 20
)

func (w *Workspace) copyVirtualEnvs(ctx context.Context, kind sandbox.Kind) error {
	for _, name := range sandbox.VirtualEnvs(w.repo.Root) {
		if err := w.copyVirtualEnv(ctx, name, kind); err != nil {
			return sandboxFault(&sandbox.Error{Cause: fmt.Errorf("cannot copy the virtual environment %s: %w", name, err)})
		}
	}
	return nil
}

// copyVirtualEnv gives the worktree a copy of one of the checkout's. One that 'cache' has kept is
// copied again only when the user has changed its packages.
func (w *Workspace) copyVirtualEnv(ctx context.Context, name string, kind sandbox.Kind) error {
	from, to := filepath.Join(w.repo.Root, name), filepath.Join(w.Root, name)
	stamp := packagesStamp(from)
	root, err := os.OpenRoot(w.Root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if copied, _ := root.ReadFile(filepath.Join(name, copiedName)); string(copied) == stamp {
		return nil
	}
	if tracked, err := w.repo.Tracks(ctx, from); err != nil || tracked {
		return err
	}
	if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), root.RemoveAll(name)); err != nil {
		return err
	}
	if err := copyTree(ctx, from, to); err != nil {
		return err
	}
	if kind != sandbox.Bubblewrap {
		if err := relocateVirtualEnv(to, w.repo.Root, w.Root); err != nil {
			return err
		}
	}
	return errors.Join(gitstore.MakeIgnoredDir(to), root.WriteFile(filepath.Join(name, copiedName), []byte(stamp), 0o666))
}

// relocateVirtualEnv makes the scripts and the editable installs in dir name a worktree in place of a checkout.
func relocateVirtualEnv(dir, checkout, worktree string) error {
	namesCheckout := regexp.MustCompile(`(?m)` + regexp.QuoteMeta(checkout) + `([/'"\r]|$)`)
	replacement := []byte(strings.ReplaceAll(worktree, "$", "$$") + "${1}")
	for _, pattern := range append([]string{"bin/*"}, sandbox.EditableFiles...) {
		names, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, name := range names {
			file := filepath.Join(dir, name)
			if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxScript {
				continue
			}
			content, err := os.ReadFile(file)
			if err == nil && utf8.Valid(content) && namesCheckout.Match(content) {
				err = os.WriteFile(file, namesCheckout.ReplaceAll(content, replacement), 0o666)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// packagesStamp changes when a package is added to a virtual environment or removed from it.
func packagesStamp(dir string) string {
	folders, _ := fs.Glob(os.DirFS(dir), "lib/*/site-packages")
	stamp := dir
	for _, name := range append(folders, "bin") {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil {
			stamp += fmt.Sprint(" ", info.ModTime().UnixNano())
		}
	}
	return stamp
}
