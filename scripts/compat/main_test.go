package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestExceptions(t *testing.T) {
	for name, test := range map[string]struct{ list, want, err string }{
		"replace":        {list: "story: Wrong.\n- b\n+ x\n+ y\n", want: "a\nx\ny\na\nc\n"},
		"two changes":    {list: "story: Wrong.\n- b\n\n- c\n+ z\n", want: "a\na\nz\n"},
		"with neighbour": {list: "# Note\nstory: Wrong.\n- a\n- c\n+ c\n", want: "a\nb\nc\n"},
		"ambiguous":      {list: "story: Wrong.\n- a\n", err: "line 2: story has these lines in 2 places"},
		"no such line":   {list: "story: Wrong.\n- q\n", err: "in 0 places"},
		"no such script": {list: "other: Wrong.\n- b\n", err: "other.txtar"},
		"no reason":      {list: "story:\n- b\n", err: "line 1: want"},
		"only added":     {list: "story: Wrong.\n+ b\n", err: "line 2: want"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			list, script := filepath.Join(dir, "list"), filepath.Join(dir, "story.txtar")
			require.NoError(t, os.WriteFile(list, []byte(test.list), 0o666))
			require.NoError(t, os.WriteFile(script, []byte("a\nb\na\nc\n"), 0o666))
			err := run(list, dir)
			if test.err != "" {
				require.ErrorContains(t, err, test.err)
				return
			}
			require.NoError(t, err)
			got, err := os.ReadFile(script)
			require.NoError(t, err)
			assert.Equal(t, test.want, string(got))
		})
	}
}
