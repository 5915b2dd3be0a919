package queue

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// keyring gives each closing the key by which a reopening names it. A key survives rebases and
// cherry-picks: it is the attempt that landed the commit, or else a fingerprint of the commit. A
// person's commit that is made on top of its like closes the bead anew, so its key is numbered.
type keyring struct {
	repo  *gitstore.Repo
	known *history
	added map[bead.ID][]sighting
}

// sighting is a closing whose key has not been numbered yet.
type sighting struct {
	Closing
	subject  string
	byPerson bool
}

func (k keyring) add(id bead.ID, c gitstore.Commit) {
	s := sighting{Closing: Closing{Key: string(closedIn(c.Message, id)), Commit: c.ID, Time: c.Time}, subject: Fingerprint(c.Subject())}
	if s.byPerson = s.Key == ""; s.byPerson {
		s.Key = Fingerprint(c.Author.Email, c.Time.String(), c.Message)
	}
	k.added[id] = append(k.added[id], s)
}

// lines returns the history's line for each closing that was added.
func (k keyring) lines() (lines []string, err error) {
	for id, sightings := range k.added {
		all := k.known.closings(id)
		for _, s := range sightings {
			all = append(all, s.Closing)
		}
		for _, s := range sightings {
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

func (k keyring) numbered(c Closing, all []Closing) (string, error) {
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
