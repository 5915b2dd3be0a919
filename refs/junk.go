package refs

import (
	"errors"
	"fmt"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// errJunk matches a ref of ours that points at something which no release of git-ddx wrote.
var errJunk = errors.New("not a git-ddx")

func junk(kind string) error { return fmt.Errorf("%w %s record", errJunk, kind) }

// asJunk counts a missing object or file as junk too.
func asJunk(kind string, err error) error {
	if errors.Is(err, gitstore.ErrMissing) {
		return fmt.Errorf("%w: %w", junk(kind), err)
	}
	return err
}

// blame names the ref that an error came from: ours, or the remote's if only that is at id. If the
// ref is junk, the hint is the command that deletes it.
func (l *Ledger) blame(name string, p pair, id gitstore.OID, err error) error {
	where, remedy := Namespace+name, "git update-ref -d "+hint.Word(Namespace+name)
	if id == p.remote {
		where = fmt.Sprintf("%s on '%s'", l.Prefix()+name, l.Remote())
		push := "git push " + hint.Word(l.Remote()) + " --delete " + hint.Word(l.Prefix()+name)
		if id == p.local {
			remedy += " && " + push
		} else {
			remedy = push
		}
	}
	if err = fmt.Errorf("%s: %w", where, err); errors.Is(err, errJunk) {
		return hint.With(err, "to delete it, run: %s", remedy)
	}
	return err
}

// skip names a ref that is left out of the work at hand.
func (l *Ledger) skip(err error) { l.repo.Warn(fmt.Errorf("skipping %w", err)) }

// sound returns the sides of a pair that pass a check, and the failure of one that does not.
func (l *Ledger) sound(name string, p pair, check func(gitstore.OID) error) (kept pair, failure error) {
	kept = p
	for _, side := range []*gitstore.OID{&kept.local, &kept.remote} {
		if *side == "" {
			continue
		}
		if err := check(*side); err != nil {
			failure = errors.Join(failure, l.blame(name, p, *side, err))
			*side = ""
		}
		if p.local == p.remote {
			return pair{kept.local, kept.local}, failure
		}
	}
	return kept, failure
}

// wellNamed reports whether a ref is as deep as its folder requires. A folder that this release
// does not know may hold anything.
func wellNamed(name string) bool {
	folder, _, _ := strings.Cut(name, "/")
	switch depth := strings.Count(name, "/"); folder + "/" {
	case archiveName + "/":
		return depth == 0
	case claimsDir, landingDir, attachmentsDir:
		return depth == 1
	case attemptsDir, iterationsDir:
		return depth == 2
	}
	return true
}
