package gate

// flakyRetries is how many more tries a check gets once it is known to be flaky. Two failures in a
// row are weak evidence against a change if the check fails one time in four by itself.
const flakyRetries = 3

// outcome is what is known of one run of a command.
type outcome int

const (
	untried outcome = iota
	passed
	failed
	notFound // the shell could not run it
)

// experiment is what has been tried since a check first failed with a change.
type experiment struct {
	// own is set for the bead's own 'verify', which is meant to fail on the base.
	own bool
	// mendable is set for a command that a bead may mend or do without: 'setup', or a check with paths.
	mendable bool
	// reruns counts the further runs with the change, of which last is the latest.
	reruns, allowed int
	last            outcome
	onBase          outcome
}

// verdict is who is to blame for a failed check, or what to try next to find out.
type verdict int

const (
	runAgain verdict = iota
	runOnBase
	blameNobody // the check is flaky
	blameChange
	blameBase
	blameSetup
)

// judge finds the cause of a failed check by experiment, and never by what the check printed.
func judge(e experiment) verdict {
	switch {
	case e.last == passed:
		return blameNobody
	case e.reruns < e.allowed:
		return runAgain
	case e.own || e.onBase == passed:
		return blameChange
	case e.onBase == untried:
		return runOnBase
	case !e.mendable && e.onBase == notFound && e.last == notFound:
		return blameSetup
	}
	return blameBase
}

// allowedReruns is how often a failed check is run again.
func allowedReruns(configured int, knownFlaky bool) int {
	if configured > 0 && knownFlaky {
		return configured + flakyRetries
	}
	return configured
}
