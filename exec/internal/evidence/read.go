package evidence

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/secret"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Read returns one file of an attempt, with an agent's log as a transcript. The error
// matches gitstore.ErrMissing if the attempt never had the file, or this clone no longer has it.
func Read(p run.Project, id bead.ID, attempt life.AttemptID, file refs.File) (string, error) {
	data, err := p.Ledger.Evidence(id, attempt, file)
	text := string(data)
	if errors.Is(err, gitstore.ErrMissing) { // the attempt is running, or archived
		if data, err = os.ReadFile(FolderOf(p.Repo, attempt).Path(file)); errors.Is(err, fs.ErrNotExist) {
			return "", gitstore.ErrMissing
		}
		text = secret.New(os.Environ()).Mask(string(data))
	}
	if file == refs.AgentLogFile || file == refs.ReviewLogFile {
		text = harness.Readable(text)
	}
	return text, err
}

// CopyHere keeps the logs of another clone's attempt in this clone's folder for it.
func CopyHere(p run.Project, result refs.Result) error {
	folder := FolderOf(p.Repo, result.AttemptID)
	if _, err := os.Stat(folder.Path(refs.ResultFile)); err == nil {
		return nil
	}
	for _, file := range append(logFiles(), refs.ReviewFile, refs.ResultFile) {
		content, err := p.Ledger.Evidence(result.BeadID, result.AttemptID, file)
		if err == nil {
			err = folder.Write(file, string(content))
		}
		if err != nil && !errors.Is(err, gitstore.ErrMissing) {
			return err
		}
	}
	return nil
}

// MaxAccount is how much of what an implementer said reaches the next one.
const MaxAccount = 32 << 10

// LastWords returns the end of the implementer's log, as a transcript.
func (f Folder) LastWords(masker *secret.Masker) string {
	const length = 2 << 10
	data, _ := os.ReadFile(f.Path(refs.AgentLogFile))
	text := strings.TrimSpace(masker.Mask(harness.Readable(string(data))))
	return strings.ToValidUTF8(text[max(len(text)-length, 0):], "")
}

// DiffSoFar returns what an attempt that is running in this clone has changed, masked as its live logs are.
func DiffSoFar(ctx context.Context, p run.Project, attempt life.AttemptID) (diff string, err error) {
	for _, data := range workspace.Journals(p.Repo) {
		var e entry
		switch {
		case json.Unmarshal(data, &e) != nil || e.Result.AttemptID != attempt:
			continue
		case e.Activity.Phase == run.Implementing:
			diff, err = gitstore.Peek(ctx, e.Root, e.GitDir, e.Start.Base, e.Start.Included)
		case e.Result.ResultRev != "":
			diff, err = p.Repo.Diff(ctx, e.Result.ResultRev+"^", e.Result.ResultRev)
		}
		return secret.New(os.Environ()).Mask(diff), err
	}
	return "", nil
}
