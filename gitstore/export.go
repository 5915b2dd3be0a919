package gitstore

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// foreign is a git command on files that are not the user's, and so must not get anything run: even
// the user's own core.hooksPath may be a relative one that such files could fill.
func foreign(c call) call {
	c.config = append(c.config, "core.hooksPath="+os.DevNull, "core.fsmonitor=false", "core.symlinks=true", "core.sparseCheckout=false")
	return c
}

// Export writes the files of another repository at a branch, tag or commit into the empty folder
// dir, and returns the commit. An empty rev means its default branch. The files are exactly as they
// were committed: no hook, filter or submodule comes into play.
func (r *Repo) Export(ctx context.Context, url, rev, dir string) (OID, error) {
	gitDir, err := os.MkdirTemp("", "git-ddx-clone-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(gitDir) }()
	args := []string{"clone", "--quiet", "--bare", "--template=", "--no-local"}
	switch {
	case rev == "":
		args = append(args, "--depth=1")
	case strings.Trim(rev, "0123456789abcdef") != "": // only history can say what an abbreviated commit means
		args = append(args, "--depth=1", "--branch="+rev)
	}
	if _, err := foreign(r.network(append(args, "--", url, gitDir)...)).run(ctx); err != nil {
		return "", err
	}
	git := func(args ...string) (string, error) {
		return foreign(call{dir: dir, args: args, env: []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + dir}}).run(ctx)
	}
	rev = cmp.Or(rev, "HEAD")
	commit, err := git("rev-parse", "--verify", "--quiet", "--end-of-options", rev+"^{commit}")
	if err != nil {
		return "", fmt.Errorf("it has no branch, tag or commit '%s'", rev)
	}
	if err := ReplaceFile(filepath.Join(gitDir, "info", "attributes"), []byte("* -filter -text -ident -working-tree-encoding\n")); err != nil {
		return "", err
	}
	_, err = git("read-tree", "--reset", "-u", commit)
	return OID(commit), err
}

// Survey looks at a folder that need not be a repository. It returns the paths in it that its own
// .gitignore files exclude, and the commit that is checked out if it is the top of a working tree.
func Survey(ctx context.Context, dir string) (ignored []string, head OID, err error) {
	gitDir, err := os.MkdirTemp("", "git-ddx-survey-")
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = os.RemoveAll(gitDir) }()
	if _, err := (call{args: []string{"init", "--quiet", "--bare", "--template=", gitDir}}).run(ctx); err != nil {
		return nil, "", err
	}
	out, err := foreign(call{
		dir: dir, env: []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + dir},
		args: []string{"ls-files", "-z", "--others", "--ignored", "--directory", "--exclude-per-directory=.gitignore"},
	}).run(ctx)
	for _, path := range splitNUL(out) {
		ignored = append(ignored, strings.TrimSuffix(path, "/"))
	}
	commit, _ := foreign(call{
		dir: dir, env: []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}, args: []string{"rev-parse", "--verify", "--quiet", "HEAD"},
	}).run(ctx)
	return ignored, OID(commit), err
}
