// Package mcpserver offers the use cases of package app as MCP tools. Every tool costs each client
// context in every conversation, so there are few, and their descriptions are short.
package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// Config says what to serve.
type Config struct {
	// Dir is a folder of the project.
	Dir      string
	Settings app.Settings
	Version  string
}

const instructions = "Beads are this repository's tasks. The user's 'git ddx work' gives each ready bead to an agent that sees only the bead and the code, " +
	"so write beads that stand alone: one small commit each, with criteria. These tools start no agent and commit nothing."

// Serve answers on stdin and stdout until the client leaves.
func Serve(ctx context.Context, config Config) error {
	return newServer(config).Run(ctx, drainingTransport{os.Stdin, os.Stdout})
}

type server struct {
	*mcp.Server
	config Config
}

func newServer(config Config) server {
	s := server{mcp.NewServer(&mcp.Implementation{Name: "git-ddx", Version: config.Version}, &mcp.ServerOptions{Instructions: instructions}), config}
	add(s, "ready", reads, "List the beads that nothing holds up, most urgent first.", ready)
	add(s, "list", reads, "List or search beads. Closed ones are left out unless state asks for them.", list)
	add(s, "show", reads, "Show one bead: its fields, state, comments and latest attempts.", show)
	add(s, "status", reads, "What needs the user (with the command for each), what is running, and what landed in the last day, with its cost.", status)
	add(s, "create", adds, "Create one bead.", create)
	add(s, "plan", adds, "Create linked beads from a Markdown plan that you write, all or none.", plan)
	add(s, "update", changes, "Change a bead's fields. An empty string clears one.", update)
	add(s, "comment", adds, "Comment on a bead. Its agent reads the comments.", comment)
	add(s, "answer", adds, "Give the user's answer to the question that an agent asked about a bead, which status shows. The bead is then ready again.", answer)
	add(s, "depend", changes, "Make a bead wait for another, or stop waiting.", depend)
	add(s, "set_state", changes, "Close, reopen, block or unblock a bead, or accept one that an agent proposed. Close only one that needs no commit.", setState)
	return s
}

// effect is what a tool does to the tracker.
type effect int

const (
	reads effect = iota
	adds
	changes
)

// request is one call of a tool. It gathers what the use cases have to say besides their result.
type request struct {
	app.Tracker
	mu       sync.Mutex
	warnings []string
}

func (r *request) Warn(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(r.warnings, message)
}

func (r *request) Hint(message string) { r.Warn("hint: " + message) }

// add offers a function as a tool. Its result is structured, and has no schema, which would double the size of the list.
func add[In, Out any](s server, name string, does effect, description string, run func(context.Context, *request, In) (Out, error)) {
	annotations := &mcp.ToolAnnotations{ReadOnlyHint: does == reads, OpenWorldHint: new(false)}
	if does != reads {
		annotations.DestructiveHint = new(does == changes)
	}
	tool := &mcp.Tool{Name: name, Description: description, Annotations: annotations}
	mcp.AddTool(s.Server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		var out Out
		r := &request{}
		err := s.open(ctx, r, func() (err error) {
			out, err = run(ctx, r, in)
			return err
		})
		if next := hint.Of(err); next != "" {
			err = fmt.Errorf("%w\nhint: %s", err, next)
		}
		if err != nil {
			return nil, nil, err
		}
		result, err := withWarnings(out, r.warnings)
		return nil, result, err
	})
}

// open opens the repository afresh for each call, so that the call sees every edit, commit and
// change of settings, and a project that is set up later.
func (s server) open(ctx context.Context, r *request, use func() error) (err error) {
	repo, err := gitstore.Open(ctx, s.config.Dir)
	if err != nil {
		return hint.With(err, "start the server in the repository, or as 'git ddx mcp --project PATH'")
	}
	defer func() { err = errors.Join(err, repo.Close()) }()
	repo.OnWarning = func(err error) { r.Warn(err.Error()) }
	project, err := app.Open(ctx, repo, s.config.Settings, r)
	if err != nil {
		return err
	}
	if !project.Freshen(ctx) {
		r.Warn(project.Staleness())
	}
	if r.Tracker, err = project.Tracker(); err != nil {
		return err
	}
	return use()
}
