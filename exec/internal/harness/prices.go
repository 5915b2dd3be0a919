package harness

import (
	"cmp"
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// pricesFile is written by scripts/prices.sh, and describes its own format.
//
//go:embed prices.txt
var pricesFile string

// price is in dollars for a million tokens.
type price struct{ input, cacheRead, cacheWrite, output float64 }

func (p price) of(used tokens) float64 {
	fresh := max(used.input-used.cached-used.written, 0)
	return (float64(fresh)*p.input + float64(used.cached)*p.cacheRead +
		float64(used.written)*p.cacheWrite + float64(used.output)*p.output) / 1e6
}

func configuredPrice(p config.Price) price {
	return price{*p.Input, *cmp.Or(p.CachedInput, p.Input), *p.Input, *p.Output}
}

// builtinPrices is read on first use, by the names that [plainName] gives.
var builtinPrices = sync.OnceValue(func() map[string]price {
	prices := map[string]price{}
	for line := range strings.Lines(pricesFile) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.Fields(line)
		var usd [4]float64
		for i := range usd {
			usd[i], _ = strconv.ParseFloat(fields[i], 64) // a test reads every line
		}
		for _, name := range fields[len(usd):] {
			prices[name] = price{usd[0], cmp.Or(usd[1], usd[0]), cmp.Or(usd[2], usd[0]), usd[3]}
		}
	}
	return prices
})

// pricesDate is the day on which the built-in prices were taken.
func pricesDate() string {
	date, _, _ := strings.Cut(strings.TrimPrefix(pricesFile, "# "), ",")
	return date
}

var (
	// modelDecoration is what providers put around a model's name: their own, a date, a revision or a context size.
	modelDecoration = lazyPattern(`^.*/|^(\w+\.)?anthropic\.|` +
		`([-@](latest|\d{8}|\d{4}-\d\d-\d\d))?(-v\d:\d)?(\[\w+\])?$`)
	// slowModel matches OpenAI's "pro" models, which cost many times what any other does, and are never a default.
	slowModel = lazyPattern(`^(gpt|o\d).*-pro\b`)
)

func lazyPattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

func plainName(model string) string {
	bare := modelDecoration().ReplaceAllString(strings.ToLower(strings.TrimSpace(model)), "")
	return strings.ReplaceAll(bare, ".", "-")
}

// dearest returns the highest built-in or configured price that a model might have, for each kind of token.
func dearest(model string, configured map[string]config.Price) (most price) {
	raise := func(p price) {
		most = price{
			max(most.input, p.input), max(most.cacheRead, p.cacheRead), max(most.cacheWrite, p.cacheWrite), max(most.output, p.output),
		}
	}
	mayBeSlow := slowModel().MatchString(plainName(model))
	for name, p := range builtinPrices() {
		if mayBeSlow || !slowModel().MatchString(name) {
			raise(p)
		}
	}
	for _, p := range configured {
		raise(configuredPrice(p))
	}
	return most
}
