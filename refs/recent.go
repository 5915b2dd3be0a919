package refs

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// RecentResults is [Ledger.Results] for some beads only: those with an attempt that ended since a
// time, the bead of the latest attempt of all, and those for which also is true. It learns the times
// from a cache, and so reads no other bead's records more than once.
func (l *Ledger) RecentResults(since time.Time, also func(bead.ID) bool) ([]Result, error) {
	pairs, err := l.pairs(attemptsDir)
	if err != nil {
		return nil, err
	}
	a, err := l.openArchive()
	if err != nil {
		return nil, err
	}
	periods, err := l.periods(pairs, a)
	if err != nil {
		return nil, err
	}
	var latest int64
	for _, p := range periods {
		latest = max(latest, p.start)
	}
	wanted := map[bead.ID]bool{}
	for _, p := range periods {
		if p.end >= since.UnixMilli() || p.start == latest || also(p.bead) {
			wanted[p.bead] = true
		}
	}
	maps.DeleteFunc(pairs, func(name string, _ pair) bool { return !wanted[beadOf(name)] })
	return l.collectResults(pairs, a, slices.Collect(maps.Keys(wanted)))
}

// beadOf returns the bead that a claim, attempt or iteration ref belongs to.
func beadOf(name string) bead.ID { return bead.DecodeID(strings.Split(name, "/")[1]) }

// period holds the latest start and the latest end of some attempts at a bead, in Unix milliseconds.
type period struct {
	bead       bead.ID
	start, end int64
}

// periodOf gives records that cannot be read no end, so that they are always read again and reported.
func periodOf(id bead.ID, err error, results ...Result) period {
	p := period{bead: id}
	for _, r := range results {
		p.start, p.end = max(p.start, r.StartedAt.UnixMilli()), max(p.end, r.StartedAt.UnixMilli()+r.DurationMS)
	}
	if err != nil {
		p.end = math.MaxInt64
	}
	return p
}

// periods returns a period for each attempt ref, and one for each archived bead.
func (l *Ledger) periods(attempts map[string]pair, a *archive) ([]period, error) {
	cache := loadPeriods(l.repo.StatePath("cache", "attempt-times"))
	var all []period
	for name, p := range attempts {
		id := cmp.Or(p.local, p.remote)
		found, known := cache.get(id)
		if !known {
			result, err := l.readResult(name, p)
			found = cache.put(id, periodOf(beadOf(name), err, result.value))
		}
		all = append(all, found...)
	}
	for _, root := range a.roots {
		for _, shard := range root {
			found, known := cache.get(shard.ID)
			if !known {
				read, err := a.periodsIn(shard.ID)
				if err != nil {
					return nil, err
				}
				found = cache.put(shard.ID, read...)
			}
			all = append(all, found...)
		}
	}
	cache.save()
	return all, nil
}

func (a *archive) periodsIn(shard gitstore.OID) ([]period, error) {
	files, err := a.shard(shard)
	periods := make([]period, 0, len(files))
	for name, entry := range files {
		id := archivedBead(name)
		record, err := a.read(id, entry.ID)
		p := periodOf(id, err, record.results()...)
		if len(record.Results) == 0 { // they are in a clone that has not synced
			p.start = max(record.Experience.Latest().UnixMilli(), 0)
		}
		periods = append(periods, p)
	}
	return periods, err
}

// periodCache is keyed on the object that the periods were read from: an attempt's commit, or a
// shard of the archive. Its file is a checksum, and then a line for each object:
//
//	<object> <bead> <start> <end> <bead> <start> <end> ...
type periodCache struct {
	file         string
	loaded, used map[gitstore.OID]string
	changed      bool
}

func checksum(text string) string { return fmt.Sprintf("times 1 %016x", xxhash.Sum64String(text)) }

func loadPeriods(file string) *periodCache {
	c := &periodCache{file: file, loaded: map[gitstore.OID]string{}, used: map[gitstore.OID]string{}}
	data, _ := os.ReadFile(file)
	sum, text, _ := strings.Cut(string(data), "\n")
	if sum != checksum(text) {
		return c
	}
	for line := range strings.Lines(text) {
		id, rest, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		c.loaded[gitstore.OID(id)] = rest
	}
	return c
}

func (c *periodCache) get(id gitstore.OID) (periods []period, known bool) {
	line, known := c.loaded[id]
	if !known {
		return nil, false
	}
	c.used[id] = line
	for fields := strings.Fields(line); len(fields) >= 3; fields = fields[3:] {
		start, _ := strconv.ParseInt(fields[1], 10, 64)
		end, _ := strconv.ParseInt(fields[2], 10, 64)
		periods = append(periods, period{bead.DecodeID(fields[0]), start, end})
	}
	return periods, true
}

// put returns the periods that it is given.
func (c *periodCache) put(id gitstore.OID, periods ...period) []period {
	var line []byte
	for _, p := range periods {
		if p.end == math.MaxInt64 { // a later release may be able to read it
			return periods
		}
		line = fmt.Appendf(line, "%s %d %d ", p.bead.Encode(), p.start, p.end)
	}
	c.used[id], c.changed = string(line), true
	return periods
}

// save drops the objects that were not asked for.
func (c *periodCache) save() {
	if !c.changed {
		return
	}
	var text strings.Builder
	for id, line := range c.used {
		text.WriteString(string(id) + " " + line + "\n")
	}
	_ = gitstore.ReplaceFile(c.file, []byte(checksum(text.String())+"\n"+text.String())) // it only saves time
}
