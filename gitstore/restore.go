package gitstore

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// UnstageDir makes the index agree with HEAD below a directory, and leaves the files alone.
func (c Checkout) UnstageDir(ctx context.Context, dir string) error {
	_, err := c.git(ctx, "reset", "--quiet", "--", dir)
	return err
}

// Discard makes files that lie in one directory what HEAD has, and deletes those that it lacks.
func (c Checkout) Discard(ctx context.Context, dir string, paths []string) error {
	withPaths := func(paths []string, args ...string) error {
		if len(paths) == 0 {
			return nil
		}
		call := c.call(append(args, "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")...)
		call.stdin = strings.Join(paths, "\x00")
		_, err := call.run(ctx)
		return err
	}
	if err := withPaths(paths, "reset"); err != nil {
		return err
	}
	tracked, err := c.Tracked(ctx, dir+"/*")
	if err != nil {
		return err
	}
	var known []string
	for _, path := range paths {
		if _, isTracked := slices.BinarySearch(tracked, path); isTracked {
			known = append(known, path)
		} else {
			err = errors.Join(err, os.Remove(filepath.Join(c.Root, path)))
		}
	}
	return errors.Join(err, withPaths(known, "restore"))
}
