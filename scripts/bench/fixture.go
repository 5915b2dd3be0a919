package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"
)

type size struct {
	beads, files, commits int
	// lifelike gives the files the sizes of real source. Otherwise each has 1 KB.
	lifelike bool
}

// source returns a file's text. Lifelike sizes are log-normal, with the median of the Go
// distribution's own files (2.6 KB) and less than their mean (8 KB against 12).
func (s size) source(n int) string {
	if !s.lifelike {
		return strings.Repeat(fmt.Sprintf("// A line of source file %d.\n", n), 40)
	}
	random := rand.New(rand.NewPCG(uint64(n), 0))
	var text []byte
	for length := int(2600 * math.Exp(1.5*random.NormFloat64())); len(text) < length; {
		text = fmt.Appendf(text, "\tvalue%d, err := part%d.Compute(ctx, value%d)\n", random.IntN(100), random.IntN(100), random.IntN(100))
	}
	return string(text)
}

// config has an agent that does the least that a real change needs, and no review.
const config = `id_prefix: app
tiers: [{power: 3, harness: instant}]
harnesses: {instant: {command: '${AGENT_FIRST}echo done >$DDX_BEAD_ID.txt', billing: local}}
review: none
`

// repository makes a project with source files in folders of 50, and a history of small commits.
func (b bench) repository(name string, s size) (string, error) {
	dir := filepath.Join(b.Dir, name)
	err := writeStream(dir, func(history stream) {
		for n := range max(s.commits, 1) {
			history.commit("refs/heads/main", 1_600_000_000+n, fmt.Sprintf("Change %d\n", n))
			history.file("CHANGES", fmt.Sprint(n))
		}
		for n := range s.files {
			history.file(fmt.Sprintf("src/part%d/file%d.go", n/50, n), s.source(n))
		}
	})
	if err != nil {
		return "", err
	}
	_, err = b.Sh(b.Dir, `git init -q "$1"; cd "$1"; git config gc.auto 0; git fast-import --quiet <"$1.stream"; git reset -q --hard
		git ddx init --no-hooks; printf %s "$2" >.ddx/config.yaml; git add .; git commit -qm 'Use git-ddx'`, dir, config)
	return dir, err
}

// trackerFile writes a bd export in which, as in real trackers, most beads are closed: 90 in 100.
// Every third depends on the one before it.
func (b bench) trackerFile(beads, open int) (string, error) {
	var rows strings.Builder
	for n := range beads {
		status, dependencies := "closed", ""
		if n >= beads-open {
			status = "open"
		}
		if n%3 == 2 {
			dependencies = fmt.Sprintf(`{"issue_id":"app-%d","depends_on_id":"app-%d","type":"blocks"}`, n, n-1)
		}
		stamp := time.Unix(1_700_000_000+int64(n), 0).UTC().Format(time.RFC3339)
		fmt.Fprintf(&rows, `{"id":"app-%d","title":"Make part %d of the product work","description":%q,"status":%q,"priority":%d,`+
			`"labels":["area-%d"],"created_at":%q,"updated_at":%q,"dependencies":[%s]}`+"\n",
			n, n, strings.Repeat("Some words about the work. ", 20), status, n%5, n%7, stamp, stamp, dependencies)
	}
	file := filepath.Join(b.Dir, fmt.Sprintf("issues-%d.jsonl", beads))
	return file, os.WriteFile(file, []byte(rows.String()), 0o666)
}

// queue adds open beads to a project and commits them.
func (b bench) queue(dir, prefix string, beads int) error {
	_, err := b.Sh(dir, `for n in $(seq $2); do git ddx bead create "Task $n" --id $1-$n; done; git add .ddx; git commit -qm Beads`, prefix, fmt.Sprint(beads))
	return err
}

// settle waits until the files are too old for git, or git-ddx, to distrust their times.
func (b bench) settle(dir string) error {
	_, err := b.Sh(dir, `sleep 3; git status >/dev/null`)
	return err
}
