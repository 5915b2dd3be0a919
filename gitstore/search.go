package gitstore

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
)

// Holds reports whether one file of a commit holds all of some texts, none of which has a line break.
func (r *Repo) Holds(ctx context.Context, commit OID, texts []string) (bool, error) {
	// The texts go through stdin, since anybody can read a command line.
	args := []string{
		"grep", "--quiet", "--fixed-strings", "--all-match", "--no-recurse-submodules", "-f", "-",
		string(commit), "--",
	}
	_, err := call{dir: r.Root, args: args, stdin: strings.Join(texts, "\n") + "\n"}.run(ctx)
	if err != nil && !saidNo(err) {
		return false, fmt.Errorf("cannot search %s: %w", commit, err)
	}
	return err == nil, nil
}

// LFSObject returns the file in which this clone keeps what a blob points to, or "" if it is no pointer of Git LFS.
func (r *Repo) LFSObject(blob []byte) string {
	if !bytes.HasPrefix(blob, []byte("version https://git-lfs.")) {
		return ""
	}
	match := regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})$`).FindSubmatch(blob)
	if match == nil {
		return ""
	}
	oid := string(match[1])
	return filepath.Join(r.CommonDir, "lfs", "objects", oid[:2], oid[2:4], oid)
}
