package web

import (
	"cmp"
	"slices"

	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// judged is an attempt with what has become of it, which for a result that waited is more than its record says.
type judged struct {
	report.Attempt
	Outcome badge
}

// judgeAll takes a bead's attempts, oldest first.
func judgeAll(view *queue.View, attempts []report.Attempt) []judged {
	all := make([]judged, len(attempts))
	var later []refs.Result
	for i, a := range slices.Backward(attempts) {
		all[i], later = judge(view, a, later), append(later, a.Result)
	}
	return all
}

// judge takes the results that came after an attempt's, newest first.
func judge(view *queue.View, a report.Attempt, later []refs.Result) judged {
	j := judged{a, outcomeOf(a.Result)}
	if a.Status != refs.AwaitingReview {
		return j
	}
	item, err := view.Item(a.BeadID)
	if err != nil { // this branch does not have the bead, so the record is all that is known
		return j
	}
	followed := slices.ContainsFunc(later, func(r refs.Result) bool { return r.BeadID == a.BeadID && r.Status != "" })
	verdict := slices.IndexFunc(later, func(r refs.Result) bool { return r.Resumed == cmp.Or(a.Resumed, a.AttemptID) })
	switch kept := item.Claim.Kept; {
	case verdict >= 0 && later[verdict].Status == refs.ReviewFailed:
		j.Outcome = badge{"rejected", queue.Blocked}
	case verdict >= 0:
		j.Outcome = badge{"approved", queue.Closed}
	case followed:
		j.Outcome = badge{"replaced", queue.Created}
	case closedByCommit(item):
		j.Outcome = badge{"merged", queue.Closed}
	case item.State == queue.Review, item.State != queue.Closed && kept != nil && kept.Stage == life.Human:
		return j
	default:
		j.Outcome = badge{"dropped", queue.Created}
	}
	j.Detail = "" // which said what it waits for
	return j
}

func closedByCommit(item *queue.Item) bool {
	return item.State == queue.Closed && (item.Closing != nil || item.ClosedVia != "")
}

// outcomeOf says how an attempt ended.
func outcomeOf(r refs.Result) badge {
	switch {
	case r.Status == "":
		return badge{"running", queue.InProgress}
	case r.Status == refs.Success:
		return badge{"landed", queue.Closed}
	case r.Status.Closes():
		return badge{words(string(r.Status)), queue.Closed}
	case r.Status == refs.AwaitingReview:
		return badge{"awaiting review", queue.Review}
	case r.Status == refs.Split:
		return badge{"split", queue.Ready}
	case r.Status == refs.NeedsInput:
		return badge{"asked", queue.InProgress}
	case r.Fault != "":
		return badge{"stopped: " + words(string(r.Fault)), queue.Created}
	case r.Status == refs.ReviewFailed && r.Review != nil:
		return badge{"changes requested", queue.Blocked}
	case r.Status == refs.CheckFailed:
		return badge{"check failed", queue.Blocked}
	case r.Status == refs.ValidationFailed:
		return badge{"not allowed", queue.Blocked}
	}
	return badge{words(string(r.Status)), queue.Blocked}
}
