package request

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/forge"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

const (
	maxTitle = 240
	// maxBody is within GitHub's limit of 65,536 characters, with room for the lines that close issues.
	maxBody  = 56 << 10
	maxField = 8 << 10
)

// describe returns what a request says: what was asked for, and what is known of the result.
func (f *Follower) describe(view *queue.View, p *proposal, location forge.Location) (forge.Text, error) {
	owner, err := view.Load(p.owner.ID)
	if err != nil {
		return forge.Text{}, err
	}
	title, parts, closes := owner.Title, f.describeBead(owner, "##", maxField), []string{location.ClosingLine(owner.Text(forge.KeyIssue))}
	var total float64
	for _, round := range slices.DeleteFunc(slices.Clone(p.Rounds), func(r life.Round) bool { return r.Revises }) {
		total += round.SpentUSD
		if b, err := view.Load(round.Bead); err == nil && p.Shared {
			parts = append(parts, "## "+f.outgoing(oneLine(b.Title)))
			parts = append(parts, f.describeBead(b, "###", min(maxField, maxBody/(3*len(p.Rounds))))...)
			closes = append(closes, location.ClosingLine(b.Text(forge.KeyIssue)))
		} else if commit, err := f.project.Repo.ReadCommit(round.Commit); err == nil && !p.Shared {
			title = commit.Subject() // in the project's style, since a squash takes it over
			if all := strings.Split(commit.Message, "\n\n"); len(all) > 2 {
				account := slices.DeleteFunc(all[1:len(all)-1], func(text string) bool { return text == closes[0] })
				parts = append(parts, f.section("## What changed", strings.Join(account, "\n\n"), maxField))
			}
		}
		parts = append(parts, f.describeRound(round))
	}
	if left, err := view.Remaining(owner.ID); err != nil {
		return forge.Text{}, err
	} else if p.Shared {
		parts = append(parts, fmt.Sprintf("---\n\nBeads still to come: %d. Cost so far: $%.2f.", len(left), total))
	}
	body := slices.Concat([]string{clip.Text(paragraphs(parts), maxBody)}, closes)
	return forge.Text{Title: strings.ToValidUTF8(truncated(f.settings.Current().Masker.Mask(oneLine(title)), maxTitle), ""), Body: paragraphs(body)}, nil
}

func (f *Follower) describeBead(b *bead.Bead, level string, limit int) []string {
	return []string{f.section("", b.Text(bead.KeyDescription), limit), f.section(level+" Acceptance criteria", b.Text(bead.KeyAcceptance), limit)}
}

// section returns "" if there is no text.
func (f *Follower) section(heading, text string, limit int) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return strings.TrimSpace(heading + "\n\n" + f.outgoing(clip.Text(text, limit)))
}

func (f *Follower) describeRound(r life.Round) string {
	var checks []string
	for _, command := range r.Checks {
		checks = append(checks, "`` "+oneLine(command)+" ``")
	}
	lines := []string{"- **Bead:** `" + string(r.Bead) + "`"}
	if !r.At.IsZero() { // the first release recorded no more
		lines = append(lines,
			"- **Checks that passed:** "+cmp.Or(strings.Join(checks, ", "), "none are set"),
			"- **Proof:** "+cmp.Or(r.Proof.Sentence(), "none"),
			"- **Review:** "+f.outgoing(oneLine(r.Verdict)),
			fmt.Sprintf("- **Model:** %s (power %d)", f.outgoing(r.Model), r.Power),
			fmt.Sprintf("- **Cost:** $%.2f so far", r.SpentUSD))
	}
	return strings.Join(lines, "\n")
}

func (f *Follower) describeRevision(r life.Round) string {
	lead := "Revised in " + string(r.Commit) + "."
	if r.Unchanged {
		lead = "The agent read the feedback, and changed nothing."
	}
	return paragraphs([]string{lead, f.outgoing(r.Reply), f.describeRound(r)})
}

func paragraphs(parts []string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), "\n\n")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func truncated(text string, limit int) string { return text[:min(len(text), limit)] }
