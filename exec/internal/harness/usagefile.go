package harness

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// A command's $DDX_USAGE_FILE is usageName in a folder whose name begins with usageFolder.
const usageFolder, usageName = "ddx-usage-", "usage.json"

// maxUsageFile is how much of the file is read.
const maxUsageFile = 1 << 20

// usageReport is what can be read of a command's $DDX_USAGE_FILE.
type usageReport struct {
	costUSD amount
	hasCost bool
	tokens  tokens
	// odd names the first thing that could not be read, or is "".
	odd          string
	cause        Cause
	retrySeconds amount
}

// readUsage takes each field by itself, even from a file that was cut short. Objects that follow one another add up.
func readUsage(name string) (report usageReport) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return report
	}
	defer func() { _ = file.Close() }()
	data, _ := io.ReadAll(transform.NewReader(io.LimitReader(file, maxUsageFile), unicode.BOMOverride(transform.Nop)))
	gjson.ForEachLine(string(data), func(object gjson.Result) bool {
		add := func(field string, sum *amount) bool {
			value := object.Get(field)
			number, ok := parseAmount(value.Raw)
			if !ok && value.Type != gjson.Null && report.odd == "" {
				report.odd = fmt.Sprintf("'%s'", field)
			}
			*sum += number
			return ok
		}
		report.hasCost = add("cost_usd", &report.costUSD) || report.hasCost
		add("input_tokens", &report.tokens.input)
		add("output_tokens", &report.tokens.output)
		report.cause = Cause(object.Get("error").Str)
		report.retrySeconds, _ = parseAmount(object.Get("retry_after_seconds").Raw)
		if !object.IsObject() || !gjson.Valid(object.Raw) {
			report.odd = "the JSON"
		}
		return true
	})
	return report
}

// usage says what a report means. A command that reports nothing is charged only if its settings say that it is
// metered.
func (c command) usage(report usageReport) Usage {
	usage := Usage{
		InputTokens: int(report.tokens.input), OutputTokens: int(report.tokens.output),
		Billing: cmp.Or(c.Billing, config.Metered),
	}
	unknown := fmt.Sprintf("the cost of harness '%s' is unknown: ", c.tier.Harness)
	switch {
	case report.hasCost:
		usage.CostUSD = float64(report.costUSD)
	case report.tokens != tokens{}:
		list := priceList{c.Prices, c.tier.Model, "harnesses." + c.tier.Harness}
		usage.CostUSD, usage.Unpriced = list.cost("", report.tokens, usage.Billing)
	case usage.Billing != config.Metered:
	case report.odd != "":
		usage.Unreported, usage.Unpriced = true, unknown+report.odd+" in its $DDX_USAGE_FILE is unreadable"
	default:
		usage.Unreported = c.Billing == config.Metered
		usage.Unpriced = unknown + `have it write {"cost_usd":…} to $DDX_USAGE_FILE, or set 'billing: local'`
	}
	return usage
}

// ReportedBelow returns the cost that a command had reported in a Request.TempDir when its worker died.
func ReportedBelow(tempDir string) (usd float64) {
	names, _ := fs.Glob(os.DirFS(tempDir), usageFolder+"*/"+usageName)
	for _, name := range names {
		usd += float64(readUsage(filepath.Join(tempDir, name)).costUSD)
	}
	return usd
}
