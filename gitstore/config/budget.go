package config

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Budget limits metered spending. A limit of 0 is none.
type Budget struct {
	PerBead Dollars `yaml:"per_bead"`
	PerDay  Dollars `yaml:"per_day"`
}

// Dollars is an amount of money, written as 10, 2.50 or $10.
type Dollars float64

// UnmarshalYAML implements yaml.Unmarshaler.
func (d *Dollars) UnmarshalYAML(node *yaml.Node) error {
	amount, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimPrefix(node.Value, "$")), 64)
	if err != nil || amount < 0 || math.IsInf(amount, 0) || math.IsNaN(amount) {
		return fmt.Errorf("line %d: '%s' is not an amount of dollars such as 10 or 2.50", node.Line, node.Value)
	}
	*d = Dollars(amount)
	return nil
}
