package web

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/refs/life"
)

const (
	diffRowsOnPage = 1200
	// A page is cut into rows, so a file's heading counts for some, and a long line takes several.
	rowsForHeading = 4
	maxDiffRow     = 4000
)

// diffFile is what a patch does to one file.
type diffFile struct {
	Name string
	// Note says what else than lines has changed.
	Note           string
	Added, Removed int64
	Rows           []diffRow
	// first is the number, within the whole diff, of the row at which its heading starts.
	first int
}

func (f diffFile) end() int { return f.first + rowsForHeading + len(f.Rows) }

// diffRow is a line, with its numbers before and after, or the start of a hunk.
type diffRow struct {
	Kind     string // "hunk", "same", "added" or "removed", and then " rest" if it goes on from the row above
	Old, New int64
	Text     string
	// Ending names what ends a changed line, unless that is a plain line feed.
	Ending string
}

// diffView is one page of a diff.
type diffView struct {
	Added, Removed int64
	Index          []indexEntry
	Files          []shownFile
}

type indexEntry struct {
	diffFile
	URL string
}

type shownFile struct {
	diffFile
	Anchor string
	// Continued is set if the file began on an earlier page.
	Continued bool
	Shown     []shownRow
}

type shownRow struct {
	diffRow
	Number   int
	Findings []life.Finding
}

func parseDiff(patch string) ([]diffFile, error) {
	parsed, _, err := gitdiff.Parse(strings.NewReader(patch + "\n"))
	if err != nil {
		return nil, fmt.Errorf("cannot read the diff: %w", err)
	}
	files, next := make([]diffFile, len(parsed)), 0
	for i, from := range parsed {
		file := diffFile{Name: cmp.Or(from.NewName, from.OldName), Note: noteOn(from), first: next}
		for _, hunk := range from.TextFragments {
			file.Added, file.Removed = file.Added+hunk.LinesAdded, file.Removed+hunk.LinesDeleted
			file.Rows = appendHunk(file.Rows, hunk)
		}
		files[i], next = file, file.end()
	}
	return files, nil
}

func noteOn(f *gitdiff.File) string {
	var notes []string
	switch {
	case f.IsNew:
		notes = append(notes, "new")
	case f.IsDelete:
		notes = append(notes, "deleted")
	case f.IsRename:
		notes = append(notes, "renamed from "+f.OldName)
	}
	if f.NewMode != 0 && f.NewMode != f.OldMode && (f.OldMode != 0 || f.NewMode != 0o100644) {
		notes = append(notes, cmp.Or(map[uint32]string{0o100755: "executable", 0o120000: "symbolic link", 0o160000: "submodule"}[uint32(f.NewMode)], "plain file"))
	}
	if len(f.TextFragments) == 0 && f.OldOIDPrefix != f.NewOIDPrefix {
		notes = append(notes, "binary or empty")
	}
	return strings.Join(notes, ", ")
}

func appendHunk(rows []diffRow, hunk *gitdiff.TextFragment) []diffRow {
	rows = append(slices.Grow(rows, len(hunk.Lines)+1), diffRow{Kind: "hunk", Text: strings.TrimSpace(hunk.Header())})
	old, next := hunk.OldPosition, hunk.NewPosition
	for _, line := range hunk.Lines {
		row := diffRow{Kind: "same", Text: strings.TrimSuffix(strings.TrimSuffix(line.Line, "\r\n"), "\n")}
		if line.Old() {
			row.Old = old
			old++
		} else {
			row.Kind = "added"
		}
		if line.New() {
			row.New = next
			next++
		} else {
			row.Kind = "removed"
		}
		switch {
		case row.Kind == "same":
		case line.NoEOL():
			row.Ending = "no line break"
		case strings.HasSuffix(line.Line, "\r\n"):
			row.Ending = "CRLF"
		}
		rows = appendLine(rows, row)
	}
	return rows
}

// appendLine cuts a long line into rows, between characters.
func appendLine(rows []diffRow, line diffRow) []diffRow {
	for kind := line.Kind; len(line.Text) > maxDiffRow; {
		cut := maxDiffRow
		for cut > maxDiffRow-utf8.UTFMax && !utf8.RuneStart(line.Text[cut]) {
			cut--
		}
		rows = append(rows, diffRow{line.Kind, line.Old, line.New, line.Text[:cut], "goes on"})
		line = diffRow{Kind: kind + " rest", Text: line.Text[cut:], Ending: line.Ending}
	}
	return append(rows, line)
}

// rowOf returns the number of the row that a finding's location names, as "path:line" or "path:line (removed)".
func rowOf(files []diffFile, location string) (number int, found bool) {
	match := regexp.MustCompile(`^(?:\./)?(.+?):L?(\d+)( \(removed\))?(?:\D.*)?$`).FindStringSubmatch(strings.Trim(location, "` "))
	if match == nil {
		return 0, false
	}
	line, _ := strconv.ParseInt(match[2], 10, 64)
	for _, file := range files {
		if file.Name != match[1] || line == 0 {
			continue
		}
		at := slices.IndexFunc(file.Rows, func(row diffRow) bool { return match[3] == "" && row.New == line || match[3] != "" && row.Old == line })
		if at >= 0 {
			return file.first + rowsForHeading + at, true
		}
	}
	return 0, false
}

func (a *attemptView) readDiff(v *visit) error {
	key := string(a.AttemptID) + string(a.ResultRev)
	if a.Running != nil { // its tree is read again every few seconds
		key += time.Now().Truncate(3 * time.Second).String()
	}
	files, err := v.site.diff.get(key, func() ([]diffFile, error) {
		patch, err := a.Read(v.Context(), v.site.project.Exec(), report.Diff)
		if err != nil {
			return nil, err
		}
		return parseDiff(patch)
	})
	if err != nil {
		return err
	}
	address := func(row int, anchor string) string {
		if row < diffRowsOnPage {
			return v.with("page", "") + "#" + anchor
		}
		return v.with("page", strconv.Itoa(row/diffRowsOnPage+1)) + "#" + anchor
	}
	atRow := map[int][]life.Finding{}
	for i, f := range a.Findings {
		if row, found := rowOf(files, f.Location); found {
			atRow[row] = append(atRow[row], f.Finding)
			a.Findings[i].URL = address(row, fmt.Sprint("row-", row))
		}
	}
	total, d := 0, new(diffView)
	for _, file := range files {
		total, d.Added, d.Removed = file.end(), d.Added+file.Added, d.Removed+file.Removed
		d.Index = append(d.Index, indexEntry{file, address(file.first, fmt.Sprint("file-", file.first))})
	}
	start, end, pages := v.paginate(total, diffRowsOnPage)
	for _, file := range files {
		if file.first < end && file.end() > start {
			d.Files = append(d.Files, file.between(start, end, atRow))
		}
	}
	a.Diff, a.Pager = d, pages
	return nil
}

// between returns the part of a file that lies within some rows of the whole diff.
func (f diffFile) between(start, end int, findings map[int][]life.Finding) shownFile {
	shown := shownFile{diffFile: f, Anchor: fmt.Sprint("file-", f.first), Continued: f.first < start}
	top := f.first + rowsForHeading
	for number := max(top, start); number < min(f.end(), end); number++ {
		shown.Shown = append(shown.Shown, shownRow{f.Rows[number-top], number, findings[number]})
	}
	return shown
}
