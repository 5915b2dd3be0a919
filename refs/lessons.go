package refs

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/cespare/xxhash/v2"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

// A lesson expires when it has not come up for so long, or for so many beads.
const (
	lessonLife  = 60 * 24 * time.Hour
	lessonBeads = 100
)

// Lesson is a fault that reviews have found.
type Lesson struct {
	ID   string `json:"id"`
	Text string `json:"text"`
	// Beads are those that it came up on, oldest first, and Last is when it last did.
	Beads []bead.ID `json:"beads"`
	Last  time.Time `json:"last"`

	// age is how many beads have been worked since.
	age int
}

// Learnt reports whether the lesson has come up often enough to tell implementers.
func (l Lesson) Learnt() bool { return len(l.Beads) > 1 }

// lessonID is the same for texts that differ only in case, spaces and punctuation.
func lessonID(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	return fmt.Sprintf("%08x", xxhash.Sum64String(strings.Join(words, " "))>>32)
}

// Lessons returns those that have not expired or been dropped, the commonest and then the latest first. That is each
// that a reviewer has worded, and each summary that two beads had and that no lesson which is learnt stands for.
func (e Experience) Lessons(now time.Time) []Lesson {
	worded := e.gather(func(m life.Remark) string { return m.Lesson })
	repeated := e.gather(func(m life.Remark) string {
		if worded[lessonID(m.Lesson)].Learnt() || e.Dropped[lessonID(m.Lesson)] {
			return ""
		}
		return m.Summary
	})
	for id, lesson := range repeated {
		if lesson.Learnt() && !worded[id].Learnt() {
			worded[id] = lesson
		}
	}
	lessons := slices.DeleteFunc(slices.Collect(maps.Values(worded)), func(l Lesson) bool {
		return e.Dropped[l.ID] || l.age >= lessonBeads || now.Sub(l.Last) >= lessonLife
	})
	slices.SortFunc(lessons, func(a, b Lesson) int {
		return cmp.Or(len(b.Beads)-len(a.Beads), a.age-b.age, cmp.Compare(a.ID, b.ID))
	})
	return lessons
}

// gather groups the remarks by one of their texts.
func (e Experience) gather(textOf func(life.Remark) string) map[string]Lesson {
	groups := map[string]Lesson{}
	for i, b := range e.Beads {
		for _, remark := range b.Remarks {
			text := textOf(remark)
			id := lessonID(text)
			if id == lessonID("") {
				continue
			}
			beads := slices.Compact(append(groups[id].Beads, b.ID))
			groups[id] = Lesson{
				ID: id, Text: cmp.Or(groups[id].Text, text), Beads: beads, Last: remark.At,
				age: len(e.Beads) - 1 - i,
			}
		}
	}
	return groups
}
