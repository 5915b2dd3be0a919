package manual

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestMarkdownExplainsASharedFlagOnce(t *testing.T) {
	root := &cobra.Command{Use: "app"}
	for name, meaning := range map[string]string{"a": "why", "b": "why", "c": "why", "d": "the cause", "e": "the cause"} {
		cmd := &cobra.Command{Use: name + " ID", Short: "Do " + name, Run: func(*cobra.Command, []string) {}}
		cmd.Flags().StringP("reason", "r", "", meaning)
		root.AddCommand(cmd)
	}

	page := Markdown(root)

	assert.Contains(t, page, "## app a\n\nDo a.\nTakes `ID`, `--reason`.\n")
	assert.Contains(t, page, "## app d\n\nDo d.\nTakes `ID`.\n\n- `-r, --reason string`: the cause\n")
	assert.True(t, strings.HasSuffix(page, "## Shared flags\n\n- `-r, --reason string`: why\n"), page)
}
