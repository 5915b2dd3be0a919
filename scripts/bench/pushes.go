package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/git-ddx/git-ddx/scripts/internal/rig"
)

// pushes counts what workers ask of their remote, with the sandbox off and as a default config has it.
func (b bench) pushes() error {
	for _, sandbox := range []string{"off", "auto"} {
		for _, run := range []func(string) error{b.manyJobs, b.longAttempts, b.manyClones, b.oneFile} {
			if err := run(sandbox); err != nil {
				return err
			}
		}
	}
	return nil
}

// sandboxed is the setting for a mode, in which the agent can still be read, and count its runs.
func (b bench) sandboxed(mode string) string {
	return fmt.Sprintf("sandbox: {mode: %s, write: [%q]}", mode, filepath.Join(b.Dir, "agents"))
}

// slowSSH stands for ssh. It counts a connection, takes some seconds, and runs the remote's git here.
const slowSSH = `#!/bin/sh
echo "$2" >>"$RIG/connections"
sleep %g
exec sh -c "git ${2#git-}"
`

// load is a queue, and the workers that drain it through a slow remote.
type load struct {
	name                string
	beads, clones, jobs int
	agent, settings     string
	delay               time.Duration
}

// traffic is what a load came to, for each bead.
type traffic struct {
	pushes, connections float64
	took                time.Duration
}

func (b bench) measure(l load) (t traffic, err error) {
	dir, err := b.fleet(l.name, l.beads, l.clones, l.agent+"; echo done >$DDX_BEAD_ID.txt", l.settings)
	if err != nil {
		return t, err
	}
	ssh := filepath.Join(b.Dir, "slow-ssh")
	if err := rig.Write(ssh, fmt.Sprintf(slowSSH, l.delay.Seconds())); err != nil {
		return t, err
	}
	_, err = b.Sh(dir, `rm -f "$RIG/connections"; for n in $(seq $1); do
			git -C "$PWD-$n" remote set-url origin "host:$PWD.git"; git -C "$PWD-$n" config core.sshCommand "$2"; git -C "$PWD-$n" config ssh.variant simple
		done`, fmt.Sprint(l.clones), ssh)
	if err != nil {
		return t, err
	}
	took, landed, err := b.drain(dir, l.clones, l.jobs)
	if err == nil && landed != l.beads {
		err = fmt.Errorf("%s: only %d of %d beads landed", l.name, landed, l.beads)
	}
	connections, connectionsErr := b.count(dir, `wc -l <"$RIG/connections"`)
	pushes, pushesErr := b.count(dir, `grep -c receive-pack "$RIG/connections"`)
	return traffic{float64(pushes) / float64(l.beads), float64(connections) / float64(l.beads), took}, errors.Join(err, connectionsErr, pushesErr)
}

func (b bench) manyJobs(sandbox string) error {
	t, err := b.measure(load{"jobs-" + sandbox, 32, 1, 8, "sleep 1", "checks: [sleep 1]\n" + b.sandboxed(sandbox), 100 * time.Millisecond})
	if err != nil {
		return err
	}
	const ideal = 32 / 8 * 2 * time.Second
	ratio := t.took.Seconds() / ideal.Seconds()
	row("8 jobs, 32 beads of a 1 s agent and a 1 s check, 100 ms a connection, sandbox "+sandbox,
		fmt.Sprintf("%.1f pushes a bead, %s (%.1f ×)", t.pushes, show(t.took), ratio), show(ideal)+" ideal", "1.5, 1.8 ×", t.pushes <= 1.5 && ratio <= 1.8)
	return nil
}

func (b bench) longAttempts(sandbox string) error {
	t, err := b.measure(load{"long-" + sandbox, 8, 1, 8, "sleep 9", "lease: 6s\n" + b.sandboxed(sandbox), 100 * time.Millisecond})
	if err != nil {
		return err
	}
	row("8 attempts that each outlast `lease` by half, sandbox "+sandbox, fmt.Sprintf("%.1f pushes a bead", t.pushes), "2, one each to claim and land", "2.5", t.pushes <= 2.5)
	return nil
}

func (b bench) manyClones(sandbox string) error {
	t, err := b.measure(load{"clones-" + sandbox, 32, 16, 1, "sleep 2", "checks: [sleep 1]\n" + b.sandboxed(sandbox), 300 * time.Millisecond})
	if err != nil {
		return err
	}
	row("16 clones, 32 beads, 300 ms a connection, sandbox "+sandbox, fmt.Sprintf("%.1f pushes and %.1f connections a bead, %s", t.pushes, t.connections, show(t.took)),
		"2 pushes", "4 and 10", t.pushes <= 4 && t.connections <= 10)
	return nil
}

func (b bench) oneFile(sandbox string) error {
	const beads = 24
	agent := `sleep 0.5; grep -v '^[<=>]' list.txt >list.new; mv list.new list.txt; grep -qx $DDX_BEAD_ID list.txt || echo $DDX_BEAD_ID >>list.txt`
	dir, err := b.fleet("one-file-"+sandbox, beads, 1, agent, "checks: [sleep 0.5]\n"+b.sandboxed(sandbox))
	if err != nil {
		return err
	}
	took, landed, err := b.drain(dir, 1, 8)
	if err != nil {
		return err
	}
	runs, err := b.count(dir, `wc -l <"$RIG/agents/${PWD##*/}.runs"`)
	row("24 beads that each add a line to one file, 8 jobs, sandbox "+sandbox, fmt.Sprintf("%d landed, %d agent runs, %s", landed, runs, show(took)),
		"24 runs", "all land, at most 36 runs", landed == beads && runs <= 36)
	return err
}
