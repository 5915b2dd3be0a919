package attempt

import (
	"context"
	"io"

	"github.com/git-ddx/git-ddx/exec/internal/budget"
	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
)

// Direct is a call that has no bead, no worktree and no record but of its cost.
type Direct struct {
	errands Errands
	call    Call
}

// PrepareDirect chooses the tier for a prompt, which is put to the named persona if there is one.
func PrepareDirect(p run.Project, o run.Options, notices *run.Notices, personaName, prompt string) (*Direct, error) {
	o.NoReview, o.Unconfined = true, true
	caller := &Caller{Limits: &route.Limits{}, Notices: notices}
	s, err := run.NewSource(p, o, caller.Limits).Read(p.Repo.Root)
	if err != nil {
		return nil, err
	}
	for _, warning := range s.Warnings() {
		notices.Once(warning)
	}
	if s.NoAgent != nil {
		return nil, s.NoAgent
	}
	var persona personas.Persona
	if personaName != "" {
		if persona, err = s.Library.Named(personaName); err != nil {
			return nil, err
		}
	}
	tier, err := s.Router.Implementer(persona.Power)
	if err != nil {
		return nil, err
	}
	request := harness.Request{Prompt: personas.Direct(persona, prompt), Role: config.Implementer, Log: io.Discard}
	return &Direct{
		Errands{caller, budget.New(o.MaxCost, 1), p, "run"},
		Call{Settings: s, Tier: tier, Request: request},
	}, nil
}

// Tier is the tier that answers.
func (d *Direct) Tier() route.Tier { return d.call.Tier }

// Run has the agent work in a folder.
func (d *Direct) Run(ctx context.Context, dir string, readOnly bool) (Answer, error) {
	procs, err := proc.Guarded()
	if err != nil {
		return Answer{}, err
	}
	defer procs.Close()
	call := d.call
	call.Place, call.Request.ReadOnly = workspace.Folder{Dir: dir, Procs: procs}, readOnly
	return d.errands.Call(ctx, call)
}
