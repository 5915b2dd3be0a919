package queue

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/queue/internal/plan"
)

func (p *planner) link(d *bead.Draft, step *plan.Step) error {
	d.DependsOn = slices.Clone(d.DependsOn)
	if step.Parent != nil {
		d.Parent = p.ids[step.Parent]
	}
	for _, earlier := range step.After {
		d.DependsOn = append(d.DependsOn, p.ids[earlier])
	}
	for _, field := range []plan.Field{plan.Parent, plan.DependsOn} {
		relation := bead.Blocks
		if field == plan.Parent {
			relation = bead.ParentChild
		}
		for _, value := range step.Fields[field] {
			edges, err := p.resolveAll(value.Text, relation)
			if err == nil && field == plan.Parent && len(edges) > 1 {
				err = errors.New("a bead has one parent")
			}
			if err != nil {
				return fmt.Errorf("line %d: %w", value.Line, err)
			}
			for _, edge := range edges {
				addEdge(d, edge)
			}
		}
		for _, id := range step.Outside[field] {
			if err := p.linkOutside(d, bead.Edge{On: bead.ID(id), Relation: relation}); err != nil {
				return err
			}
		}
	}
	return nil
}

func addEdge(d *bead.Draft, edge bead.Edge) {
	switch edge.Relation {
	case bead.Blocks:
		d.DependsOn = append(d.DependsOn, edge.On)
	case bead.ParentChild:
		d.Parent = edge.On
	default:
		d.Links = append(d.Links, edge)
	}
}

// linkOutside links a task to one that came from an earlier file. A missing one is only warned of,
// since tools move finished tasks out of the folder.
func (p *planner) linkOutside(d *bead.Draft, edge bead.Edge) error {
	for _, id := range []string{string(edge.On), strings.ToUpper(string(edge.On)), strings.ToLower(string(edge.On))} {
		if bead.ID(id).Validate() != nil {
			break
		}
		head, err := p.view.head(bead.ID(id))
		if err != nil {
			return err
		}
		if head != nil {
			addEdge(d, bead.Edge{On: head.ID, Relation: edge.Relation})
			return nil
		}
	}
	p.warnings = append(p.warnings, fmt.Sprintf("'%s' is not linked to '%s', which is neither among the files nor a bead", d.Title, edge.On))
	return nil
}

// resolveAll reads names separated by commas, or one title that has commas in it.
func (p *planner) resolveAll(text string, relation bead.Relation) ([]bead.Edge, error) {
	names := []string{text}
	if len(p.named(text)) == 0 {
		if slices.Contains([]string{"none", "nothing", "-"}, strings.ToLower(strings.Trim(text, " ."))) {
			return nil, nil
		}
		names = strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
	}
	var edges []bead.Edge
	for _, name := range names {
		more, err := p.resolveTyped(plan.Unquoted(name), relation)
		if err != nil {
			return nil, err
		}
		edges = append(edges, more...)
	}
	return edges, nil
}

// bdRelations are the types that bd's plans put before an ID. Any other word before a colon is part of a title.
var bdRelations = []bead.Relation{
	bead.Blocks, bead.ConditionalBlocks, bead.ParentChild, bead.WaitsFor, "related", "relates-to", "discovered-from", "replies-to",
	"duplicates", "supersedes", "tracks", "until", "caused-by", "validates",
}

// resolveTyped reads a name, or bd's "TYPE:ID", of which there may be several with spaces between.
func (p *planner) resolveTyped(name string, relation bead.Relation) ([]bead.Edge, error) {
	id, err := p.resolve(name)
	if err == nil {
		return []bead.Edge{{On: id, Relation: relation}}, nil
	}
	var edges []bead.Edge
	typed := false
	for word := range strings.FieldsSeq(strings.ReplaceAll(name, ": ", ":")) {
		edge := bead.Edge{Relation: relation}
		if before, after, cut := strings.Cut(word, ":"); cut && slices.Contains(bdRelations, bead.ParseRelation(before)) {
			edge.Relation, word, typed = bead.ParseRelation(before), after, true
		}
		var wordErr error
		if edge.On, wordErr = p.resolve(word); wordErr != nil && typed {
			return nil, wordErr
		} else if wordErr != nil || !typed && string(edge.On) != word {
			return nil, err
		}
		edges = append(edges, edge)
	}
	if len(edges) == 0 {
		return nil, err
	}
	return edges, nil
}

func (p *planner) resolve(name string) (bead.ID, error) {
	switch matches := p.named(name); {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return "", hint.With(fmt.Errorf("'%s' names %d beads of the plan", name, len(matches)), "give them different titles")
	}
	// A short number is a step that the plan lacks, and not the end of some ID.
	if _, err := strconv.Atoi(name); err != nil || len(name) > 3 {
		item, err := p.view.Find(name)
		if err == nil {
			return item.ID, nil
		}
		if !errors.Is(err, bead.ErrNotFound) {
			return "", err
		}
	}
	return "", hint.With(fmt.Errorf("'%s' is neither a bead of the plan nor an existing one", name),
		"name a bead by its heading, by the number that its heading starts with, or by its ID")
}

// named returns the plan's beads that go by a name.
func (p *planner) named(name string) []bead.ID { return p.names[nameKey(name)] }

// wordedNumber matches a title such as "step 2: parse flags".
var wordedNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\pL+ (\d+(?:\.\d+)*))(?:[.:)]| [-–—]) (.+)`)
})

// index lists a bead under its ID, its title, and the number and the rest of a title such as
// "2. Parse flags" or "Step 2: Parse flags".
func (p *planner) index(d *bead.Draft) {
	title := nameKey(d.Title)
	names := []string{nameKey(string(d.ID)), title}
	if number, rest, _ := strings.Cut(title, " "); strings.Trim(number, "0123456789.):") == "" {
		names = append(names, strings.TrimRight(number, ".):"), nameKey(rest))
	} else if parts := wordedNumber().FindStringSubmatch(title); parts != nil {
		names = append(names, parts[1], parts[2], nameKey(parts[3]))
	}
	slices.Sort(names)
	for _, name := range without(slices.Compact(names), []string{""}) {
		p.names[name] = append(p.names[name], d.ID)
	}
}

// nameKey is the same for names that look alike.
func nameKey(name string) string {
	return strings.Trim(strings.Join(strings.Fields(strings.ToLower(norm.NFC.String(name))), " "), "`\"'#")
}
