package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/git-ddx/git-ddx/scripts/internal/rig"
)

const (
	workersPerClone   = 2
	jobsPerWorker     = 2
	maxFinishingTurns = 12
	roundLimit        = 90 * time.Second
)

// round is one queue, from its creation to its check.
type round struct {
	*rig.Rig
	random    *rand.Rand
	shared    bool // two clones and a remote, or one repository alone
	tight     bool // the user also commits about ten times a second
	sandboxed bool
	quota     int // kills to make
	tally     *tally

	disk    string
	mounted bool
	clones  []string // the user works in the first

	mu sync.Mutex // guards the tally and the quota
	// userOrDisk keeps the disk from filling under the user's own git commands, which is not our fault to survive.
	userOrDisk sync.Mutex
	notes      []string          // lines that the user has typed and not committed
	files      []string          // files that the user has made
	held       map[string]string // the beads that are set aside, with the command that lifts that
	ticks      []string          // the tight loop's commits that git reported as made
}

func (r *round) run(binary string) (err error) {
	if r.Rig, err = rig.New(binary); err != nil {
		return err
	}
	defer func() { err = r.cleanUp(err) }()
	if err := r.build(); err != nil {
		return err
	}
	r.held = map[string]string{}
	r.disrupt()
	if err := r.finish(); err != nil {
		return err
	}
	r.tally.beads += beadsPerRound
	return r.check()
}

// cleanUp keeps a failed round's files, and tells of its end, since those files may be on a machine that is gone.
func (r *round) cleanUp(failure error) error {
	if failure != nil {
		end, _ := r.Sh(r.disk, `tail -n 60 "$RIG/log"; cd ann; git reflog -n 15; git status --short | head -n 15`)
		failure = fmt.Errorf("%w\n\nthe end of the log, and the user's checkout:\n%s", failure, end)
	}
	if r.mounted {
		if failure != nil {
			_, _ = r.Sh(r.Dir, "cp -a disk disk.kept")
		}
		failure = errors.Join(failure, exec.Command("umount", "-l", r.disk).Run())
	}
	if failure != nil {
		return fmt.Errorf("%w\nthe round's files are in %s", failure, r.Dir)
	}
	return os.RemoveAll(r.Dir)
}

// disrupt runs workers and everything that troubles them, until the round has had its kills.
func (r *round) disrupt() {
	ctx, stop := context.WithTimeout(context.Background(), roundLimit)
	defer stop()
	var all sync.WaitGroup
	every := func(pause time.Duration, act func(*rand.Rand)) {
		random := rand.New(rand.NewPCG(r.random.Uint64(), 0))
		all.Go(func() {
			for ctx.Err() == nil {
				act(random)
				time.Sleep(time.Duration(random.Int64N(int64(pause))))
			}
		})
	}
	for _, clone := range r.clones {
		for range workersPerClone {
			every(50*time.Millisecond, func(random *rand.Rand) {
				if r.worker(clone, random) {
					stop()
				}
			})
		}
	}
	every(1500*time.Millisecond, r.user)
	every(time.Second, r.person)
	if r.tight {
		every(100*time.Millisecond, r.commitTightly)
	}
	if r.mounted {
		every(4*time.Second, r.fillDisk)
	}
	if r.shared {
		every(5*time.Second, r.dropRemote)
	}
	all.Wait()
}

// worker runs one worker until it is killed or ends, and reports whether the round has had enough.
func (r *round) worker(clone string, random *rand.Rand) (over bool) {
	step, when := steps[random.IntN(len(steps))], []string{"before", "after"}[random.IntN(2)]
	life := 5 * time.Second
	if random.IntN(3) == 0 {
		step, life = "none", time.Duration(random.Int64N(int64(2*time.Second)))
	}
	var out strings.Builder
	cmd := r.Command(clone, "git-ddx", "work", "--local", fmt.Sprintf("--jobs=%d", jobsPerWorker))
	cmd.Env = append(slices.Clone(r.Env), "KILL_STEP="+step, "KILL_WHEN="+when, "PATH="+r.Dir+"/shim:"+r.Dir+"/bin")
	cmd.Stdout, cmd.Stderr = &out, &out
	pipe, err := r.killPipe(random)
	if err != nil {
		return false
	}
	if pipe != nil {
		defer func() { _ = pipe.Close() }()
		cmd.Env = append(cmd.Env, "KILL_PIPE="+pipe.Name())
	}
	if cmd.Start() != nil {
		return false
	}
	go func() {
		if _, err := pipe.Read(make([]byte, 1)); err == nil {
			_ = cmd.Process.Kill()
		}
	}()
	timer := time.AfterFunc(life, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait()
	if !timer.Stop() {
		step = "at random"
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log("%s, %s %s: %v\n%s", filepath.Base(clone), when, step, cmd.ProcessState, out.String())
	if status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		r.tally.kills[step]++
		r.quota--
	}
	return r.quota <= 0 || r.allClosed(clone)
}

// killPipe opens the named pipe on which a worker's programs ask for its death, or returns nil if they need none.
func (r *round) killPipe(random *rand.Rand) (*os.File, error) {
	if !r.sandboxed {
		return nil, nil
	}
	name := filepath.Join(r.Dir, "pipes", fmt.Sprint(random.Uint64()))
	if err := syscall.Mkfifo(name, 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(name, os.O_RDWR, 0)
}

func (r *round) log(format string, args ...any) {
	if file, err := os.OpenFile(filepath.Join(r.Dir, "log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666); err == nil {
		_, _ = fmt.Fprintf(file, time.Now().Format("15:04:05.000 ")+format+"\n", args...)
		_ = file.Close()
	}
}

func (r *round) count(event string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log("%s", event)
	r.tally.events[event]++
}

// user edits, commits, repacks or visits another branch. Git may refuse, as it would a person, while a landing has the index.
func (r *round) user(random *rand.Rand) {
	r.userOrDisk.Lock()
	defer r.userOrDisk.Unlock()
	word := fmt.Sprintf("user-%d", random.Uint32())
	switch random.IntN(5) {
	case 0:
		if _, err := r.Sh(r.clones[0], `echo $1 >$1.txt`, word); err == nil {
			r.files = append(r.files, word)
			r.count("user commits")
			_, _ = r.Sh(r.clones[0], `git add $1.txt; git commit -qm $1 $1.txt; [ -z "$(git remote)" ] || { git ddx sync; git push -q; }`, word)
		}
	case 1:
		r.count("branch switches")
		_, _ = r.Sh(r.clones[0], `exec 2>>"$RIG/log"; git switch -q side; sleep 0.3; for try in $(seq 50); do git switch -q main && break; sleep 0.1; done`)
	case 2:
		r.count("git gc")
		_, _ = r.Sh(r.clones[0], `git gc -q`)
	default:
		if r.tight { // 'git commit -a' would take the edit in
			return
		}
		if _, err := r.Sh(r.clones[0], `echo $1 >>notes.txt`, word); err == nil {
			r.notes = append(r.notes, word)
			r.count("user edits")
		}
	}
}

// commitTightly commits as an agent in the user's checkout does, with 'git commit -a' or with
// 'git add' and 'git commit'.
func (r *round) commitTightly(random *rand.Rand) {
	r.userOrDisk.Lock()
	defer r.userOrDisk.Unlock()
	tick := fmt.Sprintf("tick-%d", random.Uint32())
	commit := []string{"git commit -qam $1", "git add ticks.txt; git commit -qm $1"}[random.IntN(2)]
	if _, err := r.Sh(r.clones[0], "echo $1 >>ticks.txt; "+commit, tick); err != nil {
		r.count("tight commits refused")
		return
	}
	r.ticks = append(r.ticks, tick)
	r.count("tight commits")
}

// fillDisk leaves a few free blocks or none, so that writes fail at different points.
func (r *round) fillDisk(random *rand.Rand) {
	r.userOrDisk.Lock()
	defer r.userOrDisk.Unlock()
	r.count("full disks")
	ballast := filepath.Join(r.disk, "ballast")
	_, _ = r.Sh(r.disk, "cat /dev/zero >ballast")
	if info, err := os.Stat(ballast); err == nil {
		_ = os.Truncate(ballast, info.Size()-4096*random.Int64N(24))
	}
	time.Sleep(time.Duration(random.Int64N(int64(500 * time.Millisecond))))
	_ = os.Remove(ballast)
}

func (r *round) dropRemote(random *rand.Rand) {
	r.count("remote outages")
	link := filepath.Join(r.Dir, "remote.git")
	_ = os.Remove(link)
	time.Sleep(time.Duration(random.Int64N(int64(800 * time.Millisecond))))
	_ = os.Symlink("hub.git", link)
}

// finish does only what people do on an ordinary day: they deal with what needs them, run 'git ddx work', and push their commits.
func (r *round) finish() error {
	// An attempt that asks, or waits for a review, makes the status 3.
	script := decideAll + "; git ddx work --local || [ $? = 3 ]"
	if r.shared {
		script = "git ddx sync; git push -q; " + script + "; git ddx sync"
		time.Sleep(4 * time.Second) // the dead workers' leases, which only their own clone can cut short
	}
	r.liftHolds()
	for range maxFinishingTurns {
		closed := 0
		for _, clone := range r.clones {
			if r.allClosed(clone) {
				closed++
			}
			out, err := r.Sh(clone, "exec 2>&1; "+script, "approve")
			r.log("finishing in %s\n%s", filepath.Base(clone), out)
			if err != nil {
				return err
			}
		}
		if closed == len(r.clones) {
			break
		}
	}
	return nil
}

func (r *round) allClosed(clone string) bool {
	closed, _ := r.Sh(clone, "git log --format=%B main | grep -c ^Closes:")
	return closed == fmt.Sprint(beadsPerRound)
}
