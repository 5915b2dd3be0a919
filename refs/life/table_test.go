package life

import (
	"cmp"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/refs/life/lifetest"
)

var (
	now     = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	rules   = Rules{MaxAttempts: 4, BudgetUSD: 10, Cooldown: 15 * time.Minute}
	ann     = gitstore.Person{Name: "Ann"}
	waiting = Kept{Attempt: "first", Commit: "c", Stage: Human}
	request = Request{Branch: "ddx/a", Rounds: []Round{{Bead: "a", Attempt: "first", Commit: "c"}}}
)

// samples has records in each state, in the order of the table's columns.
func samples() [][]Record {
	byWorker := Holder{Worker: "w", Token: "t"}
	nearly := Retry{Attempts: 3, Deaths: 1}
	return [][]Record{
		{{}, {Kept: &Kept{Attempt: "first", Commit: "c", Stage: Approved}}, {Spent: Spent{USD: 9.5}}},
		{
			{State: Held{Holder: byWorker}},
			{State: Held{Holder: byWorker}, Retry: nearly},
			{State: Held{Holder: byWorker, Lapsed: true}},
			{State: Held{Holder: byWorker, Lapsed: true}, Retry: nearly},
			{State: Held{Holder: Holder{Person: ann, Token: "by hand"}}},
		},
		{
			{State: Parked{For: OutOfAttempts}, Retry: Retry{Attempts: 4}},
			{State: Parked{For: OpenQuestion}, Context: Context{Question: "Why?"}},
		},
		{{State: AwaitingPerson{}, Kept: &waiting}, {State: AwaitingPerson{}, Kept: &waiting, Retry: nearly}},
		{{State: InRequest{request.Landing()}, Request: &request}},
		{{State: Landed{Landing{Key: "first", Commit: "c"}}}},
	}
}

// events has samples of each event, in the order of the table's rows.
func events() [][]Event {
	finished := func(e Ending) Event { return Finished{Token: "t", Rules: rules, Ending: e} }
	return [][]Event{
		{Claimed{Holder: Holder{Worker: "w", Token: "new"}, Rules: rules}, Claimed{Holder: Holder{Person: ann, Token: "new"}}},
		{Renewed{Token: "t"}},
		{Charged{Attempt: "t", USD: 1}},
		{Ran{Token: "t", Run: Run{Attempt: "t", Tier: Tier{Power: 3}}}},
		{Checkpointed{Token: "t", Kept: Kept{Stage: Unreviewed}}},
		{Announced{Token: "t", Queued: &Queued{}}},
		{Released{Token: "t"}},
		{finished(Ending{Cause: Wrong}), finished(Ending{Cause: Passed, Finished: &waiting})},
		{Published{Token: "t"}, Published{Token: "t", Landing: request.Landing()}},
		{RoundAdded{Owner: "a", Branch: "ddx/a", First: true, Round: Round{Bead: "a", Attempt: "t"}}},
		{Died{Token: "t"}, Died{Token: "t", Landing: &Landing{}}},
		{Expired{}},
		{Outage{}},
		{BaseFixed{}},
		{Rebased{To: Landing{Key: "other"}}},
		{Unlanded{Key: "first"}},
		{HostTold{Branch: "ddx/a", Rounds: 1}},
		{SentBack{Owner: "a", Seen: request, Rules: rules}, SentBack{Owner: "a", Seen: request, Rules: Rules{MaxAttempts: 1}}},
		{RequestClosed{Owner: "a", Seen: request}},
		{Answered{Answer{Question: "Why?"}}},
		{Accepted{Seen: waiting}},
		{Rejected{Seen: waiting, Rules: rules}, Rejected{Seen: Kept{Attempt: "first", Commit: "c", Stage: Approved}, Rules: rules}},
		{Stopped{Why: "stopped"}},
		{Redirected{Text: "Go left."}},
		{Unblocked{}},
		{Reopened{InRequest: true}},
		{CooldownCleared{}},
		{Unclaimed{By: ann}},
		{ClosedByHand{By: ann}},
		{ClosedByCommit{By: ann, Landing: Landing{Commit: "new"}}},
	}
}

func stateOf(r Record) string {
	if r.State == nil {
		return "Free"
	}
	return reflect.TypeOf(r.State).Name()
}

// cell lists the other states to which some events take some records.
func cell(t *testing.T, records []Record, events []Event) string {
	var reached []string
	accepted := false
	for _, before := range records {
		before.Rules = rules
		for _, event := range events {
			stored := fmt.Sprintf("%+v %+v", before.Kept, before.Request)
			after, err := Apply(before, event, now)
			assert.Equal(t, stored, fmt.Sprintf("%+v %+v", before.Kept, before.Request), "%T edits the record that it was given", event)
			accepted = accepted || err == nil
			if state := stateOf(after); state != stateOf(before) && !slices.Contains(reached, state) {
				reached = append(reached, state)
			}
		}
	}
	if !accepted {
		return "no"
	}
	return cmp.Or(strings.Join(reached, ", "), "=")
}

func TestTheDocumentedTableIsTrue(t *testing.T) {
	table, covered := "| Event |", []string{}
	for _, records := range samples() {
		table += " " + stateOf(records[0]) + " |"
	}
	table += "\n|" + strings.Repeat("---|", len(samples())+1) + "\n"
	for _, kind := range events() {
		name := reflect.TypeOf(kind[0]).Name()
		table, covered = table+"| `"+name+"` |", append(covered, name)
		for _, records := range samples() {
			table += " " + cell(t, records, kind) + " |"
		}
		table += "\n"
	}
	assert.ElementsMatch(t, lifetest.Events(t), covered, "every event needs a row")
	doc, err := os.ReadFile("../../docs/architecture.md")
	require.NoError(t, err)
	assert.True(t, strings.Contains(string(doc), table+"\n"), "docs/architecture.md must have this table:\n%s", table)
}
