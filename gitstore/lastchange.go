package gitstore

import (
	"os"
	"path/filepath"
	"time"
)

// LastRefChange returns about when HEAD, the index or a ref was last written, from the times of a few
// folders. It starts no process. It can miss a ref that lies deep, or below a crowded folder.
func (r *Repo) LastRefChange() time.Time {
	var latest time.Time
	var visit func(dir string, depth int)
	visit = func(dir string, depth int) {
		if info, err := os.Stat(dir); err == nil && info.ModTime().After(latest) {
			latest = info.ModTime()
		}
		if depth == 0 {
			return
		}
		for _, name := range fewSubfolders(dir) {
			visit(filepath.Join(dir, name), depth-1)
		}
	}
	visit(r.GitDir, 0)
	visit(r.CommonDir, 0)
	visit(filepath.Join(r.CommonDir, "reftable"), 0)
	visit(filepath.Join(r.CommonDir, "refs"), 4)
	return latest
}

// fewSubfolders returns nothing for a folder with many entries, such as one with an entry for each bead.
func fewSubfolders(dir string) (names []string) {
	const few = 16
	folder, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer func() { _ = folder.Close() }()
	entries, _ := folder.ReadDir(few + 1)
	for _, entry := range entries {
		if entry.IsDir() && len(entries) <= few {
			names = append(names, entry.Name())
		}
	}
	return names
}
