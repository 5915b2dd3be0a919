package gitstore_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

func backends() []string {
	if gitstore.Libgit2Version() == "" {
		return []string{"git"}
	}
	return []string{"git", "libgit2"}
}

func open(t *testing.T, root string) *gitstore.Repo {
	repo, err := gitstore.Open(t.Context(), root)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, repo.Close()) })
	return repo
}

// contract runs one test against each implementation, and against git's in a SHA-256 repository.
func contract(t *testing.T, test func(*testing.T, *gitstore.Repo)) {
	for _, backend := range backends() {
		t.Run(backend, func(t *testing.T) {
			root := gittest.NewRepo(t)
			t.Setenv("DDX_BACKEND", backend)
			repo := open(t, root)
			require.Equal(t, backend, repo.Backend())
			test(t, repo)
		})
	}
	t.Run("sha256", func(t *testing.T) {
		repo := open(t, gittest.NewRepo(t, "--object-format=sha256"))
		require.Equal(t, "git", repo.Backend())
		test(t, repo)
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func commit(repo *gitstore.Repo, message string, parents ...gitstore.OID) gitstore.OID {
	return must(repo.WriteCommit(must(repo.WriteTree(nil)), message, parents...))
}

func TestStoreObjects(t *testing.T) {
	contract(t, func(t *testing.T, repo *gitstore.Repo) {
		for _, content := range []string{"", "text\r\n", "\x00\xff\n\n", strings.Repeat("long ", 100_000)} {
			id := must(repo.WriteObject(gitstore.KindBlob, []byte(content)))
			assert.Equal(t, content, string(must(repo.ReadObject(id))))
			assert.EqualValues(t, len(content), must(repo.ObjectSize(id)))
		}
		absent := gitstore.OID(strings.Repeat("1", len(must(repo.Ref("HEAD")))))
		for _, id := range []gitstore.OID{absent, "", "not an ID\n"} {
			_, err := repo.ReadObject(id)
			assert.ErrorIs(t, err, gitstore.ErrMissing)
			assert.False(t, repo.Has(id))
		}

		// Git sorts the folder "a" after the file "a.b", and fsck would say if we did not.
		inner := must(repo.WriteFiles(map[string][]byte{"é x": []byte("inner")}))
		file := gitstore.Entry{Mode: gitstore.ModeFile, ID: must(repo.WriteObject(gitstore.KindBlob, nil))}
		tree := gitstore.Tree{"a": {Mode: gitstore.ModeTree, ID: inner}, "a.b": file, "a0": file}
		id := must(repo.WriteCommit(must(repo.WriteTree(tree)), "Subject\n\n    indented"))
		require.NoError(t, repo.SwapRef("refs/ddx/x", "", id))
		gittest.Git(t, repo.Root, "fsck", "--strict")
		gittest.Git(t, repo.Root, "gc", "--quiet", "--prune=now")
		assert.Equal(t, "inner", string(must(repo.ReadFile(id, "a/é x"))))

		read := must(repo.ReadCommit(id))
		assert.Equal(t, tree, must(repo.ReadTree(read.Tree)))
		assert.Equal(t, gitstore.Person{Name: "Ann", Email: "ann@example.com"}, read.Author)
		assert.Equal(t, []gitstore.Commit{read}, must(repo.Commits(id, "")))

		replaced := must(repo.WriteTree(gitstore.Tree{"a": file, "a.b": file}))
		var changed []string
		for _, change := range must(repo.Changes(read.Tree, replaced)) {
			changed = append(changed, change.Path)
		}
		assert.Equal(t, []string{"a", "a/é x", "a0"}, changed)
	})
}

func TestStoreRefs(t *testing.T) {
	contract(t, func(t *testing.T, repo *gitstore.Repo) {
		const name = "refs/ddx/claims/a"
		one, two := commit(repo, "One"), commit(repo, "Two")
		assert.Empty(t, must(repo.Ref(name)))
		assert.ErrorIs(t, repo.SwapRef(name, one, two), gitstore.ErrMoved)
		require.NoError(t, repo.SwapRef(name, "", one))
		assert.ErrorIs(t, repo.SwapRef(name, "", two), gitstore.ErrMoved)
		assert.ErrorIs(t, repo.SwapRef(name, two, one), gitstore.ErrMoved)
		assert.ErrorIs(t, repo.SwapRef(name, two, ""), gitstore.ErrMoved)

		// What other processes do shows at once, packed or loose.
		gittest.Git(t, repo.Root, "update-ref", "refs/ddx/claims/deep/b", string(two))
		gittest.Git(t, repo.Root, "update-ref", "refs/ddx/claims-not", string(two))
		gittest.Git(t, repo.Root, "pack-refs", "--all")
		assert.Equal(t, map[string]gitstore.OID{"a": one, "deep/b": two}, must(repo.Refs("refs/ddx/claims/")))
		require.NoError(t, repo.SwapRef(name, one, two))
		assert.Equal(t, two, must(repo.Ref(name)))
		require.NoError(t, repo.SwapRef(name, two, ""))
		assert.Empty(t, must(repo.Ref(name)))

		// A batch is all or nothing.
		require.Error(t, repo.SwapRefs([]gitstore.RefChange{{Name: name, Next: one}, {Name: "refs/ddx/claims-not", Old: one}}))
		assert.Empty(t, must(repo.Ref(name)))
	})
}

func TestStoreHistory(t *testing.T) {
	contract(t, func(t *testing.T, repo *gitstore.Repo) {
		root := commit(repo, "Root")
		left, right := commit(repo, "Left", root), commit(repo, "Right", root)
		merge := commit(repo, "Merge", left, right)
		subjects := func(tip, hide gitstore.OID) (found []string) {
			for _, c := range must(repo.Commits(tip, hide)) {
				found = append(found, c.Subject())
			}
			return found
		}
		assert.Equal(t, []string{"Root", "Left", "Right", "Merge"}, subjects(merge, ""))
		assert.Equal(t, []string{"Right", "Merge"}, subjects(merge, left))
		assert.Empty(t, subjects(left, merge))
		assert.True(t, must(repo.Contains(merge, root)))
		assert.True(t, must(repo.Contains(merge, merge)))
		assert.False(t, must(repo.Contains(left, right)))
	})
}

const (
	racers     = 4
	racedRefs  = 60
	increments = 25
)

// TestStoreRace has processes of every backend compete to create the same refs, and to add to one.
func TestStoreRace(t *testing.T) {
	if root := os.Getenv("DDX_TEST_RACE_IN"); root != "" {
		race(t, open(t, root))
		return
	}
	repo := open(t, gittest.NewRepo(t))
	require.NoError(t, repo.SwapRef("refs/ddx/counter", "", commit(repo, "0")))
	var group errgroup.Group
	wins := make([]int, racers)
	for i := range racers {
		group.Go(func() error {
			cmd := exec.Command(os.Args[0], "-test.run=^TestStoreRace$")
			cmd.Env = append(os.Environ(), "DDX_TEST_RACE_IN="+repo.Root, "DDX_BACKEND="+backends()[min(i, len(backends())-1)])
			out, err := cmd.Output()
			wins[i] = strings.Count(string(out), "won\n")
			if err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	assert.Equal(t, racedRefs, wins[0]+wins[1]+wins[2]+wins[3], "each ref has one creator")
	assert.Equal(t, strconv.Itoa(racers*increments+1), gittest.Git(t, repo.Root, "rev-list", "--count", "refs/ddx/counter"))
}

func race(t *testing.T, repo *gitstore.Repo) {
	me := strconv.Itoa(os.Getpid())
	mine := commit(repo, me)
	for n := range racedRefs {
		if err := repo.SwapRef(fmt.Sprint("refs/ddx/raced/", n), "", mine); !errors.Is(err, gitstore.ErrMoved) {
			require.NoError(t, err)
			fmt.Println("won")
		}
	}
	for done := 0; done < increments; {
		old := must(repo.Ref("refs/ddx/counter"))
		if err := repo.SwapRef("refs/ddx/counter", old, commit(repo, me, old)); !errors.Is(err, gitstore.ErrMoved) {
			require.NoError(t, err)
			done++
		}
	}
}

func TestStoreLeavesShallowClonesToGit(t *testing.T) {
	root := gittest.NewRepo(t)
	gittest.Git(t, root, "commit", "--allow-empty", "--message=Second")
	clone := filepath.Join(root, "..", "shallow")
	gittest.Git(t, root, "clone", "--quiet", "--depth=1", "file://"+root, clone)
	repo := open(t, clone)
	assert.Equal(t, "git", repo.Backend())
	assert.Len(t, must(repo.Commits(must(repo.Ref("HEAD")), "")), 1)
}

func TestStoreChildEnvHasNoneOfGitsVariables(t *testing.T) {
	names := strings.Fields(gittest.Git(t, gittest.NewRepo(t), "rev-parse", "--local-env-vars"))
	require.Contains(t, names, "GIT_DIR")
	for _, name := range names {
		t.Setenv(name, "leaked")
	}
	t.Setenv("GIT_CONFIG_COUNT", "0")
	assert.NotContains(t, strings.Join(gitstore.ChildEnv(), "\n"), "leaked")
	assert.Contains(t, gitstore.ChildEnv(), "GIT_CONFIG_COUNT=0")
}
