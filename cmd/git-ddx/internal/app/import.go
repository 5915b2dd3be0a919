package app

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/git-ddx/git-ddx/exec/setup"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// ImportRequest says what to import. The zero value takes the other trackers' files in the repository.
type ImportRequest struct {
	// Files are paths. The path "-" stands for Stdin.
	Files  []string
	Stdin  io.Reader
	DryRun bool
}

// Imported is what an import did, or would do.
type Imported struct {
	Report queue.ImportReport
	// Sources names the files that were read, and Empty says that they held no beads.
	Sources []string
	Empty   bool
	// Dolt says that a file is an export of bd's database, and so may be stale.
	Dolt bool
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
	incoming, sources, err := readIncoming(repo, request)
	if err != nil {
		return Imported{}, err
	}
	ledger, err := refs.Open(ctx, repo, true)
	if err != nil {
		return Imported{}, err
	}
	report, err := queue.New(repo, ledger).Import(ctx, incoming, request.DryRun)
	if err != nil {
		return Imported{}, err
	}
	imported := Imported{Report: report, Sources: sources, Empty: len(incoming.Beads) == 0, Dolt: incoming.Dolt}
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

func readIncoming(repo *gitstore.Repo, request ImportRequest) (_ *bead.Incoming, sources []string, err error) {
	dir, files := "", request.Files
	if len(files) == 0 {
		dir = repo.Root
		if files, err = bead.FindImports(dir); err != nil {
			return nil, nil, err
		}
	}
	var incoming bead.Incoming
	for _, name := range files {
		if name == "-" {
			name = "stdin"
			err = incoming.Read(name, request.Stdin)
		} else {
			err = readImportFile(&incoming, name, filepath.Join(dir, name))
		}
		if err != nil {
			return nil, nil, err
		}
		sources = append(sources, name)
	}
	return &incoming, sources, nil
}

func readImportFile(incoming *bead.Incoming, name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err := incoming.Read(name, file); err != nil {
		return err
	}
	incoming.Dolt = incoming.Dolt || bead.BesideDolt(path)
	return nil
}
