package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func newBeadShowCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show BEAD",
		Short: "Tell a bead's story: what it asks, what it waits for, and each attempt",
		Long: `Tell a bead's story: what it asks, what it waits for and unblocks, and each attempt.

What depends on a bead is written in the other beads' files. In a tracker of more than
2,000 beads it is looked up only for an epic, or with --dependents.`,
		Args:        needs("BEAD"),
		Annotations: paged(),
	}
	asJSON := jsonFlag(cmd)
	dependents := cmd.Flags().Bool("dependents", false, "list what depends on it, however large the tracker")
	cmd.MarkFlagsMutuallyExclusive("json", "dependents")
	cmd.RunE = c.tracked(func(_ context.Context, t app.Tracker, args []string) error {
		if *asJSON {
			return c.printBeadJSON(t, args[0])
		}
		return c.showBead(t, args[0], *dependents)
	})
	return cmd
}

func (c *cli) printBeadJSON(t app.Tracker, typed string) error {
	detail, err := t.Detail(typed)
	if err != nil {
		return err
	}
	return c.out.JSON(detail)
}

func (c *cli) showBead(t app.Tracker, typed string, dependents bool) error {
	item, err := t.View.Find(typed)
	if err != nil {
		return err
	}
	b, err := t.View.Load(item.ID)
	if err != nil {
		return err
	}
	links, hasInward, err := t.Links(item, dependents)
	if err != nil {
		return err
	}
	c.showFacts(item, b)
	for _, text := range longTextSections {
		c.showSection(text.heading, ui.Text(b.Text(text.key)))
	}
	c.showLinks(links)
	if !hasInward {
		c.showSection("Unblocks", c.out.Paint(ui.Dim, "not looked up in so large a tracker; add --dependents"))
	}
	c.showComments(b.Comments)
	c.showAttachments(t, item.ID)
	c.showImportedEvents(b.Fields[bead.KeyEvents])
	c.showAttempts(t.Attempts(item.ID))
	return nil
}

var longTextSections = []struct {
	heading string
	key     bead.Key
}{
	{"Description", bead.KeyDescription},
	{"Acceptance criteria", bead.KeyAcceptance},
	{"Verify", bead.KeyVerify},
	{"Design", bead.KeyDesign},
	{"Notes", bead.KeyNotes},
}

func (c *cli) showSection(heading, body string) {
	if strings.TrimSpace(body) != "" {
		c.out.Printf("\n%s\n%s\n", c.out.Paint(ui.Bold, heading), ui.Indent(body, "  "))
	}
}

// whenAndWho returns what is known of "2026-01-31 09:00 by Ann".
func whenAndWho(f bead.Fields, when, who bead.Key) string {
	text := ""
	if t, _ := f.Time(when); !t.IsZero() {
		text = beadTime(t)
	}
	if name := f.Text(who); name != "" {
		text += " by " + name
	}
	return ui.Line(text)
}

func beadTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04") }

func (c *cli) showFacts(item *queue.Item, b *bead.Bead) {
	c.out.Printf("%s  %s\n", c.out.Paint(ui.Bold, ui.Line(item.ID)), ui.Line(item.Title))
	var rows [][]string
	fact := func(name, value string) {
		if value != "" {
			rows = append(rows, []string{c.out.Paint(ui.Dim, name), value})
		}
	}
	fact("state", strings.TrimSuffix(c.paintState(item.State)+": "+ui.Line(beadNote(item)), ": "))
	if item.Claim.Live() {
		holder := item.Claim.Holder()
		fact("claim", fmt.Sprintf("%s, since %s, until %s", ui.Line(holder.String()), beadTime(holder.Since), beadTime(holder.Expires)))
	}
	fact("type", fmt.Sprintf("%s, P%d", ui.Line(item.Type), item.Priority))
	fact("labels", ui.Line(strings.Join(item.Labels, ", ")))
	fact("assignee", ui.Line(item.Assignee))
	fact("created", whenAndWho(b.Fields, bead.KeyCreatedAt, bead.KeyCreatedBy))
	if b.UpdatedAt.After(b.CreatedAt) {
		fact("updated", beadTime(b.UpdatedAt))
	}
	if item.Closing != nil {
		fact("closed", beadTime(item.Closing.Time)+" by commit "+item.Closing.Commit.Short())
	} else if item.State == queue.Closed {
		fact("closed", whenAndWho(b.Fields, bead.KeyClosedAt, ""))
	}
	if item.State == queue.Closed {
		fact("reason", ui.Line(b.Text(bead.KeyCloseReason)))
	}
	for _, key := range b.OtherKeys() {
		fact(ui.Line(key), c.out.Fit(ui.Line(b.Fields.Plain(key))))
	}
	c.out.Printf("%s\n", ui.Indent(strings.Join(ui.Align(rows), "\n"), "  "))
}

// linkHeading says what the other end of a link is to the bead being shown.
func linkHeading(link queue.Link) string {
	switch {
	case !link.Relation.Holds():
		return "Links"
	case link.Relation == bead.ParentChild && link.Inward:
		return "Children"
	case link.Relation == bead.ParentChild:
		return "Part of"
	case link.Inward:
		return "Unblocks"
	default:
		return "Waits for"
	}
}

func (c *cli) showLinks(links []queue.Link) {
	for _, heading := range []string{"Part of", "Waits for", "Unblocks", "Children", "Links"} {
		var rows [][]string
		for _, link := range links {
			if linkHeading(link) != heading {
				continue
			}
			relation := ""
			if link.Relation != bead.Blocks && link.Relation != bead.ParentChild {
				relation = ui.Line(link.Relation)
			}
			if link.Inward && heading == "Links" {
				relation += " (to this)"
			}
			rows = append(rows, []string{ui.Line(link.ID), c.paintNodeState(link.Node), relation, ui.Line(link.Title)})
		}
		c.showSection(heading, strings.Join(ui.Align(rows), "\n"))
	}
}

func (c *cli) paintNodeState(node queue.Node) string {
	if node.Absent != "" {
		return c.out.Paint(ui.Red, string(node.Absent))
	}
	return c.paintState(node.State)
}

func (c *cli) showComments(comments []bead.Fields) {
	var lines []string
	for _, comment := range comments {
		lines = append(lines, c.out.Paint(ui.Dim, whenAndWho(comment, bead.KeyCreatedAt, bead.KeyAuthor)), ui.Indent(ui.Text(comment.Text(bead.KeyText)), "  "))
	}
	c.showSection("Comments", strings.Join(lines, "\n"))
}

// showImportedEvents shows the attempts that DDx kept in a bead's own row.
func (c *cli) showImportedEvents(field json.RawMessage) {
	var events []bead.Fields
	_ = json.Unmarshal(field, &events) // what is not a list is not events
	var lines []string
	for _, event := range events {
		lines = append(lines, joinWords(c.out.Paint(ui.Dim, whenAndWho(event, bead.KeyCreatedAt, "actor")), ui.Line(event.Text("kind")), ui.Line(event.Text("summary"))))
		if body := event.Text("body"); body != "" && c.verbose {
			lines = append(lines, ui.Indent(ui.Text(body), "  "))
		}
	}
	c.showSection("Imported events", strings.Join(lines, "\n"))
}

func joinWords(words ...string) string {
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "  ")
}

func (c *cli) showAttempts(results []refs.Result) {
	var lines []string
	for i, r := range results {
		style := ui.Red
		if r.Status.Closes() {
			style = ui.Green
		} else if r.Status == refs.AwaitingReview || r.Status == refs.NeedsInput || r.Status == refs.Split || r.Fault != "" {
			style = ui.Yellow
		}
		lines = append(lines, joinWords(
			fmt.Sprintf("%d.", i+1), c.out.Paint(style, ui.Line(r.Status)), ui.Line(fmt.Sprintf("%s %s (power %d)", r.Harness, r.Model, r.Power)),
			resultCost(r), resultTime(r), c.out.Paint(ui.Dim, ui.Line(r.AttemptID)),
		))
		if details := attemptDetails(r); details != "" {
			lines = append(lines, ui.Indent(details, "    "))
		}
	}
	c.showSection("Attempts", strings.Join(lines, "\n"))
}

func attemptDetails(r refs.Result) string {
	var lines []string
	if r.Detail != "" && (r.Review == nil || r.Review.Summary == "" || !strings.HasSuffix(r.Detail, r.Review.Summary)) {
		lines = append(lines, ui.Text(strings.TrimSpace(r.Detail)))
	}
	if review := r.Review; review != nil {
		lines = append(lines, ui.Line(fmt.Sprintf("%s from %s: %s", review.Verdict, cmp.Or(review.By, review.Model, review.Harness, "the reviewer"), review.Summary)))
		for _, finding := range review.Findings {
			lines = append(lines, "- "+joinWords(ui.Line(finding.Severity), ui.Line(finding.Location), ui.Line(finding.Summary)))
		}
	}
	if r.PreserveRef != "" {
		lines = append(lines, "kept on "+ui.Line(r.PreserveRef))
	}
	return strings.Join(lines, "\n")
}
