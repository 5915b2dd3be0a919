package bead

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestUsualPrefix(t *testing.T) {
	for _, c := range []struct {
		ids  []ID
		want string
	}{
		{nil, ""},
		{[]ID{"1", "2"}, ""},
		{[]ID{"a-1", "b-1"}, ""},
		{[]ID{"-a-1"}, ""},
		{[]ID{"UI-1", "UI-2", "api-1"}, "UI"},
		{[]ID{"my.app-1", "my.app-2"}, "my.app"},
		{[]ID{"my-app-1", "my-app-2", "my-app-by-hand"}, "my-app"},
		{[]ID{"p-1", "p-big-epic-2", "p-big-epic-2.1", "p-big-epic-2.2"}, "p"},
		{[]ID{"p-1", "p-wisp-1", "p-wisp-2"}, "p"},
	} {
		assert.Equal(t, c.want, UsualPrefix(c.ids), c.ids)
	}
}
