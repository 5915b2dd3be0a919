package harness

import (
	"cmp"
	"fmt"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// anyModel is the entry of a price list that applies to models without one of their own.
const anyModel = "default"

// tokens counts in one way what every agent counts in its own.
type tokens struct {
	input  int // including cached
	cached int
	output int // including reasoning
}

func (t *tokens) add(more tokens) {
	t.input += more.input
	t.cached += more.cached
	t.output += more.output
}

// priceList is the price list that applies to one tier.
type priceList struct {
	prices map[string]config.Price
	model  string
	key    string // where the list is in the config, such as "harnesses.codex"
}

// cost returns what tokens cost, if the model has a price.
func (t priceList) cost(used tokens) (usd float64, known bool) {
	price, known := t.prices[t.model]
	if !known {
		price, known = t.prices[anyModel]
	}
	if !known {
		return 0, false
	}
	fresh := float64(max(0, used.input-used.cached)) * *price.Input
	cached := float64(used.cached) * *cmp.Or(price.CachedInput, price.Input)
	return (fresh + cached + float64(used.output)**price.Output) / 1e6, true
}

// missing says that there is no price, and how to set one.
func (t priceList) missing() string {
	model := cmp.Or(t.model, anyModel)
	return fmt.Sprintf("the price of model '%s' is unknown, so --max-cost does not count it: under %s in %s, set 'prices: {%q: {input: …, output: …}}' "+
		"in dollars for a million tokens, or 'billing: subscription' or 'billing: local'", model, t.key, config.File, model)
}

func overBudget(usage Usage, budgetUSD float64) *Failure {
	if budgetUSD == 0 || usage.Billing != config.Metered || usage.CostUSD < budgetUSD {
		return nil
	}
	return &Failure{Cause: Budget, Message: fmt.Sprintf("the run used up the $%.2f that was left under the cost cap", budgetUSD)}
}
