package gate

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestJudge(t *testing.T) {
	for name, c := range map[string]struct {
		experiment
		want verdict
	}{
		"a first failure":                 {experiment{allowed: 1, last: failed}, runAgain},
		"it passes when run again":        {experiment{allowed: 1, reruns: 1, last: passed}, blameNobody},
		"it fails again":                  {experiment{allowed: 1, reruns: 1, last: failed}, runOnBase},
		"no retries":                      {experiment{last: failed}, runOnBase},
		"the base passes":                 {experiment{last: failed, onBase: passed}, blameChange},
		"the base fails too":              {experiment{last: failed, onBase: failed}, blameBase},
		"verify is run again":             {experiment{own: true, allowed: 1, last: failed}, runAgain},
		"verify is never run on the base": {experiment{own: true, last: failed}, blameChange},
		"there is no such command":        {experiment{last: notFound, onBase: notFound}, blameSetup},
		"the change deleted the command":  {experiment{last: notFound, onBase: passed}, blameChange},
		"the change adds the command":     {experiment{last: failed, onBase: notFound}, blameBase},
	} {
		assert.Equal(t, c.want, judge(c.experiment), name)
	}
}

func TestAllowedReruns(t *testing.T) {
	assert.Equal(t, 1, allowedReruns(1, false))
	assert.Equal(t, 4, allowedReruns(1, true))
	assert.Equal(t, 0, allowedReruns(0, true), "the user has turned retries off")
}
