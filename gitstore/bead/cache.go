package bead

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"time"
	"unsafe"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sys/unix"

	"github.com/git-ddx/git-ddx/gitstore"
)

// stamp is what the file system says of one version of a file. No program can set changed, so no
// edit can keep a stamp unless it falls in the same tick of the clock: see [cache.horizon].
type stamp struct{ size, inode, modified, changed int64 }

func stampOf(stat *unix.Stat_t) stamp {
	return stamp{stat.Size, int64(stat.Ino), stat.Mtim.Nano(), stat.Ctim.Nano()}
}

// cached is what was read from a file that had a stamp.
type cached struct {
	name  string
	stamp stamp
	head  Head
}

// cache is the file that saves reading a working tree's unchanged beads again: a checksum, the
// fingerprint of the program that wrote it, and then the entries.
type cache string

func cacheOf(repo *gitstore.Repo) cache {
	return cache(repo.StatePath("cache", fmt.Sprintf("beads-%016x", xxhash.Sum64String(repo.Root))))
}

// reader fingerprints this program, since another release may read the same files differently.
func reader() string {
	var stat unix.Stat_t
	if program, err := os.Executable(); err == nil {
		_ = unix.Stat(program, &stat)
	}
	return fmt.Sprint("beads 1 ", stat.Size, stat.Mtim.Nano())
}

// load returns nothing for a cache that is absent, damaged or another program's.
func (c cache) load() []cached {
	data, _ := os.ReadFile(string(c))
	if len(data) < 8 || binary.LittleEndian.Uint64(data) != xxhash.Sum64(data[8:]) {
		return nil
	}
	// The heads' strings are parts of data, which nothing writes to again.
	d := decoder{rest: unsafe.String(unsafe.SliceData(data), len(data))[8:]}
	if d.text() != reader() {
		return nil
	}
	entries := make([]cached, d.count())
	for i := range entries {
		entries[i].name = d.text()
		entries[i].stamp = stamp{d.number(), d.number(), d.number(), d.number()}
		d.head(&entries[i].head)
	}
	if d.failed {
		return nil
	}
	return entries
}

func (c cache) save(entries []*cached) {
	size := 0
	for _, entry := range entries {
		size += 256 + len(entry.head.row)
	}
	e := make(encoder, 8, 64+size)
	e.text(reader())
	e.numbers(int64(len(entries)))
	for _, entry := range entries {
		e.text(entry.name)
		e.numbers(entry.stamp.size, entry.stamp.inode, entry.stamp.modified, entry.stamp.changed)
		e.head(&entry.head)
	}
	binary.LittleEndian.PutUint64(e, xxhash.Sum64(e[8:]))
	_ = gitstore.ReplaceFile(string(c), e) // it only saves time
}

// horizon returns a time such that any later write to a file in dir stamps it with that time or a
// later one. What is read afterwards from a file with an earlier stamp is therefore safe to cache.
// It asks the file system, whose clock is coarser than ours and may be another machine's. It is 0
// if the cache cannot be written.
func (c cache) horizon(dir int) int64 {
	_ = os.MkdirAll(filepath.Dir(string(c)), 0o777)
	probe, err := os.CreateTemp(filepath.Dir(string(c)), ".*.tmp")
	if err != nil {
		return 0
	}
	defer func() { _, _ = probe.Close(), os.Remove(probe.Name()) }()
	var now, beads unix.Stat_t
	if unix.Fstat(int(probe.Fd()), &now) != nil || unix.Fstat(dir, &beads) != nil {
		return 0
	}
	if now.Dev != beads.Dev { // another file system, with its own clock and tick
		return now.Ctim.Nano() - int64(time.Minute)
	}
	return now.Ctim.Nano()
}
