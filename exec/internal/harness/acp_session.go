package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// acpSession asks an agent for one turn. What the agent reports of it is read by the watcher, as any CLI's events are.
type acpSession struct {
	call
	watcher *watcher
	conn    *acp.Connection
	// kinds has each tool call's kind, which later messages about that call may leave out.
	kinds sync.Map
}

// converse is [proc.Runner.Run] for an ACP agent. When ctx ends it cancels the turn, so that the agent can report
// what it spent, and only then stops the process.
func converse(ctx context.Context, c call, w *watcher, cmd proc.Command, prompt string) (int, error) {
	stdin, toAgent := io.Pipe()
	fromAgent, forward := io.Pipe()
	s := &acpSession{call: c, watcher: w}
	s.conn = acp.NewConnection(s.serve, toAgent, fromAgent)
	s.conn.SetLogger(slog.New(slog.DiscardHandler))
	go func() {
		<-s.conn.Done()
		_ = fromAgent.Close()
	}()
	cmd.Stdin, cmd.Stdout = stdin, io.MultiWriter(cmd.Stdout, &lines{each: func(line []byte) {
		message, _ := decode[acpMessage](line)
		s.observe(message.Params.Update)
		if message.ID != nil {
			_, _ = forward.Write(line)
		}
	}})

	process, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	talked := make(chan struct{})
	go func() {
		defer close(talked)
		s.talk(ctx, prompt)
		_ = toAgent.Close()
		// An agent that has only closed its output is given the time to exit, so that its status is known.
		select {
		case <-ctx.Done():
		case <-time.After(acpLinger):
		case <-process.Done():
		}
		end(errLingering)
	}()
	stopWaiting := context.AfterFunc(ctx, func() { time.AfterFunc(acpLinger, func() { end(errLingering) }) })
	defer stopWaiting()
	status, err := c.Procs.Run(process, cmd)
	end(nil)
	_, _ = stdin.Close(), forward.Close()
	<-talked

	// A cost is often reported just before the turn ends, and a finished turn is kept whatever it cost.
	var stopped *Failure
	if errors.As(context.Cause(ctx), &stopped) && stopped.Cause == Budget && w.finished && w.failure == nil {
		return status, nil
	}
	return status, cmp.Or(context.Cause(ctx), err)
}

// acpOpened is the answer to session/new. Agents that predate configOptions list their models apart.
type acpOpened struct {
	SessionID     acp.SessionId
	ConfigOptions []acpOption
	Models        *struct{}
	Modes         struct {
		AvailableModes []struct{ ID acp.SessionModeId }
	}
}

type acpOption struct {
	ID       acp.SessionConfigId
	Category acp.SessionConfigOptionCategory
}

// talk returns when the turn is over or the agent has gone. The watcher sees an error response for itself.
func (s *acpSession) talk(ctx context.Context, prompt string) {
	hello, err := acp.SendRequest[struct{ ProtocolVersion int }](s.conn, ctx, acp.AgentMethodInitialize,
		acp.InitializeRequest{
			ProtocolVersion: acp.ProtocolVersionNumber, ClientInfo: &acp.Implementation{Name: "git-ddx", Version: "1"},
		})
	if err != nil {
		return
	}
	if hello.ProtocolVersion != acp.ProtocolVersionNumber {
		s.refuse("use a release of it that does", "speaks version %d of ACP, and not version 1", hello.ProtocolVersion)
		return
	}
	opened, err := acp.SendRequest[acpOpened](s.conn, ctx, acp.AgentMethodSessionNew,
		acp.NewSessionRequest{Cwd: s.seenDir(), McpServers: []acp.McpServer{}})
	if err != nil || !s.configure(ctx, opened) {
		return
	}
	defer context.AfterFunc(ctx, func() {
		_ = s.conn.SendNotification(context.WithoutCancel(ctx), acp.AgentMethodSessionCancel,
			acp.CancelNotification{SessionId: opened.SessionID})
	})()
	_ = s.conn.SendRequestNoResult(context.WithoutCancel(ctx), acp.AgentMethodSessionPrompt,
		acp.PromptRequest{SessionId: opened.SessionID, Prompt: []acp.ContentBlock{acp.TextBlock(prompt)}})
}

// configure sets the tier's model and effort, and for a reader a mode in which the agent asks. It reports success.
func (s *acpSession) configure(ctx context.Context, opened acpOpened) bool {
	for _, setting := range []struct {
		name, value string
		category    acp.SessionConfigOptionCategory
	}{
		{"model", s.tier.Model, acp.SessionConfigOptionCategoryModel},
		{"effort", s.tier.Effort, acp.SessionConfigOptionCategoryThoughtLevel},
	} {
		variable := "DDX_" + strings.ToUpper(setting.name)
		if setting.value == "" || strings.Contains(s.watcher.agent.settings.ACP, variable) {
			continue
		}
		var err error
		switch i := slices.IndexFunc(opened.ConfigOptions,
			func(o acpOption) bool { return o.Category == setting.category }); {
		case i >= 0:
			var changed acpOpened
			changed, err = acp.SendRequest[acpOpened](s.conn, ctx, acp.AgentMethodSessionSetConfigOption,
				acp.SetSessionConfigOptionValueId{
					SessionId: opened.SessionID, ConfigId: opened.ConfigOptions[i].ID,
					Value: acp.SessionConfigValueId(setting.value),
				})
			opened.ConfigOptions = changed.ConfigOptions
		case setting.name == "model" && opened.Models != nil:
			err = s.conn.SendRequestNoResult(ctx, "session/set_model", map[string]string{
				"sessionId": string(opened.SessionID), "modelId": setting.value,
			})
		default:
			s.refuse(fmt.Sprintf("leave it out of the tier, or pass \"$%s\" in the 'acp' line in %s", variable,
				config.File),
				"offers no choice of %s", setting.name)
			return false
		}
		if refusal := (*acp.RequestError)(nil); errors.As(err, &refusal) && refusal.Code != acpAuthRequired {
			s.watcher.stop(fail(UnknownModel, fmt.Sprintf("harness '%s' does not take the %s '%s': %s", s.tier.Harness,
				setting.name, setting.value, refusal.Message)))
		}
		if err != nil {
			return false
		}
	}
	for _, mode := range []acp.SessionModeId{"read-only", "ask", "default"} {
		if s.ReadOnly && slices.Contains(opened.Modes.AvailableModes, struct{ ID acp.SessionModeId }{mode}) {
			return s.conn.SendRequestNoResult(ctx, acp.AgentMethodSessionSetMode,
				acp.SetSessionModeRequest{SessionId: opened.SessionID, ModeId: mode}) == nil
		}
	}
	return true
}

// refuse stops an agent that cannot be used as it is set up.
func (s *acpSession) refuse(advice, format string, args ...any) {
	failure := fail(Unsuitable, fmt.Sprintf("harness '%s' ", s.tier.Harness)+fmt.Sprintf(format, args...))
	failure.Hint = advice
	s.watcher.stop(failure)
}

// kindOf returns a tool call's kind, and remembers it.
func (s *acpSession) kindOf(call acpUpdate) acp.ToolKind {
	if call.Kind != "" {
		s.kinds.Store(call.ToolCallID, call.Kind)
	}
	known, _ := s.kinds.Load(call.ToolCallID)
	kind, _ := known.(acp.ToolKind)
	return kind
}

// observe stops a reader that has written without asking, which only the sandbox can prevent.
func (s *acpSession) observe(update acpUpdate) {
	writes := slices.Contains([]acp.ToolKind{acp.ToolKindEdit, acp.ToolKindDelete, acp.ToolKindMove}, s.kindOf(update))
	if writes && update.Status == "completed" && s.ReadOnly && !s.Sandboxed {
		s.refuse("turn the sandbox on, or set the agent to ask before it edits",
			"changed a file without asking, in a run that may only read")
	}
}

// serve answers the agent's requests. It has been offered no files and no terminal, so it can only ask for permission.
func (s *acpSession) serve(_ context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	request, _ := decode[struct {
		ToolCall acpUpdate
		Options  []acp.PermissionOption
	}](params)
	// An answer for always may be saved in the user's settings, so it is given only if there is no other.
	wanted := []acp.PermissionOptionKind{acp.PermissionOptionKindAllowOnce, acp.PermissionOptionKindAllowAlways}
	if s.ReadOnly && !slices.Contains([]acp.ToolKind{acp.ToolKindRead, acp.ToolKindSearch, acp.ToolKindThink},
		s.kindOf(request.ToolCall)) {
		wanted = []acp.PermissionOptionKind{acp.PermissionOptionKindRejectOnce, acp.PermissionOptionKindRejectAlways}
		s.kinds.Delete(request.ToolCall.ToolCallID) // it has asked, whatever status the call then ends with
	}
	for _, kind := range wanted {
		if i := slices.IndexFunc(request.Options, func(o acp.PermissionOption) bool { return o.Kind == kind }); i >= 0 {
			chosen := acp.NewRequestPermissionOutcomeSelected(request.Options[i].OptionId)
			return acp.RequestPermissionResponse{Outcome: chosen}, nil
		}
	}
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
}
