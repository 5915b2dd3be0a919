package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func newBeadStatusCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Count the beads in each state", Args: needs()}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.tracked(func(_ context.Context, t tracker, _ []string) error {
		census, err := t.view.Census()
		if err != nil {
			return err
		}
		if *asJSON {
			err = a.out.JSON(census)
		} else {
			a.printCensus(census)
		}
		return cmp.Or(err, a.warnFaults(t.view))
	})
	return cmd
}

func (a *app) printCensus(c queue.Census) {
	const barWidth = 30
	digits := len(strconv.Itoa(c.Total))
	var rows [][]string
	for _, state := range queue.States() {
		n := c.States[state]
		bar := strings.Repeat("█", (n*barWidth+max(c.Total, 1)-1)/max(c.Total, 1))
		rows = append(rows, []string{a.paintState(state), fmt.Sprintf("%*d", digits, n), a.out.Paint(stateStyle(state), bar)})
	}
	a.out.Table(rows)
	a.out.Printf("\n%s; the loop would take %d now", ui.Count(c.Total, "bead"), c.Workable)
	if c.CoolingDown > 0 {
		a.out.Printf(", and %d after a cooldown", c.CoolingDown)
	}
	a.out.Printf("\n")
	if c.States[queue.Created]+c.States[queue.Blocked]+c.States[queue.Declined] > 0 && c.Workable == 0 {
		a.hintf("run 'git ddx bead blocked' to see what holds them")
	}
}
