package report

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/server"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Status is where a project stands.
type Status struct {
	ProjectRoot string    `json:"project_root"`
	Branch      string    `json:"branch"`
	NeedsYou    []Need    `json:"needs_you"`
	Running     []Running `json:"running"`
	// Queue holds those of the running beads whose results wait to land on this branch, in order.
	Queue []Queued `json:"queue"`
	// Workers holds this project's live background workers.
	Workers []server.Worker `json:"workers"`
	// Ready holds what the loop would take now, in order, and Waiting every other open bead.
	Ready   []Entry `json:"ready"`
	Waiting []Entry `json:"waiting"`
	Recent  Recent  `json:"recent"`
	// FetchedAt is when this clone last caught up with its remote.
	FetchedAt time.Time `json:"fetched_at,omitzero"`
}

// Entry is an open bead.
type Entry struct {
	BeadID bead.ID `json:"bead_id"`
	Title  string  `json:"title"`
	Why    string  `json:"why,omitempty"`
}

// Running is a bead that a worker or a person holds.
type Running struct {
	Entry
	// Holder is nil for a bead that is only marked as in progress.
	Holder *life.Holder `json:"holder"`
	// Activity is known only for this clone's attempts.
	Activity *run.Activity `json:"activity"`
}

// Recent is what the attempts since some time came to.
type Recent struct {
	Since    time.Time `json:"since"`
	Attempts int       `json:"attempts"`
	Cost
	// Landed is newest first.
	Landed []Landed `json:"landed"`
}

// Landed is a bead that an agent closed, with the cost of all its attempts.
type Landed struct {
	Entry
	AttemptID life.AttemptID `json:"attempt_id"`
	Commit    gitstore.OID   `json:"commit"`
	At        time.Time      `json:"at"`
	Cost
}

// StatusOf returns where a project stands, and what has been done since a time. warn is told of
// records that cannot be read.
func StatusOf(ctx context.Context, p run.Project, since time.Time, warn func(string)) (Status, error) {
	s := Status{ProjectRoot: p.Repo.Root, Running: []Running{}, Ready: []Entry{}, Waiting: []Entry{}}
	view, err := p.Queue.View()
	if err != nil {
		return s, err
	}
	items, err := view.Unfinished()
	if err != nil {
		return s, err
	}
	if s.Branch, err = p.Repo.Branch(ctx); err != nil {
		return s, err
	}
	if s.NeedsYou, err = brokenFiles(p, view); err != nil {
		return s, err
	}
	h, err := recentHistory(p, view, items, since, warn)
	if err != nil {
		return s, err
	}
	s.Recent, s.FetchedAt = h.recent(since), p.Ledger.FetchedAt().UTC()
	for _, item := range items {
		if err := s.place(p, view, h, item); err != nil {
			return s, err
		}
	}
	if s.Queue, err = mergeQueue(p, s.Branch, s.Running); err != nil {
		return s, err
	}
	s.addWorkers(h, since, warn)
	s.addStop(p)
	rankNeeds(s.NeedsYou, items)
	s.Follow(p)
	return s, nil
}

// recentHistory has the attempts at the open beads, and at those that were worked on since a time.
func recentHistory(p run.Project, view *queue.View, open []*queue.Item, since time.Time, warn func(string)) (history, error) {
	isOpen := make(map[bead.ID]bool, len(open))
	for _, item := range open {
		isOpen[item.ID] = true
	}
	results, err := p.Ledger.RecentResults(since, func(id bead.ID) bool { return isOpen[id] })
	if err != nil { // the queue is worth seeing even so
		warn(err.Error())
	}
	attempted := map[bead.ID]bool{}
	for _, r := range results {
		attempted[r.BeadID] = true
	}
	items, err := view.Among(attempted)
	if err != nil {
		return history{}, err
	}
	return readHistory(p, results, items)
}

// place puts an open bead in the one list where it belongs.
func (s *Status) place(p run.Project, view *queue.View, h history, item *queue.Item) error {
	next, err := view.Next(item)
	if err != nil {
		return err
	}
	entry := Entry{item.ID, item.Title, next.Why}
	if detail := h.last(item.ID).Detail; next.Reason == life.IsCooling && detail != "" {
		entry.Why += ": " + detail
	}
	switch need := needOf(p, view, h, item, next); {
	case need.Kind != "":
		need.Item, need.Last = item, h.last(item.ID).AttemptID
		if need.Kind == Merge {
			need.PullRequest = view.RequestURL(item.Claim)
		}
		s.NeedsYou = append(s.NeedsYou, need)
	case next.Reason == life.IsHeld:
		s.Running = append(s.Running, Running{Entry: entry, Holder: item.Claim.Holder()})
	case next.Reason == life.IsMarked:
		s.Running = append(s.Running, Running{Entry: entry})
	case next.Workable():
		s.Ready = append(s.Ready, entry)
	default:
		s.Waiting = append(s.Waiting, entry)
	}
	return nil
}

// addWorkers lists the live workers. If the last one ended badly and no work has been done since,
// that is a need, because nobody was watching when it said so.
func (s *Status) addWorkers(h history, since time.Time, warn func(string)) {
	workers, err := server.FindHome().WorkersOf(s.ProjectRoot)
	if err != nil {
		warn(err.Error())
	}
	s.Workers = slices.DeleteFunc(slices.Clone(workers), func(w server.Worker) bool { return !w.State.Live() })
	if len(workers) == 0 || len(s.Workers) > 0 {
		return
	}
	w := workers[0]
	if w.Detail == "" || w.EndedAt.Before(since) ||
		slices.ContainsFunc(h.results, func(r refs.Result) bool { return byAgent(r) && r.StartedAt.After(*w.EndedAt) }) ||
		slices.ContainsFunc(s.Running, func(r Running) bool {
			return r.Holder != nil && r.Holder.Worker != "" && r.Holder.Since.After(*w.EndedAt)
		}) ||
		slices.ContainsFunc(s.NeedsYou, func(n Need) bool { return n.Kind == Stopped }) {
		return
	}
	again := "git ddx work"
	for _, flag := range w.Flags {
		again += " " + hint.Word(flag)
	}
	s.NeedsYou = append(s.NeedsYou, Need{
		Kind:     Stopped,
		Entry:    Entry{Title: fmt.Sprintf("worker %s %s", w.ID, w.State), Why: w.Detail},
		Commands: []string{"git ddx server workers log " + string(w.ID), again},
	})
}

// Follow brings the activity of the running attempts up to date, which costs far less than a new status.
func (s *Status) Follow(p run.Project) {
	for _, now := range exec.Running(p) {
		for i, r := range s.Running {
			if r.Holder != nil && r.Holder.Token == now.AttemptID {
				s.Running[i].Activity = &now
			}
		}
	}
}

func (h history) recent(since time.Time) Recent {
	recent := Recent{Since: since.UTC().Truncate(time.Second), Landed: []Landed{}}
	recent.add(h.spent(since, refs.OnErrand, refs.Unrecorded))
	for _, r := range h.results {
		if !byAgent(r) || r.Ended().Before(since) {
			continue
		}
		recent.Attempts++
		recent.add(costOf(r))
		if closer, ok := h.closer(r.BeadID); ok && closer.AttemptID == r.AttemptID {
			commit := r.ResultRev
			if item := h.items[r.BeadID]; item != nil && item.Closing != nil { // it may have been rebased since
				commit = item.Closing.Commit
			}
			recent.Landed = append(recent.Landed, Landed{Entry{BeadID: r.BeadID, Title: r.Title}, r.AttemptID, commit, r.Ended(), h.total(r.BeadID)})
		}
	}
	slices.SortStableFunc(recent.Landed, func(a, b Landed) int { return b.At.Compare(a.At) })
	return recent
}
