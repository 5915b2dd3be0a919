package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func newBeadStatusCmd(c *cli) *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Count the beads in each state", Args: needs()}
	asJSON := jsonFlag(cmd)
	cmd.RunE = c.tracked(func(_ context.Context, t app.Tracker, _ []string) error {
		census, err := t.View.Census()
		if err != nil {
			return err
		}
		if *asJSON {
			err = c.out.JSON(census)
		} else {
			c.printCensus(census)
		}
		return cmp.Or(err, c.warnFaults(t.View))
	})
	return cmd
}

func (c *cli) printCensus(census queue.Census) {
	const barWidth = 30
	digits := len(strconv.Itoa(census.Total))
	var rows [][]string
	for _, state := range queue.States() {
		n := census.States[state]
		bar := strings.Repeat("█", (n*barWidth+max(census.Total, 1)-1)/max(census.Total, 1))
		rows = append(rows, []string{c.paintState(state), fmt.Sprintf("%*d", digits, n), c.out.Paint(stateStyle(state), bar)})
	}
	c.out.Table(rows)
	c.out.Printf("\n%s; the loop would take %d now", ui.Count(census.Total, "bead"), census.Workable)
	if census.CoolingDown > 0 {
		c.out.Printf(", and %d after a cooldown", census.CoolingDown)
	}
	c.out.Printf("\n")
	if census.States[queue.Created]+census.States[queue.Blocked]+census.States[queue.Declined] > 0 && census.Workable == 0 {
		c.hintf("run 'git ddx bead blocked' to see what holds them")
	}
}
