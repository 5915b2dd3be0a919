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

// rank puts first what holds up the most, and then what is quickest to settle.
func (k Kind) rank() int {
	return slices.Index([]Kind{Damaged, Cycle, Stopped, Question, Approved, Review, Merge, Pull, Parked, Declined, Proposal, Epic, Blocked}, k)
}

// Need is something that waits for a person.
type Need struct {
	Kind Kind `json:"kind"`
	Entry
	// Commands are lines of shell to run in the project, in order.
	Commands []string `json:"commands"`
}

// brokenFiles returns the needs that are not one readable bead's.
func brokenFiles(p run.Project, view *queue.View) ([]Need, error) {
	damaged, err := view.Damaged()
	if err != nil {
		return nil, err
	}
	needs := []Need{}
	for _, file := range damaged {
		needs = append(needs, Need{Damaged, Entry{BeadID: file.ID, Why: file.Error()}, []string{"${EDITOR:-vi} " + hint.Word(filepath.Join(p.Repo.Root, file.Path))}})
	}
	cycles, err := view.Cycles()
	for _, cycle := range cycles {
		needs = append(needs, Need{
			Cycle,
			Entry{BeadID: cycle[0], Why: "these wait for each other: " + cycle.String()},
			[]string{"git ddx bead dep remove " + hint.Word(cycle[0]) + " " + hint.Word(cycle[1])},
		})
	}
	return needs, err
}

// needOf returns what a bead that nobody holds needs of a person, or the zero Need.
func needOf(p run.Project, branch string, view *queue.View, h history, item *queue.Item) Need {
	need := func(kind Kind, why string, commands ...string) Need {
		return Need{kind, Entry{item.ID, item.Title, why}, commands}
	}
	id, claim, last := hint.Word(item.ID), item.Claim, h.last(item.ID)
	look, unblock := "git ddx bead show "+id, "git ddx bead unblock "+id
	switch {
	case claim.Err != nil:
		return need(Damaged, item.Why, "git ddx doctor")
	case item.State == queue.Declined:
		return need(Declined, item.Why, look, unblock)
	case item.State == queue.Blocked && item.Status == bead.Blocked:
		return need(Blocked, item.Why, unblock)
	case item.State == queue.Blocked && claim.Question != "":
		return need(Question, claim.Question, "git ddx answer "+id+" TEXT")
	case item.Status == bead.Proposed:
		return need(Proposal, proposer(view, item.ID), look, "git ddx bead accept "+id)
	case item.Type == bead.Epic && item.State == queue.Ready && view.ChildrenClosed(item.ID):
		return need(Epic, "all of its children are closed", "git ddx bead close "+id)
	case item.State == queue.Blocked:
		return need(Parked, item.Why, look, unblock)
	case item.State == queue.Ready && lasting(last.Fault) && last.AttemptID == h.results[len(h.results)-1].AttemptID:
		return need(Stopped, last.Detail, "git ddx show "+hint.Word(ShortID(last.AttemptID)), "git ddx work")
	case item.State != queue.Review:
		return Need{}
	case claim.Landed != nil && claim.Landed.Proposed && (claim.Landed.Epic != "" || claim.Proposal != nil && claim.Proposal.Number != 0):
		return need(Merge, item.Why, look) // on the host, since a merge here could not be pushed
	case claim.Landed != nil && claim.Landed.Proposed:
		if string(last.AttemptID) == claim.Landed.Key && len(last.Detail) > len(item.Why) { // its detail has the page on which to open the request
			return need(Merge, last.Detail, mergeCommand(p, claim.Landed.Branch))
		}
		return need(Merge, item.Why, mergeCommand(p, claim.Landed.Branch))
	case claim.Landed != nil && claim.Landed.Branch == branch && p.Ledger.Remote() != "":
		return need(Pull, item.Why, "git pull")
	case claim.Kept == nil:
		return Need{}
	case !p.Ledger.Has(claim.Kept.Commit):
		kind := Approved
		if claim.Kept.Stage == refs.Human {
			kind = Review
		}
		return need(kind, item.Why+"; the result is in another clone, which must sync first", "git ddx sync")
	case claim.Kept.Stage == refs.Human:
		return need(Review, item.Why, "git ddx review show "+id, "git ddx review approve "+id)
	case len(item.HeldBy) > 0:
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
