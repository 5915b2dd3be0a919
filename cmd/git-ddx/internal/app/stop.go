package app

import (
	"fmt"

	"github.com/git-ddx/git-ddx/exec"
)

// DescribeStop says what stopping a bead came to.
func DescribeStop(s exec.Stopped) string {
	switch {
	case s.Holder == nil:
		return fmt.Sprintf("blocked %s; no attempt was running", s.BeadID)
	case !s.Ended:
		return fmt.Sprintf("blocked %s; %s stops when it next renews its claim", s.BeadID, s.Holder.String())
	case s.PreserveRef != "":
		return fmt.Sprintf("stopped and blocked %s; its work is kept at %s", s.BeadID, s.PreserveRef)
	default:
		return fmt.Sprintf("stopped and blocked %s, which had changed nothing yet", s.BeadID)
	}
}
