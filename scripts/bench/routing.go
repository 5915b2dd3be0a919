package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/scripts/internal/rig"
)

const (
	routingBeads = 200
	reviewUSD    = 0.15
)

// routingConfig has agents that look up what each bead costs at their tier, and whether they get it right.
const routingConfig = `tiers: [{power: 3, harness: replay}, {power: 6, harness: replay}, {power: 9, harness: replay}]
harnesses: {replay: {command: 'sh %s'}}
`

const routingAgent = `cat >/dev/null
if [ $DDX_ROLE = code-reviewer ]; then
	echo '{"cost_usd": %g}' >$DDX_USAGE_FILE
	echo "{\"verdict\": \"$(cat $DDX_BEAD_ID.txt)\", \"summary\": \"So it is.\", \"findings\": []}"
	exit
fi
set -- $(grep "^$DDX_BEAD_ID $DDX_POWER " "$0.runs")
echo "{\"cost_usd\": $3}" >$DDX_USAGE_FILE
echo $4 >$DDX_BEAD_ID.txt
echo $DDX_POWER >$DDX_BEAD_ID.power
`

// tiers has each one's chance of passing and its mean cost, weakest first.
type tiers [3]struct{ rate, usd float64 }

// routing works made-up beads with 'routing: learn', and compares the bill with what each fixed ladder would have cost.
func (b bench) routing(seed uint64) error {
	ladders := []struct {
		name   string
		halves []tiers
	}{
		{"the lowest tier is best", []tiers{{{0.8, 0.05}, {0.9, 0.4}, {1, 1}}}},
		{"the lowest is useless", []tiers{{{0.1, 0.5}, {0.8, 0.4}, {1, 1}}}},
		{"the middle adds little", []tiers{{{0.7, 0.05}, {0.75, 0.7}, {1, 1}}}},
		{"only the top pays", []tiers{{{0.4, 0.6}, {0.7, 0.8}, {1, 1}}}},
		{
			"the lowest turns useless halfway",
			[]tiers{{{0.8, 0.1}, {0.85, 0.8}, {1, 1}}, {{0.05, 0.5}, {0.85, 0.8}, {1, 1}}},
		},
	}
	var mean float64
	for i, ladder := range ladders {
		runs, fixed := madeUpRuns(ladder.halves, rand.New(rand.NewPCG(seed, uint64(i))))
		paid, err := b.replay(fmt.Sprint("routing-", i), runs)
		if err != nil {
			return err
		}
		best := slices.Min(fixed)
		mean += paid / best / float64(len(ladders))
		row("The bill against the best fixed ladder: "+ladder.name, fmt.Sprintf("%.2f ×", paid/best),
			fmt.Sprintf("%.2f × (`routing: ladder`)", fixed[0]/best), "1.2 ×", paid/best <= 1.2)
	}
	row("The mean of those", fmt.Sprintf("%.2f ×", mean), "", "1.12 ×", mean <= 1.12)
	return nil
}

// madeUpRuns returns a line for each bead at each tier, and the bill of each ladder that ends at the top, the whole one
// first. A bead that is hard for one tier tends to be hard, and dear, for the others.
func madeUpRuns(halves []tiers, luck *rand.Rand) (lines string, fixed []float64) {
	var text strings.Builder
	ladders := [][]int{{0, 1, 2}, {0, 2}, {1, 2}, {2}}
	fixed = make([]float64, len(ladders))
	for n := range routingBeads {
		var costs [3]float64
		var passes [3]bool
		difficulty := luck.NormFloat64()
		for i, tier := range halves[n*len(halves)/routingBeads] {
			costs[i] = tier.usd * math.Exp(0.35*difficulty+0.45*luck.NormFloat64()-0.16)
			passes[i] = math.Erfc(-(0.8*difficulty+0.6*luck.NormFloat64())/math.Sqrt2)/2 <= tier.rate
			fmt.Fprintf(&text, "app-%d %d %f %s\n", n+1, 3*(i+1), costs[i],
				map[bool]string{true: "APPROVE", false: "REQUEST_CHANGES"}[passes[i]])
		}
		for i, ladder := range ladders {
			for _, tier := range ladder {
				if fixed[i] += costs[tier] + reviewUSD; passes[tier] {
					break
				}
			}
		}
	}
	return text.String(), fixed
}

// replay returns what it costs to land every bead.
func (b bench) replay(name, runs string) (float64, error) {
	dir, err := b.repository(name, size{files: 3})
	if err != nil {
		return 0, err
	}
	agent := dir + ".agent"
	err = errors.Join(rig.Write(agent, fmt.Sprintf(routingAgent, reviewUSD)), rig.Write(agent+".runs", runs),
		rig.Write(dir+"/.ddx/config.yaml", fmt.Sprintf(routingConfig, agent)), b.queue(dir, "app", routingBeads))
	if err != nil {
		return 0, err
	}
	out, err := b.Sh(dir, `git ddx work --max-cost 0 --json`)
	if err != nil {
		return 0, err
	}
	var summary struct {
		Successes int
		CostUSD   float64 `json:"cost_usd"`
	}
	if err := json.Unmarshal([]byte(out), &summary); err != nil {
		return 0, fmt.Errorf("cannot read the summary: %w", err)
	}
	if summary.Successes != routingBeads {
		return 0, fmt.Errorf("only %d of %d beads landed", summary.Successes, routingBeads)
	}
	return summary.CostUSD, nil
}
