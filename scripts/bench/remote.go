package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/scripts/internal/rig"
)

// shared makes a project with open beads, a third of them dependent, and a bare remote with clones.
func (b bench) shared(name string, beads, clones int, settings string) (string, error) {
	dir, err := b.repository(name, size{files: 3})
	if err != nil {
		return "", err
	}
	export, err := b.trackerFile(beads, beads)
	if err != nil {
		return "", err
	}
	_, err = b.Sh(dir, `git ddx bead import "$1"; echo "$3" >>.ddx/config.yaml
		sed -i.bak 's|${AGENT_FIRST}|echo $DDX_BEAD_ID >>$RIG/'"${PWD##*/}"'.runs; |' .ddx/config.yaml; rm .ddx/config.yaml.bak
		git add .; git commit -qm Beads; git clone -q --bare . "$PWD.git"
		for n in $(seq $2); do git clone -q "$PWD.git" "$PWD-$n"; done`, export, fmt.Sprint(clones), settings)
	return dir, err
}

// team has eight clones drain one queue, and counts what they did.
func (b bench) team() error {
	dir, err := b.shared("team", 100, 8, `checks: ["true"]`)
	if err != nil {
		return err
	}
	start := time.Now()
	if _, err := b.Sh(dir, `for n in $(seq 8); do git -C "$PWD-$n" ddx work --local & pids="$pids $!"; done; for pid in $pids; do wait $pid; done`); err != nil {
		return err
	}
	took := time.Since(start)
	counts, err := b.Sh(dir, `for n in $(seq 8) $(seq 8); do git -C "$PWD-$n" ddx sync >/dev/null; done
		echo $(wc -l <"$PWD.runs") agent runs, $(git -C "$PWD.git" log --format=%B | grep ^Closes: | sort -u | wc -l) beads landed in \
			$(git -C "$PWD.git" rev-list --count --grep=^Closes: main) commits, $(git -C "$PWD.git" rev-list --count --merges main) merges, \
			$(for r in "$PWD.git" "$PWD"-?; do git -C "$r" for-each-ref refs/ddx refs/heads | git hash-object --stdin; done | sort -u | wc -l) view of the refs`)
	const want = "100 agent runs, 100 beads landed in 100 commits, 0 merges, 1 view of the refs"
	row("8 clones drain 100 beads through one remote", counts+", "+show(took), "", "each bead once", counts == want)
	return err
}

// refs lands many beads with all evidence shared, and watches the number of our refs on the remote.
func (b bench) refs() error {
	const beads = 600
	dir, err := b.shared("refs", beads, 1, "share: all")
	if err != nil {
		return err
	}
	start := time.Now()
	out, err := b.Sh(dir, `git -C "$PWD-1" ddx work --local --jobs=2 >/dev/null 2>&1 & pid=$!
		while kill -0 $pid 2>/dev/null; do git -C "$PWD.git" for-each-ref refs/ddx | wc -l; sleep 1; done | sort -n | tail -n 1
		wait $pid; [ $(git -C "$PWD.git" rev-list --count --grep=^Closes: main) = $1 ]`, fmt.Sprint(beads))
	most, _ := strconv.Atoi(out)
	row(fmt.Sprintf("Our refs on the remote while %d beads land", beads), fmt.Sprintf("at most %d, in %s", most, show(time.Since(start))), "", "under 500", err == nil && most < 500)
	return err
}

// archive folds the records of 10,000 closed beads, which are generated, since landing so many takes an hour.
func (b bench) archive() error {
	const beads, open = 11_000, 1_000
	dir, err := b.repository("archive", size{files: 5_000})
	if err != nil {
		return err
	}
	export, err := b.trackerFile(beads, open)
	if err != nil {
		return err
	}
	var stream strings.Builder
	commit := func(ref, message string) {
		fmt.Fprintf(&stream, "commit refs/ddx/%s\ncommitter Ann <ann@example.com> 1700000000 +0000\ndata %d\n%s\n", ref, len(message), message)
	}
	for n := range beads - open {
		attempt := fmt.Sprintf("20231114-221320-%08x", n)
		result := fmt.Sprintf(`{"version":1,"bead_id":"app-%d","attempt_id":%q,"status":"success","started_at":"2023-11-14T22:13:20Z"}`, n, attempt)
		commit(fmt.Sprint("claims/app-", n), fmt.Sprintf("Landed\n\n"+`{"version":1,"landed":{"key":%q,"branch":"main"}}`, attempt))
		commit(fmt.Sprintf("attempts/app-%d/%s", n, attempt), "Evidence")
		fmt.Fprintf(&stream, "M 644 inline result.json\ndata %d\n%s\n", len(result), result)
	}
	if err := rig.Write(dir+".stream", stream.String()); err != nil {
		return err
	}
	if _, err := b.Sh(dir, `git ddx bead import "$1"; git add .; git commit -qm Beads; git fast-import --quiet <"$PWD.stream"; git gc -q
		git clone -q --mirror . "$PWD.git"; git remote add origin "$PWD.git"; git fetch -q; git branch -q -u origin/main`, export); err != nil {
		return err
	}
	t, err := b.once(dir, "git-ddx", "gc")
	if err != nil {
		return err
	}
	out, err := b.Sh(dir, `git -C "$PWD.git" for-each-ref refs/ddx | wc -l`)
	left, _ := strconv.Atoi(out)
	row("Our refs on the remote after `gc` of 10,000 closed beads", fmt.Sprintf("%d, in %s", left, show(t.wall)), "20,000 before", "under 500", err == nil && left < 500)
	if err := b.settle(dir); err != nil {
		return err
	}
	lists, err := b.race(dir, 21, always("git", "status"), always("git-ddx", "bead", "ready"))
	if err != nil {
		return err
	}
	row("`bead ready` with that archive", show(lists[1].wall), "`git status`, "+show(lists[0].wall), "1.5 ×", lists[1].wall <= lists[0].wall*3/2)
	return nil
}
