package refs

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Claim is the latest commit on a bead's claim ref. The zero Claim is that of a bead which nobody has tried.
type Claim struct {
	life.Record
	// Order is the merge queue. Only a branch's record has it, and no bead's.
	Order []life.AttemptID
	// Rev is the commit that this was read from.
	Rev gitstore.OID
	// Err is set, by [Ledger.Claims] only, if the record could not be read.
	Err error
}

// storedClaim is the body of a claim's commit message.
type storedClaim struct {
	Version int `json:"version"`
	life.Stored
	Order []life.AttemptID `json:"order,omitempty"`
}

// MarshalJSON returns the claim as it is stored.
func (c Claim) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedClaim{Version, c.Store(), c.Order})
}

// message is the claim as a commit message: a line for 'git log', then the record.
func (c Claim) message() (string, error) {
	subject := "Released"
	switch {
	case c.Holder() != nil:
		subject = "Held by " + strings.Join(strings.Fields(c.Holder().String()), " ")
	case len(c.Order) > 0:
		subject = fmt.Sprintf("Queue of %d", len(c.Order))
	case c.Landing() != nil:
		subject = "Landed as " + c.Landing().Commit.Short()
	}
	record, err := c.MarshalJSON()
	return subject + "\n\n" + string(record), err
}

func (l *Ledger) readStored(id gitstore.OID) (storedClaim, error) {
	return recall(l.memory, id, func() (storedClaim, error) { return l.decodeClaim(id) })
}

func (l *Ledger) decodeClaim(id gitstore.OID) (stored storedClaim, err error) {
	commit, err := l.repo.ReadCommit(id)
	if err != nil {
		return stored, asJunk("claim", err)
	}
	_, record, _ := strings.Cut(commit.Message, "\n\n")
	err = decodeRecord("claim", []byte(record), &stored, &stored.Version)
	return stored, err
}

func (l *Ledger) checkClaim(id gitstore.OID) error {
	_, err := l.readStored(id)
	return err
}

func (l *Ledger) readClaim(name string, rev gitstore.OID) (Claim, error) {
	stored, err := l.readStored(rev)
	if err != nil {
		return Claim{}, err
	}
	lapsed := func(h life.Holder) bool {
		return h.Expired(time.Now(), func() time.Time { return l.firstSeen(name, rev) }) ||
			h.Worker != "" && l.repo.Abandoned(lockOf(h.Worker))
	}
	return Claim{Record: stored.Load(beadOf(name), lapsed), Order: stored.Order, Rev: rev}, nil
}

// firstSeen returns when this clone first read a claim's commit, by its own clock.
func (l *Ledger) firstSeen(name string, rev gitstore.OID) time.Time {
	file := l.repo.StatePath("first-seen", name)
	if noted, _ := os.ReadFile(file); gitstore.OID(noted) == rev {
		if info, err := os.Stat(file); err == nil {
			return info.ModTime()
		}
	}
	_ = gitstore.ReplaceFile(file, []byte(rev)) // without it the lease only lasts longer
	return time.Now()
}

// decodeRecord reads a record, one of whose fields is version. If that fails, the version is read again
// alone, because a newer record may differ in any other way.
func decodeRecord[T storedClaim | Result | archived](kind string, data []byte, into *T, version *int) error {
	err := json.Unmarshal(data, into)
	header := struct{ Version int }{*version}
	switch {
	case err != nil && json.Unmarshal(data, &header) != nil, header.Version < 1:
		return junk(kind)
	case header.Version > Version:
		return fmt.Errorf("%s format %d is newer than this git-ddx reads (%d); upgrade git-ddx",
			kind, header.Version, Version)
	case err != nil:
		return fmt.Errorf("%w: %w", junk(kind), err)
	}
	return nil
}
