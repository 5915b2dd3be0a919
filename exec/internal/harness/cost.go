package harness

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// anyModel is the entry of a price list that applies to models without one of their own.
const anyModel = "default"

// maxAmount is more than any report can mean, in tokens or in dollars.
const maxAmount = 1e12

// amount is a number in a usage report. It may be written as text, as in "$0.25". One that cannot be read is 0,
// so that the rest of the report still counts.
type amount float64

// UnmarshalJSON implements json.Unmarshaler.
func (a *amount) UnmarshalJSON(data []byte) error {
	*a, _ = parseAmount(string(data))
	return nil
}

func parseAmount(text string) (_ amount, ok bool) {
	number, err := strconv.ParseFloat(strings.Trim(text, `"$ `), 64)
	if err == nil && number >= 0 && number <= maxAmount {
		return amount(number), true
	}
	return 0, false
}

// tokens counts in one way what every agent counts in its own.
type tokens struct {
	input           amount // including the next two
	cached, written amount // read from the provider's cache, and written to it
	output          amount // including reasoning
}

func (t *tokens) add(more tokens) {
	t.input += more.input
	t.cached += more.cached
	t.written += more.written
	t.output += more.output
}

// priceList is the price list that applies to one tier.
type priceList struct {
	prices map[string]config.Price
	model  string
	key    string // where the list is in the config, such as "harnesses.codex"
}

// configured returns the price that the config gives the tier's model, if any.
func (l priceList) configured() (_ price, ok bool) {
	for _, name := range []string{l.model, anyModel} {
		if p, ok := l.prices[name]; ok {
			return configuredPrice(p), true
		}
	}
	return price{}, false
}

// cost returns what tokens cost. model is the name that the agent gave, or "" for the tier's. If it is metered
// and its price is unknown, the cost is at the dearest known one, and guessed says so.
func (l priceList) cost(model string, used tokens, billing config.Billing) (usd float64, guessed string) {
	if p, ok := l.configured(); ok {
		return p.of(used), ""
	}
	model = cmp.Or(model, l.model)
	if p, ok := l.prices[model]; ok {
		return configuredPrice(p).of(used), ""
	}
	if p, ok := builtinPrices()[plainName(model)]; ok && billing != config.Local {
		return p.of(used), ""
	}
	if billing != config.Metered || used == (tokens{}) {
		return 0, ""
	}
	p := dearest(model, l.prices)
	return p.of(used), fmt.Sprintf(
		"the price of model '%s' is unknown, so it counts at the dearest known price as of %s "+
			"($%g in and $%g out for a million tokens): name a known model in the tier, or under %s in %s set "+
			"'prices: {%q: {input: …, output: …}}', 'billing: subscription' or 'billing: local'",
		cmp.Or(model, anyModel), pricesDate(), p.input, p.output, l.key, config.File, cmp.Or(l.model, anyModel))
}

func overBudget(usage Usage, budgetUSD float64) *Failure {
	if budgetUSD == 0 || usage.Billing != config.Metered || usage.CostUSD < budgetUSD {
		return nil
	}
	return &Failure{Cause: Budget, Message: fmt.Sprintf("the run used up the $%.2f that was left under the cost cap", budgetUSD)}
}
