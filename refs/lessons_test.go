package refs

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
)

func TestLessons(t *testing.T) {
	now := time.Now()
	said := func(summary, lesson string) []life.Remark {
		return []life.Remark{{Summary: summary, Lesson: lesson, At: now}}
	}
	twice := [][]life.Remark{said("a", "Test it."), said("b", "test it")}
	for name, c := range map[string]struct {
		beads   [][]life.Remark
		later   time.Duration
		dropped string
		want    []string
	}{
		"one lesson": {beads: twice, want: []string{"Test it."}},
		"one summary": {
			beads: [][]life.Remark{said("No test", "Test."), said("no test!", "")},
			want:  []string{"No test"},
		},
		"both, told once": {
			beads: [][]life.Remark{said("a", "Test."), said("a", "Test.")},
			want:  []string{"Test."},
		},
		"twice on one bead": {beads: [][]life.Remark{append(said("a", "Test."), said("b", "Test.")...)}},
		"the commonest first": {
			beads: append(twice, said("", "Test it"), said("x", ""), said("x", "")),
			want:  []string{"Test it.", "x"},
		},
		"not seen for months":   {beads: twice, later: lessonLife},
		"not seen for beads":    {beads: append(twice, make([][]life.Remark, lessonBeads)...)},
		"dropped, with summary": {beads: [][]life.Remark{said("a", "Test."), said("a", "Test.")}, dropped: "Test."},
	} {
		e := Experience{Dropped: map[string]bool{}}
		if c.dropped != "" {
			e.Dropped[lessonID(c.dropped)] = true
		}
		for i, remarks := range c.beads {
			e.Beads = append(e.Beads, BeadExperience{bead.ID(fmt.Sprint(i)), life.Experience{Remarks: remarks}})
		}
		var learnt []string
		for _, lesson := range e.Lessons(now.Add(c.later)) {
			if lesson.Learnt() {
				learnt = append(learnt, lesson.Text)
			}
		}
		assert.Equal(t, c.want, learnt, name)
	}
}
