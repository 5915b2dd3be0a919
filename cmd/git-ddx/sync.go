package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
)

func newSyncCmd(c *cli) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "sync",
		GroupID: groupWork,
		Short:   "Share beads, claims and evidence with the remote",
		Long: `Commit pending changes under .ddx/, exchange refs/ddx/* with the remote, bring the
branch level with its upstream, land the results that were waiting, and push.

Your own unpushed commits are rebased if that is clean, and are never pushed.
With 'land: branch', beads are shared on a ref and nothing is committed on your branch.`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := c.execProject(cmd.Context())
			if err != nil {
				return err
			}
			synced, err := exec.Sync(cmd.Context(), p, c.notices())
			if err != nil {
				return err
			}
			if !asJSON {
				c.printSynced(synced)
			} else if err := c.out.JSON(synced); err != nil {
				return err
			}
			return synced.Err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func (c *cli) printSynced(s exec.Synced) {
	var lines []string
	count := func(n int, noun, format string, more ...string) {
		if n > 0 {
			lines = append(lines, fmt.Sprintf(format, ui.Count(n, noun))+strings.Join(more, ""))
		}
	}
	if s.Shelved {
		count(len(s.Committed), "bead", "Moved %s from your checkout to the shared pending beads.")
	} else {
		count(len(s.Committed), "file", "Committed %s under .ddx/.")
	}
	count(s.Pulled, "commit", "Took in %s from ", s.Upstream, ".")
	count(s.Replayed, "commit", "Replayed %s on top.")
	count(s.Pushed, "commit", "Pushed %s to ", s.Upstream, ".")
	count(s.Unpushed, "commit", "Left %s unpushed.")
	count(s.RefsSent, "ref", "Sent %s with claims and evidence.")
	count(s.RefsReceived, "ref", "Received %s with claims and evidence.")
	for _, r := range s.Results {
		lines = append(lines, fmt.Sprintf("%s: %s", r.BeadID, r.Detail))
	}
	for _, d := range s.Dropped {
		lines = append(lines, fmt.Sprintf("%s: your result is kept at %s", d.BeadID, d.PreserveRef))
	}
	switch {
	case s.Remote == "":
		lines = append(lines, "There is no remote to share with.")
	case len(lines) == 0 && s.Err == nil:
		lines = append(lines, "Up to date with "+s.Remote+".")
	}
	for _, line := range lines {
		c.out.Printf("%s\n", ui.Line(line))
	}
	if s.ResultsWithheld > 0 {
		c.notef("Not sent: %s that did not land, and may be private or was refused.", ui.Count(s.ResultsWithheld, "result"))
	}
	if s.Unpushed > 0 && s.Err == nil {
		c.hintf("git-ddx never pushes your own commits, nor a branch under 'land: branch'; run 'git push' when they are ready")
	}
}
