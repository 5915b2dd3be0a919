package land

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

type files map[string]string

func TestStack(t *testing.T) {
	dir := gittest.Seal(t)
	require.NoError(t, exec.Command("git", "init", "-q", dir+"/repo").Run())
	repo, err := gitstore.Open(t.Context(), dir+"/repo")
	require.NoError(t, err)
	defer func() { assert.NoError(t, repo.Close()) }()
	tree := func(content files) gitstore.OID {
		entries := map[string]gitstore.Entry{}
		for path, text := range content {
			id, err := repo.WriteObject(gitstore.KindBlob, []byte(text))
			require.NoError(t, err)
			entries[path] = gitstore.Entry{Mode: gitstore.ModeFile, ID: id}
		}
		id, err := repo.EditTree("", entries)
		require.NoError(t, err)
		return id
	}
	const bead = ".ddx/beads/app-1.jsonl"
	for name, c := range map[string]struct{ base, ours, theirs, want files }{
		"other files":               {files{"a": "1"}, files{"a": "2"}, files{"a": "1", "d/b": "1"}, files{"a": "2", "d/b": "1"}},
		"the same change":           {files{"a": "1"}, files{"a": "2"}, files{"a": "2"}, files{"a": "2"}},
		"a folder's last file goes": {files{"a": "1", "d/b": "1"}, files{"a": "1"}, files{"a": "2", "d/b": "1"}, files{"a": "2"}},
		"a folder becomes a file":   {files{"d/b": "1"}, files{"d": "1"}, files{"d/b": "1", "a": "1"}, files{"d": "1", "a": "1"}},
		"a file becomes a folder":   {files{"d": "1"}, files{"d/b": "1"}, files{"d": "1", "a": "1"}, files{"d/b": "1", "a": "1"}},
		"odd names":                 {files{"a": "1"}, files{"a": "1", "x y\n\xff": "1"}, files{"a": "2"}, files{"a": "2", "x y\n\xff": "1"}},
		"other lines":               {files{"a": "1\n2\n3\n4\n"}, files{"a": "x\n2\n3\n4\n"}, files{"a": "1\n2\n3\ny\n"}, files{"a": "x\n2\n3\ny\n"}},
		"lines of a bead":           {files{bead: "1\n"}, files{bead: "1\nclosed\n"}, files{bead: "1\ncomment"}, files{bead: "1\ncomment\nclosed\n"}},
		"the same line":             {files{"a": "1\n"}, files{"a": "2\n"}, files{"a": "3\n"}, nil},
		"a deleted file":            {files{"a": "1", "b": "2"}, files{"a": "3", "b": "2"}, files{"b": "2"}, nil},
		"a file and a folder":       {files{"a": "1"}, files{"a": "1", "d": "1"}, files{"a": "1", "d/b": "1"}, nil},
		"a folder and a file":       {files{"a": "1"}, files{"a": "1", "d/b": "1"}, files{"a": "1", "d": "1"}, nil},
		"a path into .git":          {files{"a": "1"}, files{"a": "1", ".git/config": "1"}, files{"a": "2"}, nil},
	} {
		p, err := writePatch(repo, tree(c.base), tree(c.ours))
		require.NoError(t, err, name)
		s := stacker{repo: repo}
		s.nextRound()
		var want gitstore.OID
		if c.want != nil {
			want = tree(c.want)
		}
		assert.Equal(t, want, s.stack(t.Context(), tree(c.theirs), p.id), name)
	}
}
