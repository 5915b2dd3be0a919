package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/scripts/internal/rig"
)

const (
	nightBeads = 200
	// redSpell is how long the branch stays broken, once half of the beads have landed.
	redSpell = 20 * time.Second
	// longestNight ends a run that is getting nowhere.
	longestNight = 30 * time.Minute
)

// fate is what happens to a bead's agent. Each but the first needs two runs at the least.
type fate string

const (
	easy    fate = "easy"
	mistake fate = "mistake" // the lowest tier gets it wrong
	slow    fate = "slow"    // half of the work takes the whole timeout
	outage  fate = "outage"  // the provider goes down for two seconds when half of the work is done
)

const nightConfig = `id_prefix: app
tiers: [{power: 3, harness: night}, {power: 6, harness: night}, {power: 9, harness: night}]
harnesses: {night: {command: 'sh $RIG/night/agent.sh'}}
checks: ['sh $RIG/night/check.sh']
review: none
routing: ladder
timeout: 5s
cooldown: 2s
`

// nightAgent adds a line to "paid" for each run that the provider does not refuse outright.
const nightAgent = `cat >/dev/null
night=$RIG/night file=$DDX_BEAD_ID.txt
down() { echo '{"cost_usd":'$1',"error":"server","retry_after_seconds":1}' >"$DDX_USAGE_FILE"; exit 1; }
[ "$(date +%s)" -ge "$(cat "$night/up-again")" ] || down 0
echo "$DDX_BEAD_ID $DDX_POWER" >>"$night/paid"
echo '{"cost_usd":1}' >"$DDX_USAGE_FILE"
case $(cat "$night/fates/$DDX_BEAD_ID") in
mistake) [ "$DDX_POWER" -gt 3 ] || { echo wrong >"$file"; exit; } ;;
slow) [ -e "$file" ] || { echo half >"$file"; sleep 600; } ;;
outage) if mkdir "$night/$DDX_BEAD_ID.outage" 2>/dev/null; then
	echo half >"$file"
	echo $(($(date +%s) + 2)) >"$night/up-again.$$" && mv "$night/up-again.$$" "$night/up-again"
	down 1
fi ;;
esac
echo done >"$file"
`

// nightCheck ends with a line that differs at each run, as a test runner's does.
const nightCheck = `fail() { echo "FAIL $1 $(echo $$ | tr 0-9 a-j)"; exit 1; }
echo >>"$RIG/night/checks"
! grep -qx "$(wc -l <"$RIG/night/checks" | tr -d ' ')" "$RIG/night/flakes" || fail flaky
[ ! -e BROKEN ] || fail build
! grep -qs -e wrong -e half app-*.txt || fail test
`

// nightPlan is the seeded luck of one night.
type nightPlan struct {
	fates []fate
	// flakes are the numbers of the runs of the check that fail by chance: one in ten.
	flakes []string
}

func planNight(seed uint64) (plan nightPlan) {
	random := rand.New(rand.NewPCG(seed, 0))
	for n := range nightBeads {
		switch {
		case n < 20:
			plan.fates = append(plan.fates, mistake)
		case n < 28:
			plan.fates = append(plan.fates, slow)
		case n < 32:
			plan.fates = append(plan.fates, outage)
		default:
			plan.fates = append(plan.fates, easy)
		}
	}
	random.Shuffle(nightBeads, func(i, j int) { plan.fates[i], plan.fates[j] = plan.fates[j], plan.fates[i] })
	for run := range 100 * nightBeads {
		if random.IntN(10) == 0 {
			plan.flakes = append(plan.flakes, fmt.Sprint(run))
		}
	}
	return plan
}

// fewest is the number of agent runs that a worker which knew every cause would pay for.
func (p nightPlan) fewest() int {
	runs := len(p.fates)
	for _, f := range p.fates {
		if f != easy {
			runs++
		}
	}
	return runs
}

// nightOutcome is what one build made of a night.
type nightOutcome struct{ paid, stronger, landed, restarts int }

func (o nightOutcome) String() string {
	return fmt.Sprintf("%d runs, %d above the lowest tier; %d beads landed; %d restarts", o.paid, o.stronger, o.landed, o.restarts)
}

// night drains an unlucky queue, and counts the agent runs.
func (b bench) night(seed uint64) error {
	plan := planNight(seed)
	now, err := b.workNight(plan)
	if err != nil {
		return err
	}
	row(fmt.Sprintf("A bad night of %d beads, which need %d agent runs", nightBeads, plan.fewest()),
		fmt.Sprintf("%.2f ×: %v", float64(now.paid)/float64(plan.fewest()), now), fmt.Sprintf("%d runs", plan.fewest()),
		"1.05 ×, all land", now.paid*100 <= plan.fewest()*105 && now.landed == nightBeads)
	return nil
}

// setUpNight returns the worker's clone and a colleague's.
func (b bench) setUpNight(plan nightPlan) (worker, colleague string, err error) {
	files := map[string]string{
		"agent.sh": nightAgent, "check.sh": nightCheck, "up-again": "0", "paid": "", "flakes": strings.Join(plan.flakes, "\n") + "\n",
	}
	for n, f := range plan.fates {
		files[fmt.Sprint("fates/app-", n+1)] = string(f)
	}
	for name, content := range files {
		if err := rig.Write(filepath.Join(b.Dir, "night", name), content); err != nil {
			return "", "", err
		}
	}
	dir, err := b.repository("shop", size{files: 3})
	if err != nil {
		return "", "", err
	}
	if err := os.WriteFile(filepath.Join(dir, ".ddx", "config.yaml"), []byte(nightConfig), 0o666); err != nil {
		return "", "", err
	}
	if err := b.queue(dir, "app", nightBeads); err != nil {
		return "", "", err
	}
	_, err = b.Sh(dir, `git clone -q --bare . "$PWD.git"; git clone -q "$PWD.git" "$PWD-worker"; git clone -q "$PWD.git" "$PWD-colleague"`)
	return dir + "-worker", dir + "-colleague", err
}

// workNight keeps a polling worker going, as a service manager would, until every bead has landed or is parked.
func (b bench) workNight(plan nightPlan) (o nightOutcome, err error) {
	clone, colleague, err := b.setUpNight(plan)
	if err != nil {
		return o, err
	}
	over := make(chan error, 1)
	go func() { over <- b.watchNight(clone, colleague) }()
	for {
		worker := b.Command(clone, "git-ddx", "work", "--local", "--jobs=4", "--max-cost=0", "--poll-interval=500ms")
		if err := worker.Start(); err != nil {
			return o, err
		}
		ended := make(chan struct{})
		go func() {
			_ = worker.Wait() // however it ends, it is started again
			close(ended)
		}()
		select {
		case <-ended:
			o.restarts++
			time.Sleep(time.Second)
		case err := <-over:
			_ = worker.Process.Signal(syscall.SIGTERM) // it may have just ended
			<-ended
			counts, countErr := b.Sh(clone, `wc -l <"$RIG/night/paid"; grep -v ' 3$' "$RIG/night/paid" | wc -l; `+countLanded)
			_, scanErr := fmt.Sscan(counts, &o.paid, &o.stronger, &o.landed)
			return o, cmp.Or(err, countErr, scanErr)
		}
	}
}

const countLanded = `git -C "$RIG/shop.git" rev-list --count --grep=^Closes: main`

// watchNight plays the colleague who breaks the branch and mends it, and returns when no bead is left to work.
func (b bench) watchNight(clone, colleague string) error {
	const push = `; until git pull -q --rebase && git push -q; do :; done`
	broken := false
	for deadline := time.Now().Add(longestNight); time.Now().Before(deadline); time.Sleep(time.Second) {
		out, err := b.Sh(clone, countLanded+`; git ddx bead list --state=blocked,declined --json | grep -o '"id": *"app-' | wc -l`)
		var landed, parked int
		if _, scanErr := fmt.Sscan(out, &landed, &parked); err != nil || scanErr != nil {
			return cmp.Or(err, scanErr)
		}
		if landed+parked >= nightBeads {
			return nil
		}
		if !broken && landed >= nightBeads/2 {
			broken = true
			_, breakErr := b.Sh(colleague, `touch BROKEN; git add BROKEN; git commit -qm 'Break the build'`+push)
			time.Sleep(redSpell)
			_, mendErr := b.Sh(colleague, `git rm -q BROKEN; git commit -qm 'Mend the build'`+push)
			if err := cmp.Or(breakErr, mendErr); err != nil {
				return err
			}
		}
	}
	return errors.New("the queue was not drained in " + longestNight.String())
}
