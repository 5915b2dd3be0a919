package bead

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/config"
)

// ParseValue returns a field's value from the text that a person typed for it. Empty text gives nil,
// which clears the field. For a key that we do not interpret, text that is JSON stays JSON.
func ParseValue(key Key, text string) (json.RawMessage, error) {
	empty := strings.TrimSpace(text) == ""
	switch {
	case slices.Contains(fixedKeys, key) || key == KeyUpdatedAt || key == KeyClosedVia || key == KeyDeletedAt || key == "":
		return nil, fmt.Errorf("'%s' cannot be set or unset", key)
	case edgeKeys[key] != "" || slices.Contains(addedKeys, key) && !empty:
		return nil, fmt.Errorf("'%s' is derived from a bead's status and dependencies", key)
	case aliases[key] != "" && !empty:
		return nil, fmt.Errorf("'%s' is another tool's name for '%s'", key, aliases[key])
	case empty && key == KeyTitle:
		return nil, errNoTitle
	case empty:
		return nil, nil
	case key == KeyPriority:
		priority, err := ParsePriority(text)
		return Value(priority), err
	case key == KeyMinPower:
		power, err := ParsePower(text)
		return Value(power), err
	case key == KeyStatus:
		status := ParseStatus(text)
		if !slices.Contains([]Status{Open, InProgress, Blocked, Deferred, Pinned, Closed}, status) {
			return nil, fmt.Errorf("status '%s' is not one of open, in_progress, blocked, deferred, pinned or closed", text)
		}
		return Value(status), nil
	case slices.Contains(timeKeys, key) || slices.Contains(otherTimeKeys, key):
		t, err := parseMoment(strings.TrimSpace(text))
		return Value(t.UTC()), err
	}
	var compact bytes.Buffer
	if !slices.Contains(textKeys, key) && json.Compact(&compact, []byte(text)) == nil {
		return compact.Bytes(), nil
	}
	return Value(text), nil
}

// ParsePower reads the least power that a bead asks for.
func ParsePower(text string) (config.Power, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if power := config.Power(n); err == nil && config.MinPower <= power && power <= config.MaxPower {
		return power, nil
	}
	return 0, fmt.Errorf("the power '%s' is not a whole number from %d to %d", text, config.MinPower, config.MaxPower)
}

// MinPower is the least power that a person has asked for, or 0.
func (b *Bead) MinPower() config.Power {
	power, _ := ParsePower(b.Fields.Plain(KeyMinPower)) // another tool may mean something else by the key
	return power
}

var errNoTitle = errors.New("a bead needs a title")

// parseMoment reads an instant, a local date or time, or a length of time from now.
func parseMoment(text string) (time.Time, error) {
	if d, err := config.ParseDuration(strings.TrimPrefix(text, "+")); err == nil {
		return time.Now().Add(time.Duration(d)).Truncate(time.Second), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04"} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("'%s' is not a time such as 2027-01-31, 2027-01-31T09:00:00Z, 36h or 7d", text)
}
