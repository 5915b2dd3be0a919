package forgetest

import (
	"fmt"
	"slices"
	"time"
)

// Rule is a way in which a repository or its token can be set up.
type Rule string

// The rules. The first three are GitLab's, and the others GitHub's.
const (
	// LatePipelines gives a commit no pipeline until it has a status.
	LatePipelines Rule = "late-pipelines"
	MergeTrain    Rule = "merge-train"
	MayNotMerge   Rule = "may-not-merge"
	// NoCheckRuns is how every fine-grained token is treated.
	NoCheckRuns Rule = "no-check-runs"
	NoActions   Rule = "no-actions"
)

// OtherWorkflow is the summary that makes a status a run of a second workflow whose job has the same name.
const OtherWorkflow = "another workflow"

// Adopt adds rules.
func (f *Fake) Adopt(rules ...Rule) {
	defer f.lock()()
	f.rules = append(f.rules, rules...)
}

func (f *Fake) has(rule Rule) bool { return slices.Contains(f.rules, rule) }

// Age moves the time at which a request was opened into the past.
func (f *Fake) Age(number int, by time.Duration) {
	defer f.lock()()
	f.items[number-1].opened = time.Now().Add(-by)
}

// Resolve marks the thread on a file as resolved. All of a file's line comments are one thread.
func (f *Fake) Resolve(number int, path string) {
	defer f.lock()()
	f.items[number-1].resolved = append(f.items[number-1].resolved, path)
}

// trial is a commit that the host made to try a request's head on its base.
type trial struct{ commit, head string }

// FailTrialMerge fails the check "ci" on such a commit: in GitHub's merge queue, which then ejects the request, or in
// GitLab's merge train or merged results pipeline.
func (f *Fake) FailTrialMerge(number int, summary string) {
	defer f.lock()()
	it := f.items[number-1]
	f.serial++
	it.trial, it.autoMerge = trial{fmt.Sprintf("%040d", f.serial), f.headOf(it)}, ""
	f.statuses = append(f.statuses, status{f.serial, it.trial.commit, "failure", summary})
}
