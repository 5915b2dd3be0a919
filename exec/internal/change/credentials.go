package change

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/secret"
	"github.com/git-ddx/git-ddx/gitstore"
)

// maxCredentials is how many of a change's credentials are reported.
const maxCredentials = 20

// Credential is something that a change adds, and that is shaped like a credential.
type Credential struct {
	Path string
	secret.Credential
}

// String says where it is, and not what its value is.
func (c Credential) String() string {
	if c.Line == 0 {
		return fmt.Sprintf("the name of %s looks like %s", c.Path, c.Kind)
	}
	return fmt.Sprintf("%s:%d holds what looks like %s", c.Path, c.Line, c.Kind)
}

// Same reports whether two credentials have one value.
func (c Credential) Same(other Credential) bool { return slices.Equal(c.Parts, other.Parts) }

// CredentialsIn lists those that a commit adds and that its parent has in no file. The empty ID adds none.
func CredentialsIn(ctx context.Context, repo *gitstore.Repo, id gitstore.OID) (added []Credential, err error) {
	changes, err := ChangesIn(repo, id)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, change := range changes {
		found, err := gained(repo, change)
		if err != nil {
			return nil, fmt.Errorf("cannot look for credentials in %s: %w", change.Path, err)
		}
		for _, credential := range found {
			value := strings.Join(credential.Parts, "\n")
			onBranch, known := seen[value]
			if !known {
				if onBranch, err = repo.Holds(ctx, id+"^", credential.Parts); err != nil {
					return nil, err
				}
				seen[value] = onBranch
			}
			if !onBranch {
				added = append(added, Credential{change.Path, credential})
			}
			if len(added) == maxCredentials {
				return added, nil
			}
		}
	}
	return added, nil
}

// gained lists the credentials that one file has after a change, and did not have before.
func gained(repo *gitstore.Repo, change gitstore.Change) ([]secret.Credential, error) {
	found, err := scanFile(repo, change.New)
	if change.Old.ID == "" {
		for _, inName := range secret.Scan([]byte(change.Path)) {
			inName.Line = 0
			found = append(found, inName)
		}
	}
	if err != nil || len(found) == 0 {
		return nil, err
	}
	old, err := scanFile(repo, change.Old)
	had := map[string]bool{}
	for _, credential := range old {
		had[strings.Join(credential.Parts, "\n")] = true
	}
	return slices.DeleteFunc(found, func(c secret.Credential) bool { return had[strings.Join(c.Parts, "\n")] }), err
}

// scanFile passes over a file that is too large to land.
func scanFile(repo *gitstore.Repo, file gitstore.Entry) ([]secret.Credential, error) {
	if file.ID == "" || file.Mode == gitstore.ModeSubmodule {
		return nil, nil
	}
	if size, err := repo.ObjectSize(file.ID); err != nil || size > MaxBlob {
		return nil, err
	}
	content, err := repo.ReadObject(file.ID)
	if stored := repo.LFSObject(content); stored != "" {
		content, _ = readAtMost(stored, MaxBlob) // one that this clone lacks, it cannot push either
	}
	return secret.Scan(content), err
}

func readAtMost(name string, size int64) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, size))
}
