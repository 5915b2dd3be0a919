package queue

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// closingKeys gives each closing the key by which a reopening names it. A key survives rebases and
// cherry-picks: it is the attempt that landed the commit, or else a fingerprint of the commit. A
// person may make a second commit with the same fingerprint on top of the first. That closes the
// bead again, so its key gets a number.
type closingKeys struct {
	repo  *gitstore.Repo
	known *history
	added map[bead.ID][]newClosing
}

// newClosing is a closing whose key has not been numbered yet.
type newClosing struct {
	Closing
	subject  string
	byPerson bool
}

func (k closingKeys) add(id bead.ID, c gitstore.Commit) {
	s := newClosing{Closing: Closing{Key: string(closedIn(c.Message, id)), Commit: c.ID, Time: c.Time}, subject: Fingerprint(c.Subject())}
	s.byPerson = s.Key == ""
	if s.byPerson {
		s.Key = Fingerprint(c.Author.Email, c.Time.String(), c.Message)
	}
	k.added[id] = append(k.added[id], s)
}

// lines returns the history's line for each closing that was added.
func (k closingKeys) lines() (lines []string, err error) {
	for id, newClosings := range k.added {
		all := k.known.closings(id)
		for _, s := range newClosings {
			all = append(all, s.Closing)
		}
		for _, s := range newClosings {
			if s.byPerson {
				if s.Key, err = k.numbered(s.Closing, all); err != nil {
					return nil, err
				}
			}
			lines = append(lines, fact(closes, string(id), string(s.Commit), s.subject, s.Key, strconv.FormatInt(s.Time.Unix(), 10)))
		}
	}
	return lines, nil
}

func (k closingKeys) numbered(c Closing, all []Closing) (string, error) {
	below := map[gitstore.OID]bool{}
	for _, other := range all {
		if other.Commit == c.Commit || !strings.HasPrefix(other.Key, c.Key) {
			continue
		}
		if earlier, err := k.repo.Contains(c.Commit, other.Commit); err != nil {
			return "", err
		} else if earlier {
			below[other.Commit] = true
		}
	}
	if len(below) == 0 {
		return c.Key, nil
	}
	return fmt.Sprintf("%s-%d", c.Key, len(below)+1), nil
}
