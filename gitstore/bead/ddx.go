package bead

import (
	"path/filepath"
	"slices"
)

// DDx keeps its beads in these files, and moves old ones from the first to the second.
const (
	ddxTracker = ".ddx/beads.jsonl"
	ddxArchive = ".ddx/beads-archive.jsonl"
)

// ddxKeys are fields that only DDx writes.
var ddxKeys = []Key{keySuperseded, "execution-eligible", "spec-id", "claimed-at", "closing_commit_sha"}

const keySuperseded Key = "superseded-by"

// writtenByDDx tells by a file's name or its rows. Our own export of DDx's beads has their keys too, but bd's name for the criteria.
func writtenByDDx(name string, rows []placedRow) bool {
	if filepath.Base(name) == filepath.Base(ddxArchive) || filepath.Base(name) == filepath.Base(ddxTracker) && filepath.Base(filepath.Dir(name)) == ".ddx" {
		return true
	}
	has := func(keys ...Key) bool {
		return slices.ContainsFunc(rows, func(r placedRow) bool {
			return slices.ContainsFunc(keys, func(key Key) bool { return r.row[key] != nil })
		})
	}
	return has(ddxKeys...) && has("acceptance", KeyParent) && !has(KeyAcceptance, KeyState, keyOriginal)
}

// ArchiveBeside returns the path of the archive that belongs to a DDx tracker's file, or "" if it has none.
func ArchiveBeside(file string) string {
	archive := filepath.Join(filepath.Dir(file), filepath.Base(ddxArchive))
	if filepath.Base(file) != filepath.Base(ddxTracker) || !hasContent(archive) {
		return ""
	}
	return archive
}

// blockOnEveryEdge adds a blocking edge beside each of another type, since in DDx the type is only a remark.
func blockOnEveryEdge(row Fields) {
	edges, err := objects(row[KeyDependencies])
	if err != nil {
		return // bare IDs block already, and anything else is refused later
	}
	blocking := map[ID]bool{}
	for _, fields := range edges {
		if edge := edgeOf(fields); edge.Relation == Blocks {
			blocking[edge.On] = true
		}
	}
	for _, fields := range edges {
		if on := edgeOf(fields).On; on != "" && !blocking[on] {
			blocking[on], edges = true, append(edges, Dependency(ID(idText(row[KeyID])), on, Blocks))
		}
	}
	row[KeyDependencies] = encodeList(edges)
}
