// Command torture drains queues while it kills workers, fills the disk, takes the remote away and
// plays a busy user. Then it runs a plain 'git ddx work' and checks, with git alone, that nothing
// was lost or landed twice. The seed fixes every choice that it makes; timing is the machine's.
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/bits"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

func main() {
	kills := flag.Int("kills", 1000, "go on until this many workers have been killed")
	seed := flag.Uint64("seed", 1, "the seed of every random choice")
	binary := flag.String("binary", "bin/git-ddx", "the program to torture")
	withoutPin := flag.Bool("without-pin", false, "torture a build that pins no snapshot, and succeed only if the checker notices")
	sandbox := flag.String("sandbox", "both", "run the rounds with the sandbox off, on, or both in turns")
	flag.Parse()

	var err error
	if *withoutPin {
		err = proveChecker(*seed)
	} else {
		err = torture(*binary, *seed, *kills, *sandbox)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "torture:", err)
		os.Exit(1)
	}
}

// tally counts what was done to the workers.
type tally struct {
	kills  map[string]int // by step
	events map[string]int
	beads  int
}

func (t tally) killed() (n int) {
	for _, count := range t.kills {
		n += count
	}
	return n
}

func list(counts map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s %d", name, counts[name]))
	}
	return strings.Join(parts, ", ")
}

// kinds counts the kinds of round: with a remote or not, and with a user who commits in a tight loop or not.
const kinds = 4

func torture(binary string, seed uint64, kills int, sandbox string) error {
	if !slices.Contains([]string{"off", "on", "both"}, sandbox) {
		return fmt.Errorf("-sandbox must be off, on or both, not '%s'", sandbox)
	}
	if sandbox != "off" && gittest.Find("bwrap") == "" {
		return errors.New("bubblewrap is not installed; install it, or run 'make torture SANDBOX=off'")
	}
	total := &tally{kills: map[string]int{}, events: map[string]int{}}
	for number := uint64(0); total.killed() < kills || number < kinds; number++ {
		r := &round{
			random: rand.New(rand.NewPCG(seed, number)), shared: number%2 == 0, tight: number%kinds >= 2,
			// So each kind has had both modes after eight rounds, and each trait after four.
			sandboxed: sandbox == "on" || sandbox == "both" && bits.OnesCount64(number%(2*kinds))%2 == 1,
			tally:     total, quota: min(max(kills/kinds, 1), 100),
		}
		if err := r.run(binary); err != nil {
			return fmt.Errorf("round %d of seed %d: %w", number+1, seed, err)
		}
		fmt.Printf("round %d is sound: %d kills and %d beads so far\n", number+1, total.killed(), total.beads)
	}
	fmt.Printf("%d kills, by step: %s\nand meanwhile: %s\n", total.killed(), list(total.kills), list(total.events))
	return nil
}

func proveChecker(seed uint64) error {
	dir, err := os.MkdirTemp("", "ddx-sabotage-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary, err := buildWithoutPin(dir)
	if err != nil {
		return err
	}
	var violations *violationsError
	switch err := torture(binary, seed, 40, "off"); {
	case errors.As(err, &violations) && strings.Contains(err.Error(), lostWork):
		fmt.Printf("without the pin the checker fails, as it must: %d violations, the first being that %s\n", len(violations.found), violations.found[0])
		return os.RemoveAll(violations.dir)
	case err == nil:
		return errors.New("the checker passed a build that pins nothing")
	default:
		return err
	}
}
