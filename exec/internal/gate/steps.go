package gate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// stepKind says where a command comes from. Its value begins the sentence that reports a failure.
type stepKind string

const (
	setupStep  stepKind = "setup"
	checkStep  stepKind = "the check"
	verifyStep stepKind = "verify"
	hooksStep  stepKind = "the project's commit hook"
)

// step is one command of the gate.
type step struct {
	kind stepKind
	config.Command
}

// commitHooks stands for the user's commit hooks.
var commitHooks = step{hooksStep, config.Command{Run: "git commit"}}

func (s step) key() string { return fmt.Sprintf("%s %q %q %q", s.kind, s.Run, s.Dir, s.Paths) }

// keyOf names a step together with the settings that its result depends on.
func (r *Runner) keyOf(s step) string {
	return fmt.Sprint(s.key(), r.Settings.Config.Setup, r.Settings.Config.Sandbox)
}

func stepsOf(kind stepKind, commands config.Commands) (steps []step) {
	for _, command := range commands {
		steps = append(steps, step{kind, command})
	}
	return steps
}

// verify returns the bead's own check, if it has one.
func (r *Runner) verify() []step {
	if r.Bead == nil || strings.TrimSpace(r.Bead.Text(bead.KeyVerify)) == "" {
		return nil
	}
	return []step{{verifyStep, config.Command{Run: strings.TrimSpace(r.Bead.Text(bead.KeyVerify))}}}
}

// plan returns the steps that a change to some files needs, in order, and apart from them the checks that
// need not run because they are known to pass.
func plan(cfg *config.Config, verify []step, files []string, known func(step) bool) (due, remembered []step) {
	var checks []step
	for _, check := range stepsOf(checkStep, cfg.Checks) {
		switch {
		case !check.Concerns(files):
		case known(check):
			remembered = append(remembered, check)
		default:
			checks = append(checks, check)
		}
	}
	checks = append(checks, verify...)
	for _, setup := range stepsOf(setupStep, cfg.Setup) {
		needed := slices.ContainsFunc(checks, func(check step) bool { return check.Needs(setup.Command) })
		if needed || setup.Concerns(files) && !known(setup) {
			due = append(due, setup)
		}
	}
	return append(due, checks...), remembered
}

// stepsFor is [plan] for a commit. A scoped step is known to pass if it has done so on the same content of its paths.
func (r *Runner) stepsFor(s Subject) (due, remembered []step, err error) {
	files, err := changedFiles(r.Repo, s.Base, s.Commit)
	due, remembered = plan(r.Settings.Config, r.verify(), files, func(step step) bool {
		return slices.ContainsFunc(r.Memory.passedOn(r.keyOf(step)), func(earlier gitstore.OID) bool {
			return r.sameFor(step, earlier, s.Commit)
		})
	})
	return due, remembered, err
}

// setupFor returns the entries of 'setup' that work on some files needs.
func (r *Runner) setupFor(files []string) []step {
	due, _ := plan(r.Settings.Config, r.verify(), files, func(step) bool { return false })
	return slices.DeleteFunc(due, func(s step) bool { return s.kind != setupStep })
}

// sameFor reports whether two commits are known to be alike in a step's paths.
func (r *Runner) sameFor(s step, earlier, now gitstore.OID) bool {
	if earlier == "" {
		return false
	}
	files, err := changedFiles(r.Repo, earlier, now)
	return err == nil && !s.Concerns(files)
}

// changedFiles lists the files, other than beads, that differ between two commits.
func changedFiles(repo *gitstore.Repo, from, to gitstore.OID) (files []string, err error) {
	changes, err := repo.ChangesBetween(from, to)
	for _, change := range changes {
		if _, isBead := bead.IDAt(change.Path); !isBead {
			files = append(files, change.Path)
		}
	}
	return files, err
}

// reachOf returns the paths whose changes cannot land while a step fails, or nil if none can.
func (r *Runner) reachOf(s step) []string {
	paths := slices.Clone(s.Paths)
	for _, check := range r.Settings.Config.Checks {
		if s.kind != setupStep || !check.Needs(s.Command) {
			continue
		}
		if !check.Scoped() || !s.Scoped() {
			return nil
		}
		paths = union(paths, check.Paths)
	}
	return paths
}
