package bead

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

const fullFile = `{"id":"%s","title":"One","status":"closed","priority":1,"issue_type":"bug","assignee":"Ann","labels":["x","y"],"pinned":true,` +
	`"is_template":true,"closed_via":"k","reopens":["j"],"created_at":"1969-01-01T00:00:00.5Z","defer_until":"9999-01-01T00:00:00Z",` +
	`"closed_at":"2025-01-01T00:00:00Z",` +
	`"dependencies":[{"depends_on_id":"b","type":"waits-for","metadata":"{\"gate\":\"any-children\"}"}]}`

// outrankedFile has the one field of a head that a closed bead cannot have.
const outrankedFile = fullFile + "\n" + `{"at":"2026-01-01T00:00:00Z","set":{"status":"open"}}`

func writeBead(t *testing.T, d *Dir, id, format string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(d.path, id+extension), fmt.Appendf(nil, format, id), 0o666))
}

// cachedDir returns a folder of beads, all of which the cache holds.
func cachedDir(t *testing.T) *Dir {
	repo, err := gitstore.Open(t.Context(), gittest.NewRepo(t))
	require.NoError(t, err)
	t.Cleanup(func() { _ = repo.Close() })
	d := InWorkingTree(repo)
	require.NoError(t, os.MkdirAll(d.path, 0o777))
	for i := range 39 {
		writeBead(t, d, fmt.Sprint("a-", i), `{"id":"%s","title":"One"}`)
	}
	writeBead(t, d, "outranked", outrankedFile)
	writeBead(t, d, "full", fullFile)
	require.Eventually(t, func() bool {
		_ = os.Remove(string(cacheOf(repo)))
		_, err := d.List()
		return err == nil && len(cacheOf(repo).load()) == 41
	}, time.Minute, 10*time.Millisecond)
	return d
}

// requireFresh compares a listing with the files, read one by one.
func requireFresh(t *testing.T, d *Dir) {
	t.Helper()
	listing, err := d.List()
	require.NoError(t, err)
	ids, err := d.IDs()
	require.NoError(t, err)
	require.Len(t, ids, len(listing.Heads)+len(listing.Damaged))
	for _, listed := range listing.Heads {
		b, err := d.Load(listed.ID)
		require.NoError(t, err)
		if row := listed.RowJSON(); row != "" {
			require.Equal(t, string(b.Row().Append(nil)), row)
		}
		head := *listed
		head.row, head.revision = b.row, b.revision
		require.Equal(t, b.Head, head)
	}
}

func TestCacheHoldsEveryFieldOfAHead(t *testing.T) {
	full := mustParse(t, fmt.Sprintf(fullFile, "full")).Head
	full.Outranked = mustParse(t, fmt.Sprintf(outrankedFile, "outranked")).Outranked
	head := reflect.ValueOf(full)
	for field, value := range head.Fields() {
		assert.False(t, field.IsExported() && value.IsZero(), "fullFile does not set %s", field.Name)
	}
	requireFresh(t, cachedDir(t))
}

func TestListUsesTheCache(t *testing.T) {
	d := cachedDir(t)
	var entries []*cached
	for _, entry := range cacheOf(d.repo).load() {
		entry.head.Title = "From the cache"
		entries = append(entries, &entry)
	}
	cacheOf(d.repo).save(entries)
	listing, err := d.List()
	require.NoError(t, err)
	assert.False(t, slices.ContainsFunc(listing.Heads, func(h *Head) bool { return h.Title != "From the cache" }))
}

func TestListSeesEveryChangeAtOnce(t *testing.T) {
	d := cachedDir(t)
	file := filepath.Join(d.path, "a-1.jsonl")
	before, err := os.Stat(file)
	require.NoError(t, err)
	writeBead(t, d, "a-1", `{"id":"%s","title":"Two"}`) // the same size and inode, and then the same time
	require.NoError(t, os.Chtimes(file, before.ModTime(), before.ModTime()))
	writeBead(t, d, "a-2", `{"id":"%s"`)
	writeBead(t, d, "new", `{"id":"%s","title":"New"}`)
	require.NoError(t, os.Remove(filepath.Join(d.path, "a-3.jsonl")))
	require.NoError(t, os.Rename(filepath.Join(d.path, "a-4.jsonl"), filepath.Join(d.path, "misnamed.jsonl")))
	requireFresh(t, d)
}

func TestAFileIsNotCachedInTheTickThatChangedIt(t *testing.T) {
	d := cachedDir(t)
	dir, err := os.Open(d.path)
	require.NoError(t, err)
	defer func() { _ = dir.Close() }()
	horizon := cacheOf(d.repo).horizon(int(dir.Fd()))
	writeBead(t, d, "a-1", `{"id":"%s","title":"Two"}`)
	files, err := stampAll(dir)
	require.NoError(t, err)
	for i := range files {
		files[i].read(d)
		if files[i].name == "a-2.jsonl" {
			files[i].stamp.changed = horizon
		}
	}
	entries := cacheable(files, horizon)
	assert.Len(t, entries, 39)
	assert.False(t, slices.ContainsFunc(entries, func(e *cached) bool { return e.head.ID == "a-1" || e.head.ID == "a-2" }))
}

// Each round writes enough to be worth caching. Only a file system with a coarse clock gives
// two rounds one stamp.
func TestListSeesEditsWithinOneTick(t *testing.T) {
	d := cachedDir(t)
	for round := range 200 {
		writeBead(t, d, "a-1", `{"id":"%s","title":"`+fmt.Sprint(100+round)+`"}`+strings.Repeat(" ", 80<<10))
		requireFresh(t, d)
	}
}

func TestDamagedCacheCostsOnlyTime(t *testing.T) {
	d := cachedDir(t)
	files, err := filepath.Glob(string(cacheOf(d.repo)) + "*")
	require.NoError(t, err)
	for _, file := range files {
		good, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, bad := range []string{"", string(good[:len(good)/2]), strings.ReplaceAll(string(good), "One", "Two")} {
			require.NoError(t, os.WriteFile(file, []byte(bad), 0o666))
			requireFresh(t, d)
			requireFresh(t, d)
		}
	}
	// Nor does one that cannot be written.
	require.NoError(t, os.RemoveAll(d.repo.StatePath("cache")))
	require.NoError(t, os.WriteFile(d.repo.StatePath("cache"), nil, 0o666))
	requireFresh(t, d)
}
