package gitstore

import (
	"context"
	"fmt"
	"strings"
)

// Blame returns a line of a file in the working tree, and the commit that last changed it. That is ""
// if the line is not committed. The path is relative to the top.
func (r *Repo) Blame(ctx context.Context, file string, line int) (commit OID, text string, err error) {
	out, err := r.git(ctx, "blame", "--porcelain", "--no-textconv", fmt.Sprintf("-L%d,%[1]d", line), "--", file)
	if err != nil {
		return "", "", err
	}
	id, _, _ := strings.Cut(out, " ")
	_, text, _ = strings.Cut(out, "\n\t")
	if strings.Trim(id, "0") == "" {
		id = ""
	}
	return OID(id), strings.TrimSuffix(text, "\r"), nil
}
