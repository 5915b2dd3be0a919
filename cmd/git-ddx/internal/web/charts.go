package web

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/report"
)

const maxDays = 366

// charts are the trends, with every length as a share from 0 to 1 of its chart.
type charts struct {
	report.Trends
	Periods     []link
	ByDay       []dayChart
	Tiers       []tierRow
	Time, Money []bar
}

type dayChart struct {
	Title, Total string
	// Top and Middle label the scale.
	Top, Middle string
	Columns     []dayColumn
}

type dayColumn struct {
	// Day is its name in full, and Label what stands under it, if anything.
	Day, Label, Value           string
	Left, Centre, Width, Height float64
}

// Top is where the column begins, from the top of its chart.
func (c dayColumn) Top() float64 { return 1 - c.Height }

type bar struct {
	Name, Value string
	Share       float64
}

// Percent is the share in words.
func (b bar) Percent() string { return fmt.Sprintf("%.0f%%", 100*b.Share) }

type tierRow struct {
	report.Tier
	// Success and Price are nil if nothing was judged, or nothing passed.
	Success, Price *bar
}

func chartsPage(v *visit) (page, error) {
	days, err := strconv.Atoi(cmp.Or(v.query.Get("days"), "14"))
	if err != nil || days < 1 || days > maxDays {
		return page{}, app.Usagef("days must be from 1 to %d", maxDays)
	}
	t, err := report.TrendsOf(v.site.project.Exec(), days, time.Now(), v.Warn)
	if err != nil {
		return page{}, err
	}
	c := charts{Trends: t, Tiers: tierRows(t.Tiers)}
	for _, n := range []int{7, 14, 30, 90} {
		c.Periods = append(c.Periods, link{ui.Count(n, "day"), v.with("days", strconv.Itoa(n)), n == days})
	}
	whole := func(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }
	title, worth := "Cost by day", func(c report.Cost) float64 { return c.CostUSD + c.UnbilledUSD }
	if t.Spent.UnbilledUSD > 0 {
		title += ", billed or not"
	}
	c.ByDay = []dayChart{
		chartByDay(title, t.Days, func(d report.Day) float64 { return worth(d.Cost) }, ui.Money),
		chartByDay("Landings by day", t.Days, func(d report.Day) float64 { return float64(d.Landed) }, whole),
	}
	for i, part := range []report.Cost{t.Agents, t.Review, t.Checks, t.Waiting, t.Retries} {
		name := []string{"Agents", "Review", "Checks", "Waiting", "Retries"}[i]
		c.Time = append(c.Time, bar{name, milliseconds(part.DurationMS), share(float64(part.DurationMS), float64(t.Spent.DurationMS))})
		if name != "Checks" && name != "Waiting" {
			c.Money = append(c.Money, bar{
				name, ui.Cost(part.CostUSD, part.UnbilledUSD, false), share(worth(part), worth(t.Spent)),
			})
		}
	}
	return page{template: "charts", Title: "Charts", Section: "Charts", data: c}, nil
}

func share(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return min(max(part/whole, 0), 1)
}

func chartByDay(title string, days []report.Day, valueOf func(report.Day) float64, format func(float64) string) dayChart {
	var total, most float64
	for _, day := range days {
		total, most = total+valueOf(day), max(most, valueOf(day))
	}
	top, step := roundUp(most), 1/float64(len(days))
	chart := dayChart{Title: title, Total: format(total), Top: format(top), Middle: format(top / 2)}
	for i, day := range days {
		column := dayColumn{
			Day: day.Start.Format("Mon 2 Jan"), Value: format(valueOf(day)),
			Left: (float64(i) + 0.15) * step, Centre: (float64(i) + 0.5) * step, Width: 0.7 * step, Height: share(valueOf(day), top),
		}
		if (len(days)-1-i)%((len(days)+4)/5) == 0 {
			column.Label = day.Start.Format("2 Jan")
		}
		chart.Columns = append(chart.Columns, column)
	}
	return chart
}

// roundUp returns the top of a scale: a round number of at least 2, whose half is whole.
func roundUp(most float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(max(most, 1))))
	return math.Ceil(max(most, 1)/unit/2) * 2 * unit
}

func tierRows(tiers []report.Tier) (rows []tierRow) {
	var dearest float64
	for _, tier := range tiers {
		if tier.PerPass != nil {
			dearest = max(dearest, tier.PerPass.CostUSD)
		}
	}
	for _, tier := range tiers {
		row := tierRow{Tier: tier}
		if tier.SuccessRate != nil {
			row.Success = &bar{Share: *tier.SuccessRate}
		}
		if c := tier.PerPass; c != nil {
			row.Price = &bar{Value: ui.Cost(c.CostUSD, c.UnbilledUSD, c.CostUnknown), Share: share(c.CostUSD, dearest)}
		}
		rows = append(rows, row)
	}
	return rows
}
