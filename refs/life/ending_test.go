package life

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatFollowsAnAttempt(t *testing.T) {
	later := now.Add(rules.Cooldown)
	kept := func(stage Stage) *Kept { return &Kept{Commit: "abc", Stage: stage} }
	said := Context{Findings: []Finding{{Summary: "wrong"}}}
	ended := func(cause Cause, finished *Kept) Ending {
		return Ending{Cause: cause, Power: 3, Detail: "why", Setback: "how", Finished: finished}
	}
	rejected := ended(Wrong, kept(Unreviewed))
	rejected.Verdict = &Verdict{Findings: said.Findings, Rejected: true}

	for name, c := range map[string]struct {
		before Record
		ending Ending
		want   Record
	}{
		"a rejection escalates at once": {
			Record{}, rejected, Record{Retry: Retry{Attempts: 1, Power: 4, Setback: "how"}, Context: said, Kept: kept(Rework)},
		},
		"no verdict retries only the review": {
			Record{}, ended(NoVerdict, kept(Unreviewed)), Record{Retry: Retry{Attempts: 1, After: later, Setback: "how"}, Kept: kept(Unreviewed)},
		},
		"a failed check keeps earlier findings, and never lowers the power": {
			Record{Retry: Retry{Attempts: 1, Power: 7, Conflicts: 2}, Context: said},
			ended(Wrong, kept(Approved)),
			Record{Retry: Retry{Attempts: 2, Power: 7, Setback: "how"}, Context: said, Kept: kept(Rework)},
		},
		"an invalid result is not built on": {
			Record{Kept: kept(Rework)}, ended(Invalid, kept(Unreviewed)), Record{Retry: Retry{Attempts: 1, Power: 4, Setback: "how"}},
		},
		"no change cools down and escalates": {
			Record{}, ended(Idle, nil), Record{Retry: Retry{Attempts: 1, Idle: 1, Power: 4, After: later, Setback: "how"}},
		},
		"a crash only cools down": {
			Record{Kept: kept(Rework)}, ended(Crashed, nil), Record{Retry: Retry{Attempts: 1, After: later, Setback: "how"}, Kept: kept(Rework)},
		},
		"the last attempt parks": {
			Record{Retry: Retry{Attempts: 3}},
			ended(Crashed, nil),
			Record{State: Parked{OutOfAttempts, "parked after attempt 4 of 4: why"}, Retry: Retry{Attempts: 4, Setback: "how"}},
		},
		"a spent budget parks, whatever ended the attempt": {
			Record{Spent: Spent{USD: 10}},
			ended(Outside, nil),
			Record{State: Parked{OutOfMoney, "parked after costing $10.00, with a budget of $10: why"}, Spent: Spent{USD: 10}},
		},
		"a conflict has a count of its own": {
			Record{Retry: Retry{Attempts: 3}},
			ended(Conflict, kept(Approved)),
			Record{Retry: Retry{Attempts: 3, Conflicts: 1, Setback: "how"}, Kept: kept(Conflicted)},
		},
		"the third conflict declines": {
			Record{Retry: Retry{Conflicts: 2}},
			ended(Conflict, kept(Approved)),
			Record{
				State: Parked{KeptClashing, "3 landings in a row could not be reconciled; the last: why"},
				Retry: Retry{Conflicts: 3, Setback: "how"}, Kept: kept(Conflicted),
			},
		},
		"a fault costs nothing": {
			Record{Retry: Retry{Attempts: 3, Setback: "earlier", After: later}}, ended(Outside, nil), Record{Retry: Retry{Attempts: 3, Setback: "earlier"}},
		},
		"a fault keeps the stage that was reached": {Record{}, ended(Outside, kept(Approved)), Record{Kept: kept(Approved)}},
		"a superseded result loses its approval": {
			Record{}, ended(Superseded, kept(Approved)), Record{Kept: kept(Rework), Retry: Retry{Setback: "how"}},
		},
		"waiting for a person costs nothing": {Record{}, ended(Passed, kept(Human)), Record{State: AwaitingPerson{}, Kept: kept(Human)}},
	} {
		c.before.State, c.want.Rules = Held{Holder: Holder{Worker: "w", Token: "t"}}, rules
		c.want.State = c.want.Unheld()
		got, err := Apply(c.before, Finished{Token: "t", Rules: rules, Ending: c.ending}, now)
		require.NoError(t, err, name)
		got.Experience = Experience{} // which has tests of its own
		assert.Equal(t, c.want, got, name)
	}
}

func TestAnAnswerDoesNotLiftASpentBudget(t *testing.T) {
	asked := Record{State: Parked{For: OpenQuestion}, Context: Context{Question: "Why?"}, Spent: Spent{USD: 11}, Rules: rules}
	got, err := Apply(asked, Answered{Answer{Question: "Why?", Text: "So."}}, now)
	require.NoError(t, err)
	assert.Equal(t, OutOfMoney, got.Parked().For)
}

func TestWhatAnEarlierAttemptGivesBackDoesNotLowerAFreshCount(t *testing.T) {
	earlier, later := AttemptAt(now, "a"), AttemptAt(now, "b")
	r := Record{State: Parked{OutOfMoney, "spent"}, Spent: Spent{USD: 10, Charges: Charges{earlier: 10}}, Rules: rules}
	for _, event := range []Event{Unblocked{}, Charged{Attempt: later, USD: 4}, Charged{Attempt: earlier, USD: 1}} {
		var err error
		r, err = Apply(r.Store().Load("a", nil), event, now)
		require.NoError(t, err)
	}
	assert.InDelta(t, 4, r.Spent.USD, costTolerance)
}

func TestPastItsBudgetAnApprovedResultMayLandButNotBeRedone(t *testing.T) {
	approved := Record{State: Free{}, Kept: &Kept{Commit: "abc", Stage: Approved}, Spent: Spent{USD: 11}}
	for _, onlyLands := range []bool{true, false} {
		got, err := Apply(approved, Claimed{Holder: Holder{Worker: "w", Token: "a"}, Rules: rules, OnlyLands: onlyLands}, now)
		require.NoError(t, err)
		assert.Equal(t, onlyLands, got.Parked() == nil)
	}
}

func TestADeathIsJudgedByTheRulesOfItsClaim(t *testing.T) {
	held := Record{
		State: Held{Holder: Holder{Worker: "w", Token: "a"}, Then: Free{}},
		Retry: Retry{Attempts: 3, Deaths: 3}, Rules: Rules{MaxAttempts: 10},
	}
	got, err := Apply(held, Died{Token: "a", Rules: Rules{MaxAttempts: 4}}, now)
	require.NoError(t, err)
	assert.Equal(t, Free{}, got.State)
}

func TestAWrongClockHoldsNothingForLong(t *testing.T) {
	ahead := now.AddDate(1, 0, 0)
	holder := Holder{Since: ahead, Expires: ahead.Add(time.Hour)}
	firstSeen := func() time.Time { return now }
	assert.False(t, holder.Expired(now.Add(59*time.Minute), firstSeen))
	assert.True(t, holder.Expired(now.Add(time.Hour), firstSeen))

	assert.True(t, Record{Rules: rules, Retry: Retry{After: now.Add(rules.Cooldown)}}.CoolingDown(now))
	assert.False(t, Record{Rules: rules, Retry: Retry{After: ahead}}.CoolingDown(now))
}
