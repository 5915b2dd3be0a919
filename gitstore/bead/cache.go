package bead

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"sync"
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

// span is a part of some text that is read only if it is asked for. The zero span is empty.
type span struct {
	whole      *lazyText
	start, end int
}

// lazyText returns "" if the text cannot be had.
type lazyText func() string

func (s span) text() string {
	if s.start == s.end || len((*s.whole)()) < s.end {
		return ""
	}
	return (*s.whole)()[s.start:s.end]
}

// cache names the file that saves reading a working tree's unchanged beads again: a checksum, the
// fingerprint of the program that wrote it, the checksum of the rows, and then the entries. The
// rows are most of the bytes and only JSON output needs them, so they have a file of their own.
type cache string

func (c cache) rowsFile() string { return string(c) + "-rows" }

// readText copies nothing: the strings that are cut from the text share its memory.
func readText(name string) string {
	data, _ := os.ReadFile(name)
	return unsafe.String(unsafe.SliceData(data), len(data))
}

func cacheOf(repo *gitstore.Repo) cache {
	return cache(repo.StatePath("cache", fmt.Sprintf("beads-%016x", xxhash.Sum64String(repo.Root))))
}

// programStamp fingerprints this program, since another release may read the same files differently.
func programStamp() string {
	var stat unix.Stat_t
	if program, err := os.Executable(); err == nil {
		_ = unix.Stat(program, &stat)
	}
	return fmt.Sprint("beads 1 ", stat.Size, stat.Mtim.Nano())
}

// load returns nothing for a cache that is absent, damaged or another program's.
func (c cache) load() []cached {
	text := readText(string(c))
	if len(text) < 8 || binary.LittleEndian.Uint64([]byte(text[:8])) != xxhash.Sum64String(text[8:]) {
		return nil
	}
	d := decoder{rest: text[8:]}
	if d.text() != programStamp() {
		return nil
	}
	rows := c.rows(uint64(d.number()))
	entries := make([]cached, d.count())
	for i, offset := 0, 0; i < len(entries); i++ {
		entry := &entries[i]
		entry.name, entry.stamp = d.text(), stamp{d.number(), d.number(), d.number(), d.number()}
		d.head(&entry.head)
		entry.head.row = span{&rows, offset, offset + int(d.number())}
		offset = entry.head.row.end
	}
	if d.failed {
		return nil
	}
	return entries
}

func (c cache) rows(checksum uint64) lazyText {
	return sync.OnceValue(func() string {
		if rows := readText(c.rowsFile()); xxhash.Sum64String(rows) == checksum {
			return rows
		}
		_ = os.Remove(string(c)) // so that the next listing makes both again
		return ""
	})
}

func (c cache) save(entries []*cached) {
	size := 0
	for _, entry := range entries {
		size += entry.head.row.end - entry.head.row.start
	}
	rows := make([]byte, 0, size)
	for _, entry := range entries {
		rows = append(rows, entry.head.row.text()...)
	}
	if len(rows) != size { // the old rows were lost
		return
	}
	e := make(encoder, 8, 256*len(entries)+8)
	e.text(programStamp())
	e.numbers(int64(xxhash.Sum64(rows)), int64(len(entries)))
	for _, entry := range entries {
		e.text(entry.name)
		e.numbers(entry.stamp.size, entry.stamp.inode, entry.stamp.modified, entry.stamp.changed)
		e.head(&entry.head)
		e.numbers(int64(entry.head.row.end - entry.head.row.start))
	}
	binary.LittleEndian.PutUint64(e, xxhash.Sum64(e[8:]))
	if gitstore.ReplaceFile(c.rowsFile(), rows) == nil {
		_ = gitstore.ReplaceFile(string(c), e) // it only saves time
	}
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
