package main

import (
	"fmt"
	"time"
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
		git add .; git commit -qm Beads; git gc -q; git clone -q --bare . "$PWD.git"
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

// refs lands thousands of beads, written a thousand at a time, with all evidence shared, and counts our refs on the remote each second.
func (b bench) refs(thousands int) error {
	dir, err := b.shared("refs", 1_000, 1, "share: all")
	if err != nil {
		return err
	}
	export, err := b.trackerFile(thousands*1000, thousands*1000)
	if err != nil {
		return err
	}
	out, err := b.Sh(dir, `for n in $(seq $2); do
			head -n ${n}000 "$1" | git -C "$PWD-1" ddx bead import -
			git -C "$PWD-1" ddx work --local --jobs=2
		done >"$PWD.log" 2>&1 & pid=$!
		while kill -0 $pid 2>/dev/null; do git -C "$PWD.git" for-each-ref refs/ddx | wc -l; sleep 1; done >"$PWD.counts"
		wait $pid || { tail "$PWD.log"; false; }
		echo $(git -C "$PWD.git" rev-list --count --grep=^Closes: main) $(sort -n "$PWD.counts" | tail -n 1) $(tail -n 1 "$PWD.counts")`, export, fmt.Sprint(thousands))
	if err != nil {
		return err
	}
	var landed, most, last int
	_, err = fmt.Sscan(out, &landed, &most, &last)
	row(fmt.Sprintf("Our refs on the remote while %d beads land", landed), fmt.Sprintf("at most %d, and %d at the end", most, last), "", "under 500", landed == thousands*1000 && most < 500)
	return err
}
