package life

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyTheModelsDoingCountsAgainstItsTier(t *testing.T) {
	ends := func(e Ending) Event {
		e.Power = 3
		return Finished{Token: "t", Rules: rules, Ending: e}
	}
	for name, c := range map[string]struct {
		events []Event
		want   []Grade
	}{
		"landed":           {[]Event{Published{Token: "t"}}, []Grade{Pass}},
		"wrong":            {[]Event{ends(Ending{Cause: Wrong})}, []Grade{Fail}},
		"idle":             {[]Event{ends(Ending{Cause: Idle})}, []Grade{Fail}},
		"a failing base":   {[]Event{ends(Ending{Cause: Wrong, RedBase: "b"})}, []Grade{""}},
		"no verdict":       {[]Event{ends(Ending{Cause: NoVerdict})}, []Grade{""}},
		"a conflict":       {[]Event{ends(Ending{Cause: Conflict})}, []Grade{""}},
		"a crash, excused": {[]Event{ends(Ending{Cause: Crashed}), Outage{}}, []Grade{""}},
		"a rate limit":     {[]Event{ends(Ending{Cause: Outside})}, nil},
		"a split":          {[]Event{ends(Ending{Cause: TooLarge, Parts: &Parts{}})}, nil},
	} {
		ran := Ran{Token: "t", Run: Run{Attempt: "t", Tier: Tier{Power: 3}}}
		r := Record{State: Held{Holder: Holder{Worker: "w", Token: "t"}}}
		for _, event := range append([]Event{ran, ran}, c.events...) {
			var err error
			r, err = Apply(r, event, now)
			require.NoError(t, err, name)
		}
		var grades []Grade
		for _, run := range r.Experience.Runs {
			grades = append(grades, run.Grade)
		}
		assert.Equal(t, c.want, grades, name)
	}
}
