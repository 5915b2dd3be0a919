package queue

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/git-ddx/git-ddx/gitstore/bead"
)

// manyBeads is a bd file in which half of the beads are closed and half have a dependency.
func manyBeads(n int) string {
	var file strings.Builder
	for i := range n {
		blockers := ""
		if i%4 > 1 {
			blockers = fmt.Sprintf(`"app-%d"`, i/2)
		}
		fmt.Fprintf(&file, `{"id":"app-%d","title":"Make the parser accept one more thing","description":%q,"status":%q,"priority":%d,`+
			`"labels":["cli"],"blockedBy":[%s],"created_at":"2026-01-01T00:00:00.%06dZ"}`+"\n",
			i, strings.Repeat("Some words of a description.\n", 16), []string{"open", "closed"}[i%2], i%5, blockers, i)
	}
	return file.String()
}

// BenchmarkQueue leaves out the start of the program, and the terminal.
func BenchmarkQueue(b *testing.B) {
	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			f, file := newFixture(b), manyBeads(size)
			f.load(file)
			run := func(name string, before, work func(fixture)) {
				b.Run(name, func(b *testing.B) {
					f := fixture{b, f.Queue}
					f.ready()
					for b.Loop() {
						if before != nil {
							b.StopTimer()
							before(f)
							b.StartTimer()
						}
						work(f)
					}
				})
			}
			remove := func(path string) func(fixture) { return func(f fixture) { require.NoError(f, os.RemoveAll(path)) } }
			run("ready", nil, func(f fixture) { f.ready() })
			run("ready-uncached", remove(f.repo.StatePath("cache")), func(f fixture) { f.ready() })
			run("ready-json", nil, readyJSON)
			run("show", nil, func(f fixture) {
				_, err := f.look().Detail(f.item("app-502"), nil)
				require.NoError(f, err)
			})
			run("import", remove(filepath.Join(f.repo.Root, bead.Folder)), func(f fixture) { f.load(file) })
			edits := 0
			run("update", nil, func(f fixture) {
				edits++
				require.NoError(f, f.Update(f.Context(), bead.ID(fmt.Sprint("app-", edits%size)), Update{Set: bead.Fields{"n": bead.Value(edits)}}))
			})
			run("create", nil, func(f fixture) {
				require.NoError(f, f.Create(f.Context(), bead.Draft{ID: bead.NewID("new"), Title: "One more", DependsOn: []bead.ID{"app-502"}}))
			})
		})
	}
}

func readyJSON(f fixture) {
	v := f.look()
	items, err := v.Unfinished()
	var out []byte
	for _, item := range items {
		if item.State == Ready && err == nil {
			out, err = v.AppendSummary(out[:0], item)
		}
	}
	require.NoError(f, err)
}

// BenchmarkDeepParents should take time in proportion to the depth. The deepest bead comes first.
func BenchmarkDeepParents(b *testing.B) {
	for _, depth := range []int{1_000, 4_000} {
		b.Run(fmt.Sprint(depth), func(b *testing.B) {
			var file strings.Builder
			for i := range depth {
				fmt.Fprintf(&file, `{"id":"app-%d","title":"Part","created_at":"2026-01-01T00:00:00.%06dZ",`+
					`"dependencies":[{"depends_on_id":"app-%d","type":"parent-child"}]}`+"\n", i, i, i+1)
			}
			f := newFixture(b)
			f.load(file.String())
			for b.Loop() {
				view, err := f.View()
				require.NoError(b, err)
				for i := range depth {
					_, err := view.Item(bead.ID(fmt.Sprint("app-", i)))
					require.NoError(b, err)
				}
			}
		})
	}
}
