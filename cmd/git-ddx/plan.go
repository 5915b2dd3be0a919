package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/worker"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/queue"
)

type planFlags struct {
	run          runFlags
	from, output string
	yes          bool
}

func newPlanCmd(c *cli) *cobra.Command {
	f := planFlags{run: newRunFlags()}
	cmd := &cobra.Command{
		Use:     "plan [GOAL]",
		GroupID: groupWork,
		Short:   "Have an agent turn a goal or a document into beads",
		Long: `Have the architect read the committed branch, and answer with a plan: small beads with
criteria, verify commands and dependencies. You see the graph, every verify command
and the likely cost, and accept, edit or discard it.

With no terminal, and neither --yes nor --output, print the plan and create nothing.`,
		Example: `  git ddx plan "Let people export their notes as CSV"
  git ddx plan --from docs/spec.md --output plan.md`,
		Args: needsAtMost(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return c.plan(cmd.Context(), f, strings.Join(args, ""))
		},
	}
	f.run.bindAgent(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "plan what the document in `file` asks for, or - for stdin")
	flags.BoolVarP(&f.yes, "yes", "y", false, "create the beads without asking")
	flags.StringVarP(&f.output, "output", "o", "", "save the plan in `file`, and create nothing")
	cmd.MarkFlagsMutuallyExclusive("yes", "output")
	return cmd
}

func (c *cli) plan(ctx context.Context, f planFlags, goal string) (err error) {
	if err := errors.Join(app.CheckOptions(f.run.options), f.checkOutput()); err != nil {
		return err
	}
	if c.dir, err = app.Locate(f.run.project); err != nil {
		return err
	}
	r := planReview{cli: c, flags: f}
	if r.project, err = c.project(ctx); err != nil {
		return err
	}
	if r.document, err = f.readDocument(r.project); err != nil {
		return err
	}
	if c.err.TTY {
		c.notef("Planning; this can take a few minutes.")
	}
	proposal, err := r.project.Propose(ctx, goal, r.document, f.run.options, c.notices())
	if err != nil {
		return err
	}
	reply := proposal.Reply
	c.notef("Asked %s: %s.", tierName(reply.Harness, reply.Model, reply.Power), describeCost(reply.CostUSD, reply.UnbilledUSD, reply.CostUnknown))
	if proposal.Text == "" {
		return c.stopped(worker.StopReason(reply.Fault), reply.Err)
	}
	// The plan was paid for, so it is saved before anything else can go wrong.
	if r.copy, err = keepPlan(r.project, proposal.Text); err != nil {
		c.printText(proposal.Text)
		return err
	}
	switch {
	case reply.Err != nil:
		c.notef("The plan that could not be read is in %s.", r.copy)
		return c.stopped(worker.StopReason(reply.Fault), reply.Err)
	case proposal.Fault != nil:
		return r.kept(fmt.Errorf("the architect's plan cannot be read: %w", proposal.Fault))
	}
	return r.decide(ctx, proposal)
}

// checkOutput finds out, before anything is spent, that the plan could not be saved.
func (f planFlags) checkOutput() error {
	if f.output == "" || f.output == "-" {
		return nil
	}
	if folder, err := os.Stat(filepath.Dir(f.output)); err != nil || !folder.IsDir() {
		return fmt.Errorf("cannot save the plan as '%s': there is no such folder", f.output)
	}
	output, outputErr := os.Stat(f.output)
	from, fromErr := os.Stat(f.from)
	switch {
	case outputErr == nil && output.IsDir():
		return fmt.Errorf("cannot save the plan as '%s': it is a folder", f.output)
	case outputErr == nil && fromErr == nil && os.SameFile(output, from):
		return app.Usagef("--output would overwrite the document '%s'", f.from)
	}
	return nil
}

func (f planFlags) readDocument(p *app.Project) (document queue.PlanFile, err error) {
	switch f.from {
	case "":
	case "-":
		document.Text, err = readInputText(f.from)
	default:
		document, err = p.ReadDocument(f.from)
		err = withInputName(f.from, err)
	}
	return document, err
}

func keepPlan(p *app.Project, text string) (path string, err error) {
	file, err := os.CreateTemp(p.Repo.GitDir, "PLAN-*.md")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	return file.Name(), errors.Join(err, file.Close())
}

// planReview takes a proposal to the user.
type planReview struct {
	cli      *cli
	flags    planFlags
	project  *app.Project
	document queue.PlanFile
	// copy is a file with the plan's text. It is removed once the plan is somewhere else, or discarded.
	copy string
}

func (r planReview) kept(err error) error {
	return hint.With(err, "the plan is kept in %s; once it is right, run 'git ddx bead create --from-file %[1]s'", hint.Word(r.copy))
}

func (r planReview) decide(ctx context.Context, proposal app.Proposal) error {
	c, f := r.cli, r.flags
	r.show(proposal.Plan)
	var err error
	switch {
	case f.yes:
		err = r.create(ctx, proposal.Plan)
	case f.output != "" && f.output != "-":
		err = r.save(proposal)
	case f.output == "" && ui.NewStream(os.Stdin).TTY:
		err = r.ask(ctx, proposal.Plan)
	case f.run.json:
		err = c.previewDrafts(proposal.Plan.Drafts, true)
	default:
		c.printText(proposal.Text)
		c.hintf("nothing was created; save this and run 'git ddx bead create --from-file FILE', or plan with --yes")
	}
	if ctx.Err() != nil && err != nil {
		c.notef("The plan is kept in %s.", r.copy)
	}
	if err != nil {
		return r.kept(err)
	}
	return os.Remove(r.copy)
}

func (r planReview) show(plan queue.Plan) {
	c := r.cli
	drawDrafts(c.err, plan.Drafts)
	c.warnOfPlan(plan)
	switch estimate, err := r.project.Estimate(plan.Drafts); {
	case err != nil:
		c.Warn("cannot estimate the cost: " + err.Error())
	case estimate.Evidence > 0:
		c.notef("Likely cost: %s, going by the %s that agents closed here lately.",
			describeCost(estimate.CostUSD, estimate.UnbilledUSD, estimate.CostUnknown), ui.Count(estimate.Evidence, "bead"))
	}
}

func (r planReview) create(ctx context.Context, plan queue.Plan) error {
	t, err := r.project.Tracker()
	if err != nil {
		return err
	}
	return r.cli.createDrafts(ctx, t, plan.Drafts, r.flags.run.json)
}

func (r planReview) save(proposal app.Proposal) error {
	if err := os.WriteFile(r.flags.output, []byte(proposal.Text), 0o666); err != nil {
		return err
	}
	r.cli.hintf("run 'git ddx bead create --from-file %s' to create the beads", hint.Word(r.flags.output))
	if r.flags.run.json {
		return r.cli.previewDrafts(proposal.Plan.Drafts, true)
	}
	return nil
}

// ask repeats until the user accepts a plan that can be read, or discards it.
func (r planReview) ask(ctx context.Context, plan queue.Plan) error {
	c, input := r.cli, bufio.NewReader(os.Stdin)
	var fault error
	for {
		if fault == nil {
			c.err.Printf("Create %s? [a]ccept, [e]dit, [d]iscard: ", ui.Count(len(plan.Drafts), "bead"))
		} else {
			c.err.Printf("[e]dit or [d]iscard: ")
		}
		answer, err := readAnswer(ctx, input)
		if err != nil {
			c.err.Printf("\n")
			return fmt.Errorf("no answer was given: %w", err)
		}
		switch answer {
		case "a", "accept", "y", "yes":
			if fault == nil {
				return r.create(ctx, plan)
			}
		case "d", "discard", "n", "no":
			c.notef("Discarded the plan.")
			return nil
		case "e", "edit":
			if plan, fault = r.edit(ctx); fault != nil {
				c.fail(fault)
			} else {
				r.show(plan)
			}
		}
	}
}

// readAnswer reads a line, unless the user interrupts first.
func readAnswer(ctx context.Context, input *bufio.Reader) (string, error) {
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = input.ReadString('\n')
		done <- err
	}()
	select {
	case err := <-done:
		return strings.ToLower(strings.TrimSpace(line)), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (r planReview) edit(ctx context.Context) (queue.Plan, error) {
	editor, err := r.project.Repo.Editor(ctx)
	if err != nil {
		return queue.Plan{}, err
	}
	if err := runEditor(editor, r.copy); err != nil {
		return queue.Plan{}, err
	}
	text, err := readInputText(r.copy)
	if err != nil {
		return queue.Plan{}, err
	}
	return r.project.ReadProposal(ctx, text, r.document)
}
