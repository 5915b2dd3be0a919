package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/exec/report"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

const (
	maxLinks     = 30
	eventsOnPage = 100
)

// beadView is a bead with its story.
type beadView struct {
	*queue.Item
	Texts  []section
	Verify string
	Links  []linkGroup
	Files  []attachment
	// Events is a page of the timeline, oldest first. The first page has the latest.
	Events []event
	Pager  pager
	Spent  report.Cost
	// Result is the attempt whose result waits for a person here, if one does.
	Result life.AttemptID
	// Failed is the attempt after which the loop set the bead aside, if it did.
	Failed life.AttemptID
	// PullRequest is the address of its latest, if it has had one.
	PullRequest string
}

// Running reports whether a worker holds the bead.
func (b beadView) Running() bool { return b.Claim.Running() }

// SetAside reports whether the bead can be unblocked.
func (b beadView) SetAside() bool { return b.State == queue.Blocked || b.State == queue.Declined }

// Proposed reports whether the bead waits to be accepted.
func (b beadView) Proposed() bool { return b.Status == bead.Proposed }

// Question is what an agent has asked, while that is why the bead waits.
func (b beadView) Question() string {
	if b.State != queue.Blocked || b.Status == bead.Blocked {
		return ""
	}
	return b.Claim.Context.Question
}

type section struct{ Title, Text string }

type linkGroup struct {
	Title string
	Nodes some[queue.Node]
}

// event is an attempt, or else something that a person did, perhaps with a text.
type event struct {
	At              time.Time
	Who, Did, Words string
	Attempt         *judged
}

// bead returns the bead that the address names.
func (v *visit) bead() (t app.Tracker, item *queue.Item, whole *bead.Bead, err error) {
	if t, err = v.site.project.Tracker(); err != nil {
		return t, nil, nil, err
	}
	if item, err = t.View.Find(v.PathValue("bead")); err != nil {
		return t, nil, nil, err
	}
	whole, err = t.View.Load(item.ID)
	return t, item, whole, err
}

func beadPage(v *visit) (page, error) {
	t, item, whole, err := v.bead()
	if err != nil {
		return page{}, err
	}
	links, _, err := t.Links(item, true)
	if err != nil {
		return page{}, err
	}
	attempts, err := report.AttemptsAt(t.Project.Exec(), item.ID, v.Warn)
	if err != nil {
		v.Warn(err.Error())
	}
	b := beadView{Item: item, Texts: textsOf(whole), Verify: whole.Text(bead.KeyVerify), Links: groupLinks(links), Result: v.site.awaitedResult(item)}
	b.Files = v.attachments(item.ID)
	p := page{template: "bead", Title: item.Title, Section: "Board"}
	for _, a := range attempts {
		b.Spent.CostUSD, b.Spent.UnbilledUSD = b.Spent.CostUSD+a.CostUSD, b.Spent.UnbilledUSD+a.UnbilledUSD
		b.Spent.CostUnknown = b.Spent.CostUnknown || a.CostUnknown
		b.PullRequest = cmp.Or(a.PullRequest, b.PullRequest)
		if b.SetAside() && b.Status != bead.Blocked {
			b.Failed = a.AttemptID
		}
		if a.Running != nil {
			p.updates = everySecond
		}
	}
	if own := item.Claim.Request; own != nil { // an epic's, or one that is being revised
		b.PullRequest = cmp.Or(own.URL, b.PullRequest)
	}
	b.PullRequest = cmp.Or(t.View.RequestURL(item.Claim), b.PullRequest)
	events := timeline(whole, judgeAll(t.View, attempts))
	start, end, pages := v.paginate(len(events), eventsOnPage)
	b.Events, b.Pager = events[len(events)-end:len(events)-start], pages
	p.data = b
	return p, nil
}

// awaitedResult returns the attempt whose result a person can approve or reject in this clone, or "".
func (s *site) awaitedResult(item *queue.Item) life.AttemptID {
	kept := item.Claim.Kept
	if item.State != queue.Review || !item.Claim.Reviewable() || kept.Stage != life.Human || !s.project.Ledger.Has(kept.Commit) {
		return ""
	}
	return kept.Attempt
}

func textsOf(b *bead.Bead) []section {
	return slices.DeleteFunc([]section{
		{"Description", b.Text(bead.KeyDescription)},
		{"Acceptance criteria", b.Text(bead.KeyAcceptance)},
		{"Design", b.Text(bead.KeyDesign)},
		{"Notes", b.Text(bead.KeyNotes)},
	}, func(s section) bool { return s.Text == "" })
}

func groupLinks(links []queue.Link) (groups []linkGroup) {
	nodes := map[string][]queue.Node{}
	for _, l := range links {
		title := "Related"
		switch {
		case l.Relation == bead.ParentChild && l.Inward:
			title = "Children"
		case l.Relation == bead.ParentChild:
			title = "Part of"
		case l.Relation.Holds() && l.Inward:
			title = "Unblocks"
		case l.Relation.Holds():
			title = "Depends on"
		}
		nodes[title] = append(nodes[title], l.Node)
	}
	for _, title := range []string{"Part of", "Depends on", "Unblocks", "Children", "Related"} {
		if len(nodes[title]) > 0 {
			groups = append(groups, linkGroup{title, firstOf(nodes[title], maxLinks)})
		}
	}
	return groups
}

func timeline(b *bead.Bead, attempts []judged) []event {
	somebody := func(name string) string { return cmp.Or(name, "Somebody") }
	var events []event
	for _, comment := range b.Comments {
		at, _ := time.Parse(time.RFC3339, comment.Text(bead.KeyCreatedAt)) // an imported comment without one comes first
		events = append(events, event{At: at, Who: somebody(comment.Text(bead.KeyAuthor)), Did: "commented", Words: comment.Text(bead.KeyText)})
	}
	for _, a := range attempts {
		events = append(events, event{At: a.StartedAt, Attempt: &a})
	}
	turns := b.Turns
	if len(turns) == 0 && !b.ClosedAt.IsZero() { // it was imported so
		turns = []bead.Turn{{At: b.ClosedAt, Status: b.Status, Reason: b.Text(bead.KeyCloseReason)}}
	}
	var before bead.Status
	for _, turn := range turns {
		if !turn.ByCommit || len(attempts) == 0 { // an attempt says itself that it landed
			events = append(events, event{
				At: turn.At, Who: somebody(turn.By), Did: deed(before, turn.Status), Words: turn.Reason,
			})
		}
		before = turn.Status
	}
	slices.SortStableFunc(events, func(a, b event) int { return a.At.Compare(b.At) })
	return slices.Insert(events, 0, event{At: b.CreatedAt, Who: somebody(b.Text(bead.KeyCreatedBy)), Did: "wrote this bead"})
}

// deed says what was done to a bead to take it from one status, which may be unknown, to another.
func deed(from, to bead.Status) string {
	switch {
	case to == bead.Closed, to == bead.Blocked, to == bead.Proposed, to == bead.Deferred:
		return string(to) + " it"
	case to != bead.Open:
		return "marked it as " + words(string(to))
	case from == bead.Blocked:
		return "unblocked it"
	case from == bead.Proposed:
		return "accepted it"
	case from == bead.Closed:
		return "reopened it"
	}
	return "opened it"
}
