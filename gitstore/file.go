package gitstore

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
)

// ReplaceFile writes a file, and any missing directories, so that a reader or a crash sees the old
// content or the new and never a part. The temporary name ends in ".tmp", which .ddx/ ignores.
func ReplaceFile(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	temporary := temporaryName(name)
	err := os.WriteFile(temporary, data, 0o666)
	if err == nil {
		err = os.Rename(temporary, name)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

func temporaryName(beside string) string {
	return filepath.Join(filepath.Dir(beside), "."+rand.Text()+".tmp")
}

// MakeIgnoredDir creates a directory that git ignores whatever the project's own rules say.
func MakeIgnoredDir(dir string) error {
	rules := filepath.Join(dir, ".gitignore")
	if _, err := os.Stat(rules); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return ReplaceFile(rules, []byte("*\n"))
}
