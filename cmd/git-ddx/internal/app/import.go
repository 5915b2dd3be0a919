package app

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/setup"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// ImportRequest says what to import. The zero value takes the other trackers' files in the repository.
type ImportRequest struct {
	// Files are paths. The path "-" stands for Stdin.
	Files []string
	// From is where the search for those files starts, which goes up to the repository's top. It is the top by default.
	From   string
	Stdin  io.Reader
	DryRun bool
	// IssueLabel, if it is set, takes the open issues with that label from the repository's host, in place of files.
	IssueLabel string
}

// Imported is what an import did, or would do.
type Imported struct {
	Report queue.ImportReport
	// Sources names the files that were read, and Empty says that they held no beads.
	Sources []string
	Empty   bool
	// Dolt says that a file is an export of bd's database, and so may be stale.
	Dolt     bool
	Warnings []string
	// Setup is nil unless the import had to set the repository up.
	Setup *Setup
}

// Setup is the outcome of setting a repository up after an import. The beads stay whatever fails.
type Setup struct {
	Hooks             []setup.Finding
	HooksErr, InitErr error
}

// Import takes over another tracker's beads, all or none. It then sets the repository up if it
// never was, because bead files merge only with git-ddx's attributes.
func Import(ctx context.Context, repo *gitstore.Repo, settings Settings, request ImportRequest) (Imported, error) {
	read, err := readIncoming(ctx, repo, request)
	if err != nil {
		return Imported{}, err
	}
	ledger, err := refs.Open(ctx, repo, true)
	if err != nil {
		return Imported{}, err
	}
	report, err := queue.New(repo, ledger).Import(ctx, &read.incoming, request.DryRun)
	if err != nil {
		return Imported{}, err
	}
	imported := Imported{Report: report, Sources: read.sources, Empty: len(read.incoming.Beads) == 0, Dolt: read.incoming.Dolt, Warnings: read.warnings}
	if !request.DryRun && !setup.Finished(repo.Root) {
		imported.Setup = setUp(ctx, repo, settings)
	}
	return imported, nil
}

// setUp installs the hooks first. Init marks the set-up as finished, so if the process is killed
// before that, the next import repeats both steps.
func setUp(ctx context.Context, repo *gitstore.Repo, settings Settings) *Setup {
	var done Setup
	done.Hooks, done.HooksErr = CompleteHooks(ctx, repo, false)
	_, done.InitErr = setup.Init(ctx, repo, settings.ConfigFile)
	return &done
}

// FindTracker returns the nearest folder, from one within the repository up to its top, that has
// another tracker's files, and their names.
func FindTracker(repo *gitstore.Repo, from string) (dir string, files []string, err error) {
	dir, inside := pathWithin(repo.Root, cmp.Or(from, repo.Root))
	if !inside {
		dir = "."
	}
	for ; ; dir = path.Dir(dir) {
		if files, err = bead.FindImports(filepath.Join(repo.Root, dir)); err == nil || dir == "." {
			return dir, files, err
		}
	}
}

// importReader gathers the files of one import.
type importReader struct {
	incoming          bead.Incoming
	sources, warnings []string
}

func readIncoming(ctx context.Context, repo *gitstore.Repo, request ImportRequest) (*importReader, error) {
	var r importReader
	if request.IssueLabel != "" {
		list, address, err := exec.Issues(ctx, repo, request.IssueLabel)
		if err != nil {
			return nil, err
		}
		return &r, r.read(fmt.Sprintf("the open issues with the label '%s' at %s", request.IssueLabel, address), bytes.NewReader(list))
	}
	if len(request.Files) == 0 {
		dir, files, err := FindTracker(repo, request.From)
		for i := 0; i < len(files) && err == nil; i++ {
			name := path.Join(dir, files[i])
			err = r.readFile(name, filepath.Join(repo.Root, name))
		}
		return &r, err
	}
	for _, name := range request.Files {
		var err error
		if name == "-" {
			err = r.read("stdin", request.Stdin)
		} else {
			err = r.readFile(name, name)
		}
		if archive := bead.ArchiveBeside(name); err == nil && archive != "" {
			err = r.readFile(archive, archive)
		}
		if err != nil {
			return nil, err
		}
	}
	return &r, nil
}

func (r *importReader) readFile(name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	r.incoming.Dolt = r.incoming.Dolt || bead.BesideDolt(path)
	return r.read(name, file)
}

func (r *importReader) read(name string, content io.Reader) error {
	before := len(r.incoming.Beads)
	file, err := queue.ReadImport(&r.incoming, name, content)
	if err != nil {
		return err
	}
	r.sources, r.warnings = append(r.sources, name), append(r.warnings, file.Warnings...)
	var vague []string
	for _, b := range r.incoming.Beads[before:] {
		if file.TaskList && b.Status == bead.Open && b.Type != bead.Epic && b.Text(bead.KeyAcceptance) == "" {
			vague = append(vague, b.Title)
		}
	}
	if len(vague) > 0 {
		r.warnings = append(r.warnings, withoutCriteria(vague))
	}
	return nil
}
