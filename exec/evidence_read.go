package exec

import (
	"errors"
	"io/fs"
	"os"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/secret"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
)

// ReadEvidence returns one file of an attempt, with an agent's log as a transcript. The error
// matches gitstore.ErrMissing if the attempt never had the file, or this clone no longer has it.
func ReadEvidence(p Project, id bead.ID, attempt refs.AttemptID, file refs.File) (string, error) {
	data, err := p.Ledger.Evidence(id, attempt, file)
	text := string(data)
	if errors.Is(err, gitstore.ErrMissing) { // the attempt is running, or archived
		if data, err = os.ReadFile(evidenceOf(p.Repo, attempt).path(file)); errors.Is(err, fs.ErrNotExist) {
			return "", gitstore.ErrMissing
		}
		text = secret.New(os.Environ()).Mask(string(data))
	}
	if file == refs.AgentLogFile || file == refs.ReviewLogFile {
		text = harness.Readable(text)
	}
	return text, err
}
