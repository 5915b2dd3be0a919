package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const backlogBeads = 10_000

// backlog has gc archive the records of 10,000 closed beads at once, in a clone that has fetched none of them.
// They are copies of one real landing's, since landing that many takes hours.
func (b bench) backlog() error {
	dir, err := b.shared("backlog", 1, 1, "share: all")
	if err != nil {
		return err
	}
	export, err := b.trackerFile(backlogBeads, 0)
	if err != nil {
		return err
	}
	clone, remote := dir+"-1", dir+".git"
	if _, err := b.Sh(clone, `git ddx work --local; tail -n +2 "$1" | git ddx bead import -; git ddx sync`, export); err != nil {
		return err
	}
	if err := b.copyRecords(remote, time.Now().Year()); err != nil {
		return err
	}
	const count = `git -C "$1" for-each-ref refs/ddx | wc -l`
	before, err := b.Sh(clone, count, remote)
	if err != nil {
		return err
	}
	fetch, err := b.once(dir, "git", "fetch", "--quiet", remote, "refs/ddx/*:refs/baseline/*")
	if err != nil {
		return err
	}
	took, err := b.once(clone, "git-ddx", "gc")
	if err != nil {
		return err
	}
	out, err := b.Sh(clone, count+`; git ddx log --max-count=0 --json | grep -o '"attempt_id"' | wc -l`, remote)
	if err != nil {
		return err
	}
	var after, found int
	_, err = fmt.Sscan(out, &after, &found)
	row("The first `gc` of 10,000 closed beads", took.String(), "`git fetch` of their refs, "+fetch.String(),
		"1 min", took.wall <= time.Minute)
	row("Our refs on the remote after it", fmt.Sprintf("%d, from %s; `log` finds %d attempts", after, before, found),
		"", "under 500", after < 500 && found == backlogBeads)
	return err
}

// worked makes a project with 1,000 open beads, and 10,000 closed ones that each had an attempt in some year.
func (b bench) worked(name string, year int) (string, error) {
	dir, err := b.repository(name, size{files: 3})
	if err != nil {
		return "", err
	}
	export, err := b.trackerFile(backlogBeads+1_000, 1_000)
	if err != nil {
		return "", err
	}
	if _, err := b.Sh(dir, `git ddx bead create First --id app-0; git ddx work --local
		tail -n +2 "$1" | git ddx bead import -; git add .; git commit -qm Import`, export); err != nil {
		return "", err
	}
	return dir, b.copyRecords(dir, year)
}

// copyRecords gives every other bead the claim and the evidence that app-0 has in a repository.
// The copies say that their attempts were made in the given year.
func (b bench) copyRecords(remote string, year int) error {
	out, err := b.Sh(remote, `ref=$(git for-each-ref --format='%(refname)' refs/ddx/attempts); echo "${ref##*/}"
		git log -1 --format=%ct%n%B%x00 refs/ddx/claims/app-0; git show "$ref:result.json"`)
	if err != nil {
		return err
	}
	attempt, out, _ := strings.Cut(out, "\n")
	stamp, out, _ := strings.Cut(out, "\n")
	claim, result, _ := strings.Cut(out, "\x00")
	seconds, err := strconv.Atoi(stamp)
	if err != nil {
		return err
	}
	err = writeStream(remote, func(records stream) {
		for n := 1; n < backlogBeads; n++ {
			id, copied := fmt.Sprint("app-", n), fmt.Sprintf("%s%08x", attempt[:len(attempt)-8], n)
			rename := strings.NewReplacer("app-0", id, attempt, copied, fmt.Sprintf(`_at": "%d`, time.Now().Year()), fmt.Sprintf(`_at": "%d`, year))
			records.commit("refs/ddx/claims/"+id, seconds, rename.Replace(claim))
			records.commit("refs/ddx/attempts/"+id+"/"+copied, seconds, id+": success")
			records.file("result.json", rename.Replace(result))
		}
	})
	if err != nil {
		return err
	}
	_, err = b.Sh(remote, `git fast-import --quiet <"$PWD.stream"; git pack-refs --all`)
	return err
}
