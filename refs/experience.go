package refs

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// remembered is how many of the latest beads there is learning from.
const remembered = 300

// lessonMark begins the name of an empty record, which says that a lesson is dropped. No bead's ID has a space.
const lessonMark = "lesson "

// Experience is what all clones have learnt, as last fetched.
type Experience struct {
	// Beads are the latest that have any, oldest first.
	Beads []BeadExperience
	// Dropped holds the IDs of the lessons that people have removed.
	Dropped map[string]bool
}

// BeadExperience is that of one bead.
type BeadExperience struct {
	ID bead.ID
	life.Experience
}

// Experience reads the claims and the archive. An unreadable record is reported with its bead, not here.
func (l *Ledger) Experience() (Experience, error) {
	all, err := l.archivedExperience()
	if err != nil {
		return Experience{}, err
	}
	pairs, err := l.pairs(claimsDir)
	found := Experience{Dropped: map[string]bool{}}
	for name, p := range pairs {
		own, _ := recall(&l.experience, p.local+":"+p.remote, func() (life.Experience, error) {
			c, _, err := l.resolve(name, p)
			return c.Experience, err
		})
		if id, isLesson := strings.CutPrefix(string(beadOf(name)), lessonMark); isLesson {
			found.Dropped[id] = true
		} else if !own.Latest().IsZero() {
			all[beadOf(name)] = own
		}
	}
	times := make([]period, 0, len(all))
	for id, own := range all {
		times = append(times, period{bead: id, start: own.Latest().UnixMilli()})
	}
	slices.SortFunc(times, func(a, b period) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.bead, b.bead))
	})
	for _, p := range times[max(len(times)-remembered, 0):] {
		found.Beads = append(found.Beads, BeadExperience{p.bead, all[p.bead]})
	}
	return found, err
}

// archivedExperience returns that of the latest beads in the archive, in a map of the caller's own.
func (l *Ledger) archivedExperience() (map[bead.ID]life.Experience, error) {
	a, err := l.openArchive()
	if err != nil || len(a.roots) == 0 {
		return map[bead.ID]life.Experience{}, err
	}
	key := "archive:" + a.from.local + ":" + a.from.remote
	latest, err := recall(&l.experience, key, func() (map[bead.ID]life.Experience, error) {
		attempts, err := l.pairs(attemptsDir) // the cache of times keeps only what it is asked for
		if err != nil {
			return nil, err
		}
		periods, err := l.periods(attempts, a)
		slices.SortFunc(periods, func(a, b period) int { return cmp.Compare(b.start, a.start) })
		latest := map[bead.ID]life.Experience{}
		for _, p := range periods[:min(len(periods), remembered+len(attempts))] {
			if record, err := a.bead(p.bead); err == nil && !record.Experience.Latest().IsZero() {
				latest[p.bead] = record.Experience
			}
		}
		return latest, err
	})
	return maps.Clone(latest), err
}

// DropLesson removes a lesson for every clone. The error may match ErrUnshared.
func (l *Ledger) DropLesson(ctx context.Context, id string) error {
	return l.Write(ctx, Change{name: claimName(bead.ID(lessonMark + id)), always: true})
}
