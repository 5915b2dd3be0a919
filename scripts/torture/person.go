package main

import (
	"fmt"
	"math/rand/v2"
)

// holds are the ways in which a person sets a bead aside, each with the command that lifts it.
var holds = [][2]string{
	{"stop $1", "bead unblock $1"},
	{"bead block $1 --reason Wait", "bead unblock $1"},
	{"bead update $1 --defer 2099-01-01", "bead update $1 --defer ''"},
	{"bead update $1 --assignee Nobody", "bead update $1 --assignee ''"},
}

// decideAll answers each open question, and gives the verdict in $1 on each result that waits.
const decideAll = `git ddx status |
	sed -n -e 's/^ *\$ \(git ddx answer .*\) TEXT$/\1 Yes/p' -e "s/^ *[$] git ddx review approve /git ddx review $1 /p" | sh 2>&1 || true`

// landedAgainstAHold prints the landings whose parent has the bead set aside. Only one person does that, so those
// lines of a file are in order, and a bead has one hold at a time.
const landedAgainstAHold = `git log --format='%H %(trailers:key=Closes,valueonly,separator=%x20)' --grep=^Closes: main | while read -r commit id; do
		git show $commit^:.ddx/beads/$id.jsonl | tail -n +2 | grep -e '"status"' -e defer_until -e assignee | tail -n 1 |
			grep -e '"blocked"' -e 2099- -e Nobody | sed "s/^/$commit /"
	done`

// person answers, reviews, sets beads aside and lets them go on, whatever the workers are doing to them.
func (r *round) person(random *rand.Rand) {
	r.userOrDisk.Lock()
	defer r.userOrDisk.Unlock()
	id := fmt.Sprint("task-", 1+random.IntN(beadsPerRound))
	switch lift, held := r.held[id]; {
	case r.tight: // 'git commit -a' would take the bead's file in
	case random.IntN(2) == 0:
		verdict := []string{"approve", "approve", "reject --reason No"}[random.IntN(3)]
		if out, _ := r.Sh(r.clones[random.IntN(len(r.clones))], decideAll, verdict); out != "" {
			r.count("answers and verdicts")
			r.log("%s", out)
		}
	case held:
		if _, err := r.Sh(r.clones[0], "git ddx "+lift, id); err == nil {
			delete(r.held, id)
		}
	default:
		hold := holds[random.IntN(len(holds))]
		r.held[id] = hold[1]
		r.count("beads set aside")
		_, _ = r.Sh(r.clones[0], "git ddx "+hold[0], id) // it may have landed
	}
}

// liftHolds lets every bead go on.
func (r *round) liftHolds() {
	for id, lift := range r.held {
		out, _ := r.Sh(r.clones[0], "exec 2>&1; git ddx "+lift, id) // one that has landed cannot be unblocked
		r.log("%s", out)
	}
}
