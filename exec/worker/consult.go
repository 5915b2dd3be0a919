package worker

import (
	"context"
	"io"

	"github.com/git-ddx/git-ddx/exec/internal/attempt"
	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/exec/internal/route"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
)

// Consultant answers questions about the branch as it is committed. It works in a workspace, so
// that whatever it writes in spite of its orders is thrown away.
type Consultant struct {
	Tier route.Tier

	worker    *Worker
	role      config.Role
	persona   personas.Persona
	guides    []personas.Guide
	workspace *workspace.Workspace
}

// Consultant starts the worker, and prepares the persona that performs a role. The caller must call Close.
func (w *Worker) Consultant(ctx context.Context, role config.Role) (_ *Consultant, err error) {
	s, c := w.Settings.Current(), &Consultant{worker: w, role: role}
	if s.NoAgent != nil {
		return nil, s.NoAgent
	}
	if c.persona, err = s.Library.ForRole(role, s.Config.PersonaBindings); err != nil {
		return nil, err
	}
	if c.Tier, err = s.Router.Implementer(c.persona.Power); err != nil {
		return nil, err
	}
	commit, err := w.Base.Local()
	if err != nil {
		return nil, err
	}
	if c.guides, err = attempt.Guides(w.Project.Repo, commit, nil); err != nil {
		return nil, err
	}
	if err := w.Start(ctx); err != nil {
		return nil, err
	}
	if c.workspace, err = w.Store.TakeWorkspace(ctx, s, commit); err != nil {
		w.Stop()
		return nil, err
	}
	if _, _, err := c.workspace.Prepare(ctx, commit, s); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Ask makes one call, within the limits. Secrets in the answer are masked.
func (c *Consultant) Ask(ctx context.Context, question string) (attempt.Answer, error) {
	s, attempts := c.worker.Settings.Current(), c.worker.Attempts
	errands := attempt.Errands{
		Caller: attempts.Agents, Budget: attempts.Budget, Project: c.worker.Project,
		Command: "plan",
	}
	request := harness.Request{
		Prompt: personas.Direct(c.persona, question, c.guides...), Role: c.role, ReadOnly: true, Log: io.Discard,
	}
	answer, err := errands.Call(ctx, attempt.Call{Settings: s, Tier: c.Tier, Place: c.workspace, Request: request})
	answer.Text = s.Masker.Mask(answer.Text)
	return answer, err
}

// Close gives the workspace back, and stops the worker.
func (c *Consultant) Close() {
	c.workspace.Release()
	c.worker.Stop()
}
