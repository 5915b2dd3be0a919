package queue

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/queue/internal/tasklist"
)

// ImportFile says what one file of an import was.
type ImportFile struct {
	// TaskList is set for a JSON document, and not for a tracker's rows.
	TaskList bool
	Warnings []string
}

// ReadImport adds a file to in: the rows of bd, br or DDx, or a JSON document of Ralph, Task Master or gh.
func ReadImport(in *bead.Incoming, name string, r io.Reader) (ImportFile, error) {
	if err := bead.CheckImport(name, r); err != nil {
		return ImportFile{}, err
	}
	text := bufio.NewReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if head, _ := text.Peek(text.Size()); bead.IsCSV(head) {
		return ImportFile{}, fmt.Errorf("%s: %w", name, bead.ErrCSV)
	}
	start, err := firstText(text)
	if err != nil {
		return ImportFile{}, fmt.Errorf("%s: %w", name, err)
	}
	whole := io.MultiReader(bytes.NewReader(start), text)
	if !tasklist.Starts(start) {
		return ImportFile{}, in.Read(name, whole)
	}
	document, err := io.ReadAll(io.LimitReader(whole, bead.MaxFileSize+1))
	if len(document) > bead.MaxFileSize {
		err = errors.New("larger than the limit of 64 MiB for one JSON document")
	}
	var list *tasklist.List
	if err == nil {
		list, err = tasklist.Read(document)
	}
	if err != nil {
		return ImportFile{}, fmt.Errorf("%s: %w", name, err)
	}
	in.Standard = append(in.Standard, bead.Cancelled)
	for _, row := range list.Rows {
		if err := in.Add(bead.Place{File: name, Line: row.Line}, row.Fields); err != nil {
			return ImportFile{}, err
		}
	}
	return ImportFile{TaskList: true, Warnings: list.Warnings}, nil
}

// firstText reads to the end of the first line that is not blank, or a little past the limit for a line.
func firstText(r *bufio.Reader) ([]byte, error) {
	var start []byte
	for blank := true; len(start) <= bead.MaxFileSize; {
		part, err := r.ReadSlice('\n')
		start, blank = append(start, part...), blank && len(bytes.TrimSpace(part)) == 0
		if errors.Is(err, io.EOF) || err == nil && !blank {
			break
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
	return start, nil
}
