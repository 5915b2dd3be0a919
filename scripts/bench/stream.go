package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
)

// stream is the input of git fast-import. A failed write is reported when it is flushed.
type stream struct{ out *bufio.Writer }

func (s stream) commit(ref string, seconds int, message string) {
	_, _ = fmt.Fprintf(s.out, "commit %s\ncommitter Ann <ann@example.com> %d +0000\ndata %d\n%s\n", ref, seconds, len(message), message)
}

// file adds a file to the last commit.
func (s stream) file(path, content string) {
	_, _ = fmt.Fprintf(s.out, "M 644 inline %s\ndata %d\n%s\n", path, len(content), content)
}

// writeStream saves what fill writes as "<dir>.stream".
// Not in memory: a child's peak size is reported as at least its parent's.
func writeStream(dir string, fill func(stream)) error {
	file, err := os.Create(dir + ".stream")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	fill(stream{out})
	return errors.Join(out.Flush(), file.Close())
}
