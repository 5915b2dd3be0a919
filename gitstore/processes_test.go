package gitstore

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

func TestEachProcessTableFindsACommandInItsOwnCheckout(t *testing.T) {
	root, err := filepath.EvalSymlinks(gittest.NewRepo(t))
	require.NoError(t, err)
	commit := exec.Command("git", "-c", "core.abbrev=9", "commit", "--allow-empty", "--file=-")
	commit.Dir = root
	message, err := commit.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, commit.Start())
	pid, tables := strconv.Itoa(commit.Process.Pid), []processes{processTable()}
	if (psAndLsof{}).ask("lsof", "-p", pid) != "" || os.Getenv("CI") == "true" {
		tables = append(tables, psAndLsof{})
	}
	for _, table := range tables {
		require.Eventually(t, func() bool {
			return len(table.in(root, writeCommands)) > 0
		}, time.Minute, 10*time.Millisecond)
		assert.Equal(t, []string{pid}, table.in(root, writeCommands))
		assert.Empty(t, table.in(root, switchCommands))
		assert.Empty(t, table.in(filepath.Dir(root), writeCommands))
		assert.Equal(t, strconv.Itoa(os.Getpid()), table.parent(pid))
		assert.Equal(t, "commit", subcommand(table.argv(pid)))
	}
	require.NoError(t, message.Close())
	require.Error(t, commit.Wait(), "its message is empty")
	for _, table := range tables {
		assert.Empty(t, subcommand(table.argv(pid)))
	}
}
