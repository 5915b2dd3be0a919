package bead

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// MaxImportSize is the largest file that is imported. One line of it may be MaxFileSize long.
const MaxImportSize = 1 << 30

var errImportTooLarge = errors.New("larger than the limit of 1 GiB for an import")

// FindImports returns the files in which other trackers keep a folder's beads. Lists of tasks count only if there is no tracker.
func FindImports(root string) ([]string, error) {
	var found []string
	firstOf := func(names ...string) {
		if i := slices.IndexFunc(names, func(name string) bool { return hasContent(filepath.Join(root, name)) }); i >= 0 {
			found = append(found, names[i])
		}
	}
	firstOf(".beads/issues.jsonl", ".beads/beads.jsonl", ".beads/bd.jsonl") // bd's older files can linger beside the current one
	firstOf(ddxTracker)
	firstOf(ddxArchive)
	if len(found) == 0 {
		firstOf(".taskmaster/tasks/tasks.json")
		firstOf("prd.json", "scripts/ralph/prd.json")
	}
	if len(found) == 0 {
		return nil, hint.With(errors.New("found no beads in .beads/issues.jsonl or .ddx/beads.jsonl"),
			"run 'bd export --all -o .beads/issues.jsonl' or 'br sync --flush-only' first, or name the file")
	}
	return found, nil
}

func hasContent(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Size() > 0
}

// Unimported returns another tracker's file if the working tree has one and no beads of its own, or else "".
func (d *Dir) Unimported() string {
	found, err := FindImports(d.repo.Root)
	if err != nil {
		return ""
	}
	if ids, err := d.IDs(); err != nil || len(ids) > 0 {
		return ""
	}
	return found[0]
}

// BesideDolt reports whether a file is in the folder of a bd that keeps its data in Dolt. The rows
// do not show that if they were last written before bd moved there.
func BesideDolt(file string) bool {
	metadata, err := readFile(filepath.Dir(file), "metadata.json")
	if err != nil {
		return false
	}
	var settings struct{ Backend string }
	return json.Unmarshal(metadata, &settings) == nil && settings.Backend == "dolt"
}

// Place is a line of a file that is being imported.
type Place struct {
	File string `json:"file"`
	Line int    `json:"line"`
}

func (p Place) String() string { return fmt.Sprintf("%s: line %d", p.File, p.Line) }

// Skip is a row that is not imported.
type Skip struct {
	Place
	ID     ID     `json:"id,omitempty"`
	Reason string `json:"reason"`
}

// Arrival is a bead as another tracker has it.
type Arrival struct {
	Place
	*Bead
}

// Incoming is the content of other trackers' files. The zero value is empty.
type Incoming struct {
	// Beads has each ID once.
	Beads   []Arrival
	Skipped []Skip
	// Dolt is set if a file was written by a bd that keeps its real data elsewhere.
	Dolt bool
	// Standard lists the statuses that we do not act on, but that a source's tool defines.
	Standard []Status

	index map[ID]int
}

// CheckImport refuses, without reading it, a folder or a file that is too large to import.
func CheckImport(name string, r io.Reader) error {
	if file, ok := r.(fs.File); ok {
		switch info, err := file.Stat(); {
		case err != nil:
		case info.IsDir():
			return hint.With(fmt.Errorf("%s is a folder", name), "name a file in it, such as .beads/issues.jsonl; 'git ddx bead create --from-file' reads a folder of Markdown tasks")
		case info.Size() > MaxImportSize:
			return fmt.Errorf("%s: %w", name, errImportTooLarge)
		}
	}
	return nil
}

type placedRow struct {
	place Place
	row   Fields
}

// Read adds the rows of a bd, br or DDx file. Its error names the file and the line.
func (in *Incoming) Read(name string, r io.Reader) error {
	if err := CheckImport(name, r); err != nil {
		return err
	}
	rows, err := parseRows(name, r)
	if err != nil {
		return err
	}
	ddx := writtenByDDx(name, rows)
	if ddx {
		in.Standard = append(in.Standard, Proposed, Cancelled)
	}
	for _, r := range rows {
		if ddx {
			blockOnEveryEdge(r.row)
		}
		if err := in.Add(r.place, r.row); err != nil {
			return err
		}
	}
	return nil
}

func parseRows(name string, r io.Reader) ([]placedRow, error) {
	var rows []placedRow
	lines, size := bufio.NewReaderSize(decoded(r), 1<<16), 0
	for place := (Place{name, 1}); ; place.Line++ {
		line, err := readLine(lines)
		size += len(line)
		if size > MaxImportSize {
			return nil, fmt.Errorf("%s: %w", name, errImportTooLarge)
		}
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return nil, fmt.Errorf("%s: %w", place, err)
		}
		if line = trimLine(line); len(line) > 0 {
			row, err := parseLine(line)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", place, explain(line, len(rows) == 0, err))
			}
			rows = append(rows, placedRow{place, row})
		}
		if last {
			return rows, nil
		}
	}
}

// explain names the likely cause of a line that is no row.
func explain(line []byte, first bool, err error) error {
	switch {
	case bytes.Contains(line, []byte("\x1b[")):
		return ErrColour
	case bytes.Contains(line, []byte("}\r")):
		return ErrBareCR
	case line[0] == '[':
		return hint.With(errors.New("a JSON array, and not one object per line"), "import what 'bd export' writes, or convert it with: jq -c '.[]'")
	case first && line[0] != '{' && errors.Is(err, errNotObject):
		return hint.With(err, "run 'git ddx bead create --from-file FILE' for a Markdown plan, or 'git ddx plan --from FILE' for any other document")
	}
	return err
}

// readLine is ReadBytes with a limit. A bufio.Scanner would search a long line afresh after each read.
func readLine(r *bufio.Reader) (line []byte, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = r.ReadSlice('\n')
		if len(line)+len(part) > MaxFileSize {
			return nil, errTooLarge
		}
		line = append(line, part...)
	}
	return line, err
}

// Add adds one row with bd's keys, or with the other names that [Incoming.Read] knows. It changes the row.
func (in *Incoming) Add(place Place, row Fields) error {
	in.Dolt = in.Dolt || slices.ContainsFunc([]Key{"_type", "_schema", "dependency_count"}, func(key Key) bool { return row[key] != nil })
	switch kind := cmp.Or(row.Text("_type"), "issue"); {
	case row["_schema"] != nil && row[KeyID] == nil:
		in.Skipped = append(in.Skipped, Skip{place, "", "a header"})
		return nil
	case kind != "issue":
		in.Skipped = append(in.Skipped, Skip{place, "", fmt.Sprintf("a %.40s, not an issue", kind)})
		return nil
	}
	b, err := convertRow(row)
	if err != nil {
		return fmt.Errorf("%s: %w", place, err)
	}
	in.keep(Arrival{place, b})
	return nil
}

// keep adds a row. Of two rows with one ID, which a merge can leave, the newer wins in either order.
func (in *Incoming) keep(a Arrival) {
	i, repeated := in.index[a.ID]
	if !repeated {
		if in.index == nil {
			in.index = map[ID]int{}
		}
		in.index[a.ID], in.Beads = len(in.Beads), append(in.Beads, a)
		return
	}
	if kept := in.Beads[i]; cmp.Or(a.UpdatedAt.Compare(kept.UpdatedAt), bytes.Compare(a.whole().Append(nil), kept.whole().Append(nil))) > 0 {
		in.Beads[i], a = a, kept
	}
	in.Skipped = append(in.Skipped, Skip{a.Place, a.ID, "another row has this ID and is at least as new"})
}
