package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Part is a piece of an attempt's evidence.
type Part string

// The parts, in the order in which an attempt makes them.
const (
	Prompt    Part = "prompt"
	AgentLog  Part = "log"
	Diff      Part = "diff"
	Checks    Part = "checks"
	ReviewLog Part = "review_log"
)

// Attempt is one attempt, ended or not.
type Attempt struct {
	refs.Result
	// Running is set, and Status is empty, until it ends.
	Running *run.Activity `json:"running,omitempty"`
}

// ShortID returns the random part of an attempt's ID, which [Find] accepts.
func ShortID(id life.AttemptID) string { return string(id[strings.LastIndex(string(id), "-")+1:]) }

// Find returns the attempt that a user means by its ID, by a unique start of the ID or of its
// random part, by its bead, whose latest it then is, or by its commit. The empty text means the latest of all.
func Find(ctx context.Context, p run.Project, typed string, warn func(string)) (Attempt, error) {
	all, err := attempts(p, "", warn)
	if err != nil {
		return Attempt{}, err
	}
	typed = strings.TrimSpace(typed)
	id, lookupErr := findBead(p, typed)
	var matches []Attempt
	latest := -1
	for i, a := range all {
		if typed == "" || a.BeadID == id {
			latest = i
		}
		// Like a commit's, an abbreviation needs four characters, or every bead's number would be one.
		if len(typed) >= 4 && (strings.HasPrefix(string(a.AttemptID), typed) || strings.HasPrefix(ShortID(a.AttemptID), typed)) {
			matches = append(matches, a)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return Attempt{}, hint.With(fmt.Errorf("'%s' is ambiguous: it begins the IDs of %d attempts", typed, len(matches)), "type more of the ID")
	case latest >= 0:
		return all[latest], nil
	case typed == "":
		return Attempt{}, hint.With(errors.New("there are no attempts yet"), "run 'git ddx work'")
	case lookupErr == nil:
		return Attempt{}, hint.With(fmt.Errorf("this clone knows of no attempt at '%s'", id), "run 'git ddx bead show %s'", id)
	case !errors.Is(lookupErr, bead.ErrNotFound):
		return Attempt{}, lookupErr
	}
	if made, isCommit, err := madeBy(ctx, p, typed, all); isCommit {
		return made, err
	}
	return Attempt{}, hint.With(fmt.Errorf("no such attempt '%s'", typed), "run 'git ddx log' to see the attempts, or 'git ddx sync' to fetch other clones'")
}

// AttemptsAt returns a bead's attempts that have ended, oldest first, and then any that is running here.
func AttemptsAt(p run.Project, id bead.ID, warn func(string)) ([]Attempt, error) {
	all, err := attempts(p, id, warn)
	return slices.DeleteFunc(all, func(a Attempt) bool { return a.BeadID != id }), err
}

// attempts returns those that have ended at a bead, or at any if id is empty, and then all that are running here.
func attempts(p run.Project, id bead.ID, warn func(string)) (all []Attempt, err error) {
	running := exec.Running(p) // first, so that one which ends meanwhile is not missed
	ended, err := results(p, id, warn)
	for _, r := range ended {
		all = append(all, Attempt{Result: r})
	}
	for _, now := range running {
		if !slices.ContainsFunc(ended, func(r refs.Result) bool { return r.AttemptID == now.AttemptID }) {
			all = append(all, Attempt{Running: &now, Result: refs.Result{
				Version: refs.Version, BeadID: now.BeadID, AttemptID: now.AttemptID, Title: now.Title, Harness: now.Harness, Model: now.Model,
				Power: now.Power, CostUSD: now.CostUSD, StartedAt: now.StartedAt, DurationMS: time.Since(now.StartedAt).Milliseconds(),
			}})
		}
	}
	return all, err
}

// Read returns a part of the evidence. If there is none, the error matches gitstore.ErrMissing and says why.
func (a Attempt) Read(ctx context.Context, p run.Project, part Part) (string, error) {
	if part == Diff && a.Status == refs.AwaitingReview {
		// A clone that cannot be written approves nothing.
		_ = exec.NoteShown(p, a.BeadID, cmp.Or(a.Resumed, a.AttemptID))
	}
	if part == Diff {
		return a.diff(ctx, p)
	}
	file := map[Part]refs.File{Prompt: refs.PromptFile, AgentLog: refs.AgentLogFile, Checks: refs.ChecksFile, ReviewLog: refs.ReviewLogFile}[part]
	from := a.AttemptID
	if a.Resumed != "" && (part == Prompt || part == AgentLog) {
		from = a.Resumed // the implementer ran there
	}
	text, err := exec.ReadEvidence(p, a.BeadID, from, file)
	if !errors.Is(err, gitstore.ErrMissing) {
		return text, err
	}
	if a.Running != nil {
		return "", missing("it has no %s yet", file)
	}
	if recorded, err := p.Ledger.Recorded(a.BeadID, from); err != nil {
		return "", err
	} else if !recorded {
		return "", missing("it is archived or in another clone, and its %s is not kept here", file)
	}
	if part == Checks {
		return "", missing("it ran no checks")
	}
	return "", missing("it has no %s, because that agent did not run", file)
}

// diff is the result's patch, and then what the agent edited inside submodules, which no commit holds.
func (a Attempt) diff(ctx context.Context, p run.Project) (string, error) {
	if a.Running != nil {
		diff, err := exec.DiffSoFar(ctx, p, a.AttemptID)
		if err == nil && diff == "" {
			err = missing("it has changed nothing yet")
		}
		return diff, err
	}
	inner, err := exec.ReadEvidence(p, a.BeadID, a.AttemptID, refs.SubmodulesFile)
	switch {
	case errors.Is(err, gitstore.ErrMissing):
		return a.resultDiff(ctx, p)
	case err != nil || a.ResultRev == "":
		return inner, err
	}
	outer, err := a.resultDiff(ctx, p)
	return outer + "\n" + inner, err
}

func (a Attempt) resultDiff(ctx context.Context, p run.Project) (string, error) {
	if a.ResultRev == "" {
		return "", missing("it changed nothing")
	}
	commit, err := p.Repo.ReadCommit(a.ResultRev)
	if errors.Is(err, gitstore.ErrMissing) {
		return "", hint.With(missing("this clone does not have its result, %s", a.ResultRev.Short()), "run 'git ddx sync' in the clone that made it, and then here")
	} else if err != nil {
		return "", err
	}
	if len(commit.Parents) == 0 {
		return "", missing("its result, %s, is the first commit", commit.ID.Short())
	}
	return p.Repo.Diff(ctx, commit.Parents[0], commit.ID, a.BeadID.Path())
}

type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return gitstore.ErrMissing }

func missing(format string, args ...any) error { return missingError(fmt.Sprintf(format, args...)) }
