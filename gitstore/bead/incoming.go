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

// FindImports returns the files in which bd, br and DDx keep a working tree's beads.
func FindImports(root string) ([]string, error) {
	var found []string
	// bd's older files can linger beside the current one.
	for _, candidates := range [][]string{{".beads/issues.jsonl", ".beads/beads.jsonl", ".beads/bd.jsonl"}, {".ddx/beads.jsonl"}} {
		for _, name := range candidates {
			if info, err := os.Stat(filepath.Join(root, name)); err == nil && info.Size() > 0 {
				found = append(found, name)
				break
			}
		}
	}
	if len(found) == 0 {
		return nil, hint.With(errors.New("found no beads in .beads/issues.jsonl or .ddx/beads.jsonl"),
			"run 'bd export --all -o .beads/issues.jsonl' or 'br sync --flush-only' first, or name the file")
	}
	return found, nil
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

	index map[ID]int
}

// Read adds the rows of a bd, br or DDx file. Its error names the file and the line.
func (in *Incoming) Read(name string, r io.Reader) error {
	if file, ok := r.(fs.File); ok {
		switch info, err := file.Stat(); {
		case err != nil:
		case info.IsDir():
			return hint.With(fmt.Errorf("%s is a folder", name), "name a file in it, such as .beads/issues.jsonl")
		case info.Size() > MaxImportSize:
			return fmt.Errorf("%s: %w", name, errImportTooLarge)
		}
	}
	lines, size := bufio.NewReaderSize(decoded(r), 1<<16), 0
	for place := (Place{name, 1}); ; place.Line++ {
		line, err := readLine(lines)
		size += len(line)
		if size > MaxImportSize {
			return fmt.Errorf("%s: %w", name, errImportTooLarge)
		}
		last := errors.Is(err, io.EOF)
		if last {
			err = nil
		}
		line = trimLine(line)
		if err == nil && len(line) > 0 {
			err = in.add(place, line)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		if last {
			return nil
		}
	}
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

func (in *Incoming) add(place Place, line []byte) error {
	if line[0] == '[' {
		return hint.With(errors.New("a JSON array, and not one object per line"), "import what 'bd export' writes, or convert it with: jq -c '.[]'")
	}
	row, err := parseLine(line)
	if err != nil {
		return err
	}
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
		return err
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
