package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/scripts/internal/rig"
)

const pastTitles = `Parse amounts with thousands separators
Number invoices without gaps
Store money as whole cents
Validate VAT numbers
Add a due date to invoices
Mark overdue invoices in the list
Import customers from CSV
Refuse a negative quantity
Add credit notes
Show the payment reference on the PDF
Keep line order when editing
Add a --json flag to 'list'
Sort customers by name, ignoring case
Remind a week after the due date
Record partial payments
Fix the total when a line is deleted
Let a customer have two addresses
Print dates in the customer's locale
Add a yearly summary
Archive paid invoices after a year
Escape names in the email template
Document the config file
Retry sending when the mail server is busy
Add discounts by percent
Search invoices by amount
Fix the page break in long invoices
Read bank statements
Match payments by reference
Warn of a duplicate customer
Add shell completion
Speed up 'list' for large ledgers
Show the outstanding balance`

// writeHistory lands a bead for each title over the last two weeks, with attempts whose outcomes and costs are seeded.
func writeHistory(ctx context.Context, r *rig.Rig, dir string) error {
	repo, err := gitstore.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { _ = repo.Close() }()
	ledger, err := refs.Open(ctx, repo, true)
	if err != nil {
		return err
	}
	random, titles := rand.New(rand.NewPCG(3, 0)), strings.Split(pastTitles, "\n")
	for n, title := range titles {
		id, left := bead.ID(fmt.Sprint("inv-", n+1)), float64(len(titles)-n)/float64(len(titles))
		at := time.Now().Add(-time.Duration((1 + 310*left*left*(0.8+0.2*random.Float64())) * float64(time.Hour)))
		for _, result := range pastAttempts(random, at) {
			result.BeadID, result.Title = id, title
			if result.Status == refs.Success {
				commit, err := r.Sh(dir, `git ddx bead create "$2" --id "$1" >/dev/null; echo "- $2" >>CHANGES.md; git add .
					GIT_AUTHOR_DATE=$3 GIT_COMMITTER_DATE=$3 git commit -qm "$2" -m "Closes: $1"; git rev-parse HEAD`, string(id), title, result.StartedAt.Format(time.RFC3339))
				if err != nil {
					return err
				}
				result.ResultRev = gitstore.OID(commit)
			}
			if err := ledger.Record(result, nil, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// pastAttempts climbs the tiers until one succeeds.
func pastAttempts(random *rand.Rand, at time.Time) (results []refs.Result) {
	around := func(mean float64) float64 { return mean * (0.5 + random.Float64()) }
	for tier, model := range []string{"small", "medium", "large"} {
		times := refs.Times{AgentMS: int64(around(240e3)), ChecksMS: int64(around(90e3)), ReviewMS: int64(around(45e3))}
		review := refs.Review{Verdict: refs.Approve, Summary: "The criteria are met.", Harness: "scripted", Model: "large", Power: 9, CostUSD: around(0.2)}
		result := refs.Result{
			AttemptID: life.AttemptID(fmt.Sprintf("%s%08x", at.UTC().Format("20060102-150405-"), random.Uint32())),
			Status:    refs.Success, Detail: "landed on main", Harness: "scripted", Model: model, Power: config.Power(3 + 3*tier),
			CostUSD: around([]float64{0.3, 1.1, 3.2}[tier]) + review.CostUSD, By: "Ann", Host: "build-1", StartedAt: at.UTC(),
			DurationMS: times.AgentMS + times.ChecksMS + times.ReviewMS + int64(around(25e3)), Times: &times, Review: &review,
		}
		if random.Float64() < []float64{0.65, 0.7, 1}[tier] {
			return append(results, result)
		}
		result.Status, result.Detail = refs.ReviewFailed, "not approved: a criterion has no test"
		review.Verdict, review.Summary = refs.RequestChanges, "A criterion has no test."
		results, at = append(results, result), at.Add(time.Duration(result.DurationMS)*time.Millisecond)
	}
	return results
}
