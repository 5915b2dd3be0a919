package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/git-ddx/git-ddx/exec/internal/sandbox"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/clip"
)

const (
	// sandboxedName is the file, in a worktree's git directory, that says that it was last used in the sandbox.
	sandboxedName = "ddx-sandboxed"
	// copiedName is the file, in the copy of a virtual environment, that says what it was copied from.
	copiedName = ".ddx-copied"
)

// suitSandbox readies the worktree's ignored files for the path at which programs will see them.
func (w *Workspace) suitSandbox(ctx context.Context) error {
	sandboxed, err := w.manager.sandboxed(ctx, w.config)
	if err != nil {
		return err
	}
	// What was built at the other path still names it, and outside the sandbox that is the user's checkout.
	marker := filepath.Join(w.GitDir, sandboxedName)
	if _, err := os.Stat(marker); (err == nil) != sandboxed {
		if err := w.CleanIgnored(ctx); err != nil {
			return err
		}
		if !sandboxed {
			return os.Remove(marker)
		}
		if err := os.WriteFile(marker, nil, 0o666); err != nil {
			return err
		}
	}
	if !sandboxed {
		return nil
	}
	for _, name := range sandbox.VirtualEnvs(w.repo.Root) {
		if err := w.copyVirtualEnv(ctx, name); err != nil {
			return sandboxFault(&sandbox.Error{Cause: fmt.Errorf("cannot copy the virtual environment %s: %w", name, err)})
		}
	}
	return nil
}

// copyVirtualEnv gives the worktree a copy of one of the checkout's, which works in the sandbox since
// it has the same path there. It is copied again when the user has changed its packages.
func (w *Workspace) copyVirtualEnv(ctx context.Context, name string) error {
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
	if out, err := exec.CommandContext(ctx, "cp", "--archive", "--reflink=auto", "--", from+"/.", to).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, clip.LastLine(string(out)))
	}
	return errors.Join(gitstore.MakeIgnoredDir(to), root.WriteFile(filepath.Join(name, copiedName), []byte(stamp), 0o666))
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
