package report

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Kind is the reason for which something waits for a person.
type Kind string

// The kinds of need.
const (
	Damaged  Kind = "damaged"  // a bead's file or claim cannot be read
	Cycle    Kind = "cycle"    // beads wait for each other
	Stopped  Kind = "stopped"  // the last attempt met a fault that will not pass by itself
	Approved Kind = "approved" // a result passed, and could not land
	Review   Kind = "review"   // a result waits for a person's verdict
	Merge    Kind = "merge"    // a result is on a branch of its own
	Pull     Kind = "pull"     // a result is on the remote's copy of this branch
	Parked   Kind = "parked"   // the loop has run out of attempts
	Declined Kind = "declined" // landings kept conflicting
	Blocked  Kind = "blocked"  // a person set it aside
	Question Kind = "question" // an agent has asked something
	Proposal Kind = "proposal" // an agent has filed a bead that is not worked until it is accepted
	Epic     Kind = "epic"     // all of an epic's children are closed
)

func (k Kind) rank() int {
	return slices.Index([]Kind{Damaged, Cycle, Stopped, Question, Approved, Review, Merge, Pull, Parked, Declined, Proposal, Epic, Blocked}, k)
}

// Need is something that waits for a person.
type Need struct {
	Kind Kind `json:"kind"`
	Entry
	// Commands are lines of shell to run in the project, in order.
	Commands []string `json:"commands"`
	// HoldsUp counts the open beads that wait for this one, themselves or through others.
	HoldsUp int `json:"holds_up"`
	// PullRequest is the address of the request that waits to be merged, if there is one.
	PullRequest string `json:"pull_request,omitempty"`
	// Item is the bead as it was read, and Last its latest attempt. Both are zero for a need that is not one bead's.
	Item *queue.Item    `json:"-"`
	Last life.AttemptID `json:"-"`
}

// rankNeeds puts first what stops all work, then what holds up the most beads, and then what is quickest to settle.
func rankNeeds(needs []Need, open []*queue.Item) {
	waiting := map[bead.ID][]bead.ID{}
	for _, item := range open {
		for _, on := range item.HeldBy {
			waiting[on] = append(waiting[on], item.ID)
		}
		// An epic is no work that is held up, but what waits for the epic is.
		if parent := item.Parent(); parent != "" {
			waiting[item.ID] = append(waiting[item.ID], parent)
		}
	}
	isParent := map[bead.ID]bool{}
	for _, item := range open {
		isParent[item.Parent()] = true
	}
	for i, need := range needs {
		reached := map[bead.ID]bool{need.BeadID: true}
		for next := slices.Clone(waiting[need.BeadID]); len(next) > 0; next = next[1:] {
			if id := next[0]; !reached[id] {
				reached[id], next = true, append(next, waiting[id]...)
				if !isParent[id] {
					needs[i].HoldsUp++
				}
			}
		}
	}
	urgency := func(n Need) int { return min(n.Kind.rank(), Question.rank()) }
	slices.SortStableFunc(needs, func(a, b Need) int {
		return cmp.Or(cmp.Compare(urgency(a), urgency(b)), cmp.Compare(b.HoldsUp, a.HoldsUp),
			cmp.Compare(a.Kind.rank(), b.Kind.rank()))
	})
}

// brokenFiles returns the needs that are not one readable bead's.
func brokenFiles(p run.Project, view *queue.View) ([]Need, error) {
	damaged, err := view.Damaged()
	if err != nil {
		return nil, err
	}
	needs := []Need{}
	for _, file := range damaged {
		needs = append(needs, Need{
			Kind: Damaged, Entry: Entry{BeadID: file.ID, Why: file.Error()},
			Commands: []string{"${EDITOR:-vi} " + hint.Word(filepath.Join(p.Repo.Root, file.Path))},
		})
	}
	cycles, err := view.Cycles()
	for _, cycle := range cycles {
		needs = append(needs, Need{
			Kind:     Cycle,
			Entry:    Entry{BeadID: cycle[0], Why: "these wait for each other: " + cycle.String()},
			Commands: []string{"git ddx bead dep remove " + hint.Word(cycle[0]) + " " + hint.Word(cycle[1])},
		})
	}
	return needs, err
}

// needOf returns what a bead that nobody holds needs of a person, or the zero Need.
func needOf(p run.Project, view *queue.View, h history, item *queue.Item, next life.Decision) Need {
	need := func(kind Kind, why string, commands ...string) Need {
		return Need{Kind: kind, Entry: Entry{item.ID, item.Title, why}, Commands: commands}
	}
	id, claim, last := hint.Word(item.ID), item.Claim, h.last(item.ID)
	look, unblock, reopen := "git ddx bead show "+id, "git ddx bead unblock "+id, "git ddx bead reopen "+id
	const elsewhere = "; the result is in another clone, which must sync first"
	switch next.Reason {
	case life.IsDamaged:
		return need(Damaged, next.Why, "git ddx doctor")
	case life.IsDeclined:
		return need(Declined, next.Why, look, unblock)
	case life.IsBlocked:
		return need(Blocked, next.Why, unblock)
	case life.IsParked:
		return need(Parked, next.Why, look, unblock)
	case life.HasQuestion:
		return need(Question, claim.Context.Question, "git ddx answer "+id+" TEXT")
	case life.IsProposed:
		return need(Proposal, proposer(view, item.ID), look, "git ddx bead accept "+id)
	case life.EpicCompleted:
		return need(Epic, next.Why, "git ddx bead close "+id)
	case life.NeedsReview:
		if !p.Ledger.Has(claim.Kept.Commit) {
			return need(Review, next.Why+elsewhere, "git ddx sync")
		}
		return need(Review, next.Why, "git ddx review show "+id, "git ddx review approve "+id)
	case life.ResultAway:
		return need(Approved, "approved, and waits to land"+elsewhere, "git ddx sync")
	case life.OtherBranch:
		return need(Approved, next.Why, "git switch "+hint.Word(claim.Kept.Branch), "git ddx work")
	case life.NeedsMerge:
		switch landing := claim.Landing(); {
		case landing.Epic != "" || claim.Request != nil && claim.Request.Number != 0:
			return need(Merge, next.Why, look) // on the host, since a merge here could not be pushed
		case string(last.AttemptID) == landing.Key && len(last.Detail) > len(next.Why): // it has the page on which to open the request
			return need(Merge, last.Detail, mergeCommand(p, landing.Branch))
		default:
			return need(Merge, next.Why, mergeCommand(p, landing.Branch))
		}
	case life.LandedAway:
		switch branch := claim.Landing().Branch; {
		case branch == p.Ledger.Branch() && p.Ledger.Remote() != "":
			return need(Pull, next.Why, "git pull")
		case branch != p.Ledger.Branch() && p.Ledger.HasBranch(branch):
			return need(Merge, next.Why, mergeCommand(p, branch))
		}
		return need(Merge, next.Why+"; if that branch is gone, reopen the bead", reopen)
	case life.IsHeld, life.IsMarked, life.HasStatus, life.HasNeeds, life.IsDeferred, life.IsRecord, life.IsNotForLoop,
		life.HasChildren, life.IsAssigned, life.IsCooling, life.WholeIsSpent:
		return Need{}
	}
	// A worker could go on, so it is a need only if the last one could not.
	switch {
	case next.Step != life.Land && lasting(last.Fault) && last.AttemptID == h.results[len(h.results)-1].AttemptID:
		return need(Stopped, last.Detail, "git ddx show "+hint.Word(ShortID(last.AttemptID)), "git ddx work")
	case next.Step != life.Land:
		return Need{}
	case last.Fault == refs.FaultOffline:
		return need(Approved, "it was finished offline, and its branch is not pushed yet", "git ddx sync")
	case last.Fault == refs.FaultOutpaced:
		return need(Approved, last.Detail, "${EDITOR:-vi} "+hint.Word(filepath.Join(p.Repo.Root, config.File)), "git ddx work")
	case last.Fault == refs.FaultBusy:
		return need(Approved, last.Detail+"; commit or move those changes first", "git ddx work")
	}
	return need(Approved, cmp.Or(faultOf(last), item.Why), "git ddx work")
}

func proposer(view *queue.View, id bead.ID) string {
	if b, err := view.Load(id); err == nil && b.Text(bead.KeyFiledFrom) != "" {
		return "proposed by an agent that worked on " + b.Text(bead.KeyFiledFrom)
	}
	return "is proposed, and not worked until it is accepted"
}

func faultOf(r refs.Result) string {
	if r.Fault == "" {
		return ""
	}
	return "not landed: " + r.Detail
}

// lasting reports whether the next run would meet a fault again, unless somebody mends something.
func lasting(fault refs.Fault) bool {
	return slices.Contains([]refs.Fault{
		refs.FaultCredentials, refs.FaultQuota, refs.FaultUnknownModel, refs.FaultMissing, refs.FaultSetup, refs.FaultRefused, refs.FaultEnvironment,
	}, fault)
}

func mergeCommand(p run.Project, branch string) string {
	if local, _ := p.Repo.Ref("refs/heads/" + branch); local != "" || p.Ledger.Remote() == "" {
		return "git merge " + hint.Word(branch)
	}
	return "git pull --no-rebase " + hint.Word(p.Ledger.Remote()) + " " + hint.Word(branch)
}
