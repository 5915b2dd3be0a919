package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// ImportReport says what an import did, or would do.
type ImportReport struct {
	Created int `json:"created"`
	Updated int `json:"updated"`
	// Deleted counts the rows that arrived as deleted, or that deleted a bead.
	Deleted   int `json:"deleted"`
	Unchanged int `json:"unchanged"`
	// KeptLocal counts the beads whose changes in the source are all older than changes made here.
	KeptLocal int         `json:"kept_local"`
	Skipped   []bead.Skip `json:"skipped"`
	// MissingTargets are the edges to beads that are neither in the source nor here.
	MissingTargets []Dependency `json:"missing_targets"`
	Cycles         []Cycle      `json:"cycles"`
	// CustomStatuses are neither ready nor finished.
	CustomStatuses []bead.Status `json:"custom_statuses"`
}

var errDryRun = errors.New("dry run")

// Import takes other trackers' beads into the working tree, all or none.
func (q *Queue) Import(ctx context.Context, in *bead.Incoming, dryRun bool) (ImportReport, error) {
	report := ImportReport{
		Skipped: append([]bead.Skip{}, in.Skipped...), MissingTargets: []Dependency{}, Cycles: []Cycle{}, CustomStatuses: []bead.Status{},
	}
	err := q.dir.Edit(ctx, func(batch *bead.Batch) error {
		v, err := q.View()
		if err != nil {
			return err
		}
		if err := v.list(); err != nil {
			return err
		}
		var arrived []*bead.Head
		for _, arrival := range in.Beads {
			b, outcome, err := batch.Import(arrival.Bead)
			if errors.As(err, new(*bead.DamagedError)) {
				return hint.With(err, "mend the file, or delete it to import the bead afresh")
			} else if err != nil {
				return fmt.Errorf("%s: %w", arrival.Place, err)
			}
			report.count(arrival, b, outcome)
			arrived, v.heads[b.ID] = append(arrived, &b.Head), &b.Head
		}
		// The view now stands for the tree as the batch will leave it.
		v.listing.Heads = slices.SortedFunc(maps.Values(v.heads), (*bead.Head).Compare)
		if err := cmp.Or(report.inspect(v, arrived, in.Standard), ctx.Err()); err != nil || !dryRun {
			return err
		}
		return errDryRun
	})
	if errors.Is(err, errDryRun) {
		err = nil
	}
	return report, err
}

func (r *ImportReport) count(arrival bead.Arrival, b *bead.Bead, outcome bead.Outcome) {
	skip := func(reason string) {
		r.Skipped = append(r.Skipped, bead.Skip{Place: arrival.Place, ID: b.ID, Reason: reason})
	}
	switch {
	case outcome == bead.Stale:
		skip("older than what was imported before")
	case outcome == bead.Clashes:
		skip("a different bead here has this ID")
	case outcome == bead.Unchanged:
		r.Unchanged++
	case outcome == bead.Overridden:
		r.KeptLocal++
	case b.Status == bead.Deleted:
		r.Deleted++
	case outcome == bead.Added:
		r.Created++
	default:
		r.Updated++
	}
}

func (r *ImportReport) inspect(v *View, arrived []*bead.Head, standard []bead.Status) error {
	for _, h := range arrived {
		if h.Status == bead.Deleted {
			continue
		}
		if h.Status.Custom() && !slices.Contains(standard, h.Status) && !slices.Contains(r.CustomStatuses, h.Status) {
			r.CustomStatuses = append(r.CustomStatuses, h.Status)
		}
		for _, edge := range h.Edges {
			if v.heads[edge.On] == nil && v.damaged[edge.On] == nil {
				r.MissingTargets = append(r.MissingTargets,
					Dependency{From: h.ID, On: edge.On, Relation: edge.Relation})
			}
		}
	}
	cycles, err := v.Cycles()
	r.Cycles = append(r.Cycles, cycles...)
	return err
}

// Export is every bead, deleted ones too, as one JSONL file for bd.
type Export struct {
	File  []byte
	Beads int
	// Replaced lists the beads with a value that bd would refuse: see [bead.Bead.Export].
	Replaced []bead.ID
	// Orphans have a dotted ID whose stem is missing or deleted, for which bd refuses a file.
	Orphans []bead.ID
}

// Export returns every bead in the order of their IDs. It fails if a file is damaged, since the
// result would pass for complete.
func (v *View) Export() (Export, error) {
	var export Export
	if damaged, err := v.Damaged(); err != nil {
		return export, err
	} else if len(damaged) > 0 {
		return export, hint.With(damaged[0], "mend the file, or restore it with 'git restore'")
	}
	for _, id := range slices.Sorted(maps.Keys(v.heads)) {
		b, err := v.corrected(id)
		if err != nil {
			return export, err
		}
		row, replaced := b.Export()
		export.File = append(row.Append(export.File), '\n')
		if b.Status == bead.Deleted {
			continue
		}
		export.Beads++
		if replaced {
			export.Replaced = append(export.Replaced, id)
		}
		if dot := strings.LastIndex(string(id), "."); dot > 0 && strings.Trim(string(id[dot+1:]), "0123456789") == "" {
			if stem := v.heads[id[:dot]]; stem == nil || stem.Status == bead.Deleted {
				export.Orphans = append(export.Orphans, id)
			}
		}
	}
	return export, nil
}
