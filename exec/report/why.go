package report

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

// Writer is who wrote a line.
type Writer string

// The kinds of Writer.
const (
	ByAgent     Writer = "agent"
	ByPerson    Writer = "person"
	Uncommitted Writer = "uncommitted"
	// Unknown is for a line that is as old as a shallow clone's history.
	Unknown Writer = "unknown"
)

// Origin is where a line of a file came from.
type Origin struct {
	File      string       `json:"file"`
	Line      int          `json:"line"`
	Text      string       `json:"text"`
	WrittenBy Writer       `json:"written_by"`
	Commit    gitstore.OID `json:"commit,omitempty"`
	Subject   string       `json:"subject,omitempty"`
	Author    string       `json:"author,omitempty"`
	// Beads are those that the commit closed: several, if it is a squash of several.
	Beads []Reason `json:"beads"`
}

// Reason is a bead that a commit closed, and how it was done.
type Reason struct {
	BeadID     bead.ID       `json:"bead_id"`
	Title      string        `json:"title"`
	Acceptance string        `json:"acceptance_criteria"`
	Answers    []life.Answer `json:"answers"`
	// AttemptID is empty if a person closed the bead.
	AttemptID life.AttemptID `json:"attempt_id,omitempty"`
	life.Provenance
	// Recorded is false if this clone has no record of the landing, and so knows at most its model.
	Recorded bool `json:"recorded"`
}

// Why goes from a line to the beads that it was written for. file is relative to the top of the
// checkout. fetch is called, once, if this clone has no record of an agent's landing.
func Why(ctx context.Context, p run.Project, file string, line int, fetch func(), warn func(string)) (Origin, error) {
	id, text, err := p.Repo.Blame(ctx, file, line)
	o := Origin{File: file, Line: line, Text: text, WrittenBy: Uncommitted, Commit: id, Beads: []Reason{}}
	if err != nil || id == "" {
		return o, err
	}
	commit, err := p.Repo.ReadCommit(id)
	if err != nil {
		return o, err
	}
	o.WrittenBy, o.Subject, o.Author = ByPerson, commit.Subject(), commit.Author.Name
	if strings.Contains(string(p.Repo.ShallowState()), string(id)) {
		o.WrittenBy = Unknown
		return o, nil
	}
	closed, err := closedBy(p, commit)
	if err != nil {
		return o, err
	}
	for _, c := range closed {
		reason, err := reasonFor(p, commit, c, warn)
		if err == nil && c.attempt != "" && !reason.Recorded && fetch != nil {
			fetch()
			fetch = nil
			reason, err = reasonFor(p, commit, c, warn)
		}
		if err != nil {
			return o, err
		}
		if o.Beads = append(o.Beads, reason); c.attempt != "" {
			o.WrittenBy = ByAgent
		}
	}
	if queue.AttemptOf(commit.Message) != "" {
		o.WrittenBy = ByAgent
	}
	return o, nil
}

// closing is a bead that a commit closes, and the attempt that made it, if one did.
type closing struct {
	bead    bead.ID
	attempt life.AttemptID
}

// closedBy reads a commit's trailers and, since a squash may drop those, the closing lines that it adds
// to beads. A revision in a pull request has neither, and belongs to the nearest landing below it.
func closedBy(p run.Project, commit gitstore.Commit) (closed []closing, err error) {
	attempt, named := queue.AttemptOf(commit.Message), queue.Closes(commit.Message)
	if attempt != "" && len(named) == 1 {
		return []closing{{named[0], attempt}}, nil
	}
	if attempt != "" && len(named) == 0 {
		return revised(p, commit, attempt)
	}
	changes, err := p.Repo.ChangesIn(commit)
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		id, isBead := bead.IDAt(c.Path)
		if !isBead || len(commit.Parents) == 0 {
			continue
		}
		now, before := beadIn(p.Repo, c.Path, c.New), beadIn(p.Repo, c.Path, c.Old)
		if _, byAttempt := life.AttemptID(now.ClosedVia).Time(); byAttempt && now.ClosedVia != before.ClosedVia {
			closed = append(closed, closing{id, life.AttemptID(now.ClosedVia)})
		}
	}
	for _, id := range named {
		if !slices.ContainsFunc(closed, func(c closing) bool { return c.bead == id }) {
			closed = append(closed, closing{bead: id})
		}
	}
	return closed, nil
}

func revised(p run.Project, commit gitstore.Commit, attempt life.AttemptID) (_ []closing, err error) {
	const maxRevisions = 100
	for i := 0; i < maxRevisions && len(commit.Parents) > 0 && err == nil; i++ {
		if named := queue.Closes(commit.Message); len(named) == 1 && queue.AttemptOf(commit.Message) != "" {
			return []closing{{named[0], attempt}}, nil
		}
		commit, err = p.Repo.ReadCommit(commit.Parents[0])
	}
	return nil, err
}

// beadIn returns an empty bead for a file that is missing or damaged.
func beadIn(repo *gitstore.Repo, name string, file gitstore.Entry) *bead.Bead {
	if file.ID == "" {
		return &bead.Bead{}
	}
	content, _ := repo.ReadObject(file.ID)
	parsed, err := bead.ParseFile(path.Base(name), content)
	if err != nil {
		return &bead.Bead{}
	}
	return parsed
}

// reasonFor describes the bead as the commit had it.
func reasonFor(p run.Project, commit gitstore.Commit, c closing, warn func(string)) (Reason, error) {
	file, err := p.Repo.Lookup(commit.ID, c.bead.Path())
	if err != nil {
		return Reason{}, err
	}
	b := beadIn(p.Repo, c.bead.Path(), file)
	r := Reason{
		BeadID: c.bead, Title: b.Title, Acceptance: b.Text(bead.KeyAcceptance), AttemptID: c.attempt,
		Answers: []life.Answer{},
	}
	claim, err := p.Ledger.Claim(c.bead)
	if err != nil {
		return r, fmt.Errorf("cannot read the record of '%s': %w", c.bead, err)
	}
	for _, comment := range b.Comments {
		if answer, ok := life.AnswerIn(comment.Text(bead.KeyText)); ok {
			answer.By = comment.Text(bead.KeyAuthor)
			r.Answers = append(r.Answers, answer)
		}
	}
	for _, answer := range claim.Context.Answers { // one that was given elsewhere may have reached the file later
		if !slices.ContainsFunc(r.Answers, func(a life.Answer) bool { return a.Question == answer.Question }) {
			r.Answers = append(r.Answers, answer)
		}
	}
	if c.attempt == "" {
		return r, nil
	}
	if landing := claim.Landing(); landing != nil && landing.Made != nil && landing.Key == b.ClosedVia {
		r.Provenance, r.Recorded = *landing.Made, true
		return r, nil
	}
	r.Model = change.ModelOf(commit.Message)
	all, err := results(p, c.bead, warn)
	var spent float64
	var review string
	for _, result := range all {
		spent += result.CostUSD
		if result.Review != nil {
			review = life.Approval(cmp.Or(result.Review.By, result.Review.Model, result.Review.Harness),
				result.Review.Summary)
		}
		if result.AttemptID == c.attempt {
			model := cmp.Or(result.Model, result.Harness)
			r.Provenance = life.Provenance{Model: model, Review: review, Proof: result.Proof, CostUSD: spent}
			r.Recorded = true
		}
	}
	return r, err
}

// madeBy returns the attempt that made a commit, among some, and whether the text names a commit at all.
func madeBy(ctx context.Context, p run.Project, typed string, all []Attempt) (Attempt, bool, error) {
	id, err := p.Repo.Resolve(ctx, typed)
	if err != nil {
		return Attempt{}, false, nil
	}
	commit, err := p.Repo.ReadCommit(id)
	if err != nil {
		return Attempt{}, true, err
	}
	closed, err := closedBy(p, commit)
	if err != nil {
		return Attempt{}, true, err
	}
	closed = slices.DeleteFunc(closed, func(c closing) bool { return c.attempt == "" })
	if len(closed) > 1 {
		var beads []string
		for _, c := range closed {
			beads = append(beads, string(c.bead))
		}
		return Attempt{}, true, fmt.Errorf("%s holds the work of several beads; show one of %s", id.Short(),
			strings.Join(beads, ", "))
	}
	for _, a := range slices.Backward(all) {
		if len(closed) == 1 && a.AttemptID == closed[0].attempt || len(closed) == 0 && a.ResultRev == id {
			return a, true, nil
		}
	}
	if len(closed) == 0 {
		return Attempt{}, true, fmt.Errorf("no attempt made %s: %s wrote it", id.Short(), commit.Author.Name)
	}
	return Attempt{}, true, hint.With(fmt.Errorf("the attempt %s at '%s' made %s, and its record is in another clone",
		closed[0].attempt, closed[0].bead, id.Short()),
		"run 'git ddx sync' there and then here, or 'git ddx why FILE:LINE'")
}
