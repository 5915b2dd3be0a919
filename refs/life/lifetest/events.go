// Package lifetest lets tests make sure that they cover every event.
package lifetest

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// Events names the types that implement life.Event. The calling test must be two folders below the module's root.
func Events(t *testing.T) (names []string) {
	t.Helper()
	files, err := filepath.Glob("../../refs/life/*.go")
	require.NoError(t, err)
	method := regexp.MustCompile(`(?m)^func \((?:\w+ )?(\w+)\) apply\(`)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range method.FindAllSubmatch(source, -1) {
			names = append(names, string(match[1]))
		}
	}
	require.NotEmpty(t, names)
	return names
}
