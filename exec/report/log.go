package report

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
)

// Log returns the attempts that ended since a time, newest first: those at the bead that a user
// means by typed, or all if that is empty. warn is told of records that cannot be read.
func Log(p run.Project, typed string, since time.Time, warn func(string)) ([]refs.Result, error) {
	id, lookupErr := findBead(p, typed)
	if lookupErr != nil && (id == "" || !errors.Is(lookupErr, bead.ErrNotFound)) {
		return nil, lookupErr
	}
	found, err := results(p, id, warn)
	if lookupErr != nil && len(found) == 0 { // attempts outlive a bead that was deleted
		return nil, lookupErr
	}
	found = slices.DeleteFunc(append([]refs.Result{}, withoutErrands(found)...), func(r refs.Result) bool {
		return r.Ended().Before(since)
	})
	slices.Reverse(found)
	return found, err
}

// findBead returns what was typed, with the error, if no bead goes by it.
func findBead(p run.Project, typed string) (bead.ID, error) {
	if typed == "" {
		return "", nil
	}
	view, err := p.Queue.View()
	if err != nil {
		return "", err
	}
	item, err := view.Find(typed)
	if err != nil {
		return bead.ID(strings.TrimSpace(typed)), err
	}
	return item.ID, nil
}

// ParseSince reads a local date or time, or a length of time before now. The empty text is the zero time.
func ParseSince(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	switch strings.ToLower(text) {
	case "today":
		return midnight, nil
	case "yesterday":
		return midnight.AddDate(0, 0, -1), nil
	}
	if d, err := config.ParseDuration(text); err == nil {
		return now.Add(-time.Duration(d)), nil
	}
	// Git's own spellings too: "2 weeks ago" and "2.weeks".
	if m := regexp.MustCompile(`^(\d{1,4})[ .]?(minutes?|hours?|days?|w|weeks?)(?:[ .]ago)?$`).FindStringSubmatch(strings.ToLower(text)); m != nil {
		n, _ := strconv.Atoi(m[1])
		unit := map[byte]time.Duration{'m': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour, 'w': 7 * 24 * time.Hour}[m[2][0]]
		return now.Add(-time.Duration(n) * unit), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04"} {
		if t, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("'%s' is not a time such as 12h, 7d, yesterday or 2027-01-31", text)
}
