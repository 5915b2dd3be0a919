package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/gate"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/exec/worker"
)

// addStop says what holds up the whole queue: a base that fails, or whatever ended the last run.
// It adds nothing once there is no work left for that to hold up.
func (s *Status) addStop(p run.Project) {
	if len(s.Ready)+len(s.Waiting) == 0 {
		return
	}
	if stop := worker.ReadLastStop(p.Repo); stop != nil && !slices.ContainsFunc(s.NeedsYou, func(n Need) bool { return n.Kind == Stopped }) {
		title := fmt.Sprintf("the last run stopped at %s (%s)", stop.At.Local().Format("Mon 15:04"), stop.Reason)
		why := strings.TrimSuffix(stop.Detail+"; "+stop.Hint, "; ")
		s.NeedsYou = append(s.NeedsYou, Need{
			Kind: Stopped, Entry: Entry{Title: title, Why: why}, Commands: []string{"git ddx work"},
		})
	}
	if red := gate.ReadRedBase(p.Repo, s.Branch); red != nil {
		repeats := func(n Need) bool { return n.Kind == Stopped && strings.Contains(n.Why, red.Cause) }
		s.NeedsYou = slices.DeleteFunc(s.NeedsYou, repeats)
		s.NeedsYou = append(s.NeedsYou, Need{
			Kind: Stopped,
			Entry: Entry{
				Title: s.Branch + " fails without any change",
				Why:   red.Cause + "; mend the branch, or write a bead that does",
			},
			Commands: []string{"git ddx check", "git ddx work"},
		})
	}
}
