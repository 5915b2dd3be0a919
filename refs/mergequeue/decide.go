// Package mergequeue decides what a worker does about its results in a merge queue. It reads no
// clock and touches nothing.
//
// Each result is checked on top of all those ahead of it, and they land in order. A failure counts
// only at the head of the queue, where nothing but the base is below it.
package mergequeue

// Fit says whether a change can be put on top of those ahead of it.
type Fit int

// The kinds of Fit. A change that does not fit is left out of what the others build on.
const (
	Fits Fit = iota
	ClashesAhead
	ClashesBase
)

// Verdict is what is known of the tree that an entry would land as.
type Verdict int

// The verdicts.
const (
	Unchecked Verdict = iota
	Passed
	Failed
)

// Job is what is running in an entry's workspace.
type Job int

// The kinds of Job.
const (
	Idle Job = iota
	Current
	Stale // it checks a tree that the entry would no longer land as
)

// Entry is a result in the queue, or one of ours that would come last in it.
type Entry struct {
	Fit Fit
	// The rest is known only if Ours is set.
	Ours   bool
	Placed bool
	// Crowded is set if so many other workers are at work that landing without a place would probably lose a race.
	Crowded bool
	Verdict Verdict
	Job     Job
}

// Action is what to do about an entry now.
type Action int

// The actions.
const (
	Wait    Action = iota
	Join           // get a place
	Cancel         // stop its job
	Try            // check it on top of those ahead, and blame nobody
	Judge          // check it on the base; a failure ends it
	Rebuild        // apply it to the base afresh; a conflict ends it
	Land           // with the others that land, in one push
)

// Limits bound the checking of results that may not land as they are.
type Limits struct {
	Window Window
	// Checks is how many of ours may be checked at once; 0 is no limit.
	Checks int
}

// Decide returns an action for each entry.
func Decide(entries []Entry, limits Limits) []Action {
	actions := make([]Action, len(entries))
	ahead, checking, landing := 0, 0, false
	for i, e := range entries {
		switch {
		case !e.Ours:
		case e.Job == Stale:
			actions[i] = Cancel
		case e.Job == Current:
			checking++
		case e.Fit == ClashesBase:
			actions[i] = Rebuild
		case e.Fit == Fits && e.Verdict == Passed && ahead == 0 && (e.Placed || !e.Crowded):
			actions[i], landing = Land, true
			continue
		case !e.Placed:
			actions[i] = Join
		case e.Fit != Fits || e.Verdict == Passed:
		case ahead == 0 && !landing:
			actions[i] = Judge
			checking++
		case e.Verdict == Unchecked && ahead < limits.Window.Size() && (limits.Checks == 0 || checking < limits.Checks):
			actions[i] = Try
			checking++
		}
		if e.Fit == Fits {
			ahead++
		}
	}
	return actions
}
