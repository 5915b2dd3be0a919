package bead

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// maxCachedRow keeps a few huge beads from making the cache slow for every command.
const maxCachedRow = 16 << 10

// listed is one file of a listing. It has an entry, an error or, until it is read, neither.
type listed struct {
	name  string
	stamp stamp
	entry *cached
	err   error
}

// weight is the cost of reading a file, where a small one costs 1.
func (l *listed) weight() int { return 1 + int(l.stamp.size>>12) }

func (l *listed) cacheable(horizon int64) bool { return l.entry != nil && l.stamp.changed < horizon }

func cacheable(files []listed, horizon int64) (entries []*cached) {
	for i := range files {
		if files[i].cacheable(horizon) {
			entries = append(entries, files[i].entry)
		}
	}
	return entries
}

// List implements Source. It asks the file system about every file each time, and reads only those
// whose stamps the cache does not have.
func (d *Dir) List() (Listing, error) {
	dir, err := os.Open(d.path)
	if errors.Is(err, fs.ErrNotExist) {
		return Listing{}, nil
	}
	if err != nil {
		return Listing{}, err
	}
	defer func() { _ = dir.Close() }()

	store := cacheOf(d.repo)
	var entries []cached
	var loading sync.WaitGroup
	loading.Go(func() { entries = store.load() })
	files, err := stampAll(dir)
	loading.Wait()
	if err != nil {
		return Listing{}, err
	}
	unread := match(files, entries)

	// Writing the cache costs more than reading a few changed files each time.
	worthSaving := 16 + len(files)/200
	var horizon int64
	if weigh(unread) > worthSaving {
		horizon = store.horizon(int(dir.Fd()))
	}
	inParallel(unread, func(file **listed) { (*file).read(d) })
	if weigh(slices.DeleteFunc(unread, func(file *listed) bool { return !file.cacheable(horizon) })) > worthSaving {
		store.save(cacheable(files, horizon))
	}

	listing := Listing{Heads: make([]*Head, 0, len(files))}
	settled := time.Now().Add(-2 * time.Second).UnixNano() // a newer file can still change within one tick of its clock
	for _, file := range files {
		if file.entry != nil {
			if file.cacheable(settled) {
				file.entry.head.revision = Revision{file.stamp}
			}
			listing.Heads = append(listing.Heads, &file.entry.head)
		} else if err := listing.add(nil, file.err); err != nil {
			return Listing{}, err
		}
	}
	return listing, nil
}

func stampAll(dir *os.File) ([]listed, error) {
	names, err := beadNames(dir)
	files := make([]listed, len(names))
	for i, name := range names {
		files[i].name = name
	}
	fd := int(dir.Fd())
	inParallel(files, func(file *listed) {
		var stat unix.Stat_t
		if unix.Fstatat(fd, file.name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil {
			file.stamp = stampOf(&stat)
		}
	})
	return files, err
}

// match gives files their entries, and returns those that have none.
func match(files []listed, entries []cached) (unread []*listed) {
	byName := sync.OnceValue(func() map[string]int {
		index := make(map[string]int, len(entries))
		for i := range entries {
			index[entries[i].name] = i
		}
		return index
	})
	next := 0 // a folder mostly lists its files in the order that it did last time
	for i := range files {
		at, known := next, next < len(entries) && entries[next].name == files[i].name
		if !known {
			at, known = byName()[files[i].name]
		}
		if known {
			next = at + 1
		}
		if known && entries[at].stamp == files[i].stamp && files[i].stamp != (stamp{}) {
			files[i].entry = &entries[at]
		} else {
			unread = append(unread, &files[i])
		}
	}
	return unread
}

func weigh(files []*listed) (total int) {
	for _, file := range files {
		total += file.weight()
	}
	return total
}

func (l *listed) read(d *Dir) {
	var b *Bead
	if b, l.err = d.load(l.name); l.err != nil {
		return
	}
	l.entry = &cached{l.name, l.stamp, b.Head}
	// Rows are kept for the beads that 'ready --json' may print.
	if b.Status != Closed && b.Status != Deleted && l.stamp.size <= maxCachedRow &&
		!slices.ContainsFunc(addedKeys, func(key Key) bool { return b.Fields[key] != nil }) {
		row := string(b.Row().Append(nil))
		l.entry.head.row = span{new(lazyText(func() string { return row })), 0, len(row)}
	}
}

// inParallel visits each item once, from a goroutine for each processor if there are many.
func inParallel[T any](items []T, visit func(*T)) {
	var working sync.WaitGroup
	for part := range slices.Chunk(items, max(256, len(items)/min(runtime.GOMAXPROCS(0), 8)+1)) {
		working.Go(func() {
			for i := range part {
				visit(&part[i])
			}
		})
	}
	working.Wait()
}

func beadNames(dir *os.File) ([]string, error) {
	names, err := dir.Readdirnames(0)
	return slices.DeleteFunc(names, func(name string) bool { return !isBeadName(name) }), err
}

// isBeadName leaves out the dot files that editors and macOS leave about.
func isBeadName(name string) bool { return strings.HasSuffix(name, extension) && name[0] != '.' }
