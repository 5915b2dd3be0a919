// Package tools is what the built-in agent can do in a worktree. The file tools cannot reach outside
// it, by path or by symbolic link. Only the sandbox confines the shell.
package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/git-ddx/git-ddx/exec/internal/proc"
	"github.com/git-ddx/git-ddx/gitstore/clip"
)

// maxOutput is the most that one call returns, in bytes.
const maxOutput = 32 << 10

// Workspace says where tools work, and what they may do.
type Workspace struct {
	Dir string
	// SeenAt is the path that Dir has for the shell, if that is another.
	SeenAt   string
	ReadOnly bool
	Procs    proc.Runner
	// Env is added to the shell's environment, and the variables named by Hidden are taken out of it.
	Env, Hidden []string
}

// Box holds the tools for one run.
type Box struct {
	Workspace
	root  *os.Root
	limit int // on the output of a call, in bytes
}

// Open returns the tools for a workspace. The caller closes them.
func Open(w Workspace) (*Box, error) {
	root, err := os.OpenRoot(w.Dir)
	return &Box{w, root, maxOutput}, err
}

// LimitOutput makes each call return at most about so many bytes, if that is less than it would anyway.
func (b *Box) LimitOutput(bytes int) { b.limit = min(bytes, maxOutput) }

// Close releases the workspace's folder.
func (b *Box) Close() { _ = b.root.Close() }

// Spec describes a tool to a model.
type Spec struct {
	Name, Description string
	parameters        []parameter
	run               func(context.Context, arguments) (string, error)
}

type parameter struct {
	name, kind, description string
	required                bool
}

// arguments are those of all the tools.
type arguments struct {
	Path       string `json:"path"`
	Offset     int    `json:"offset"`
	Limit      int    `json:"limit"`
	Pattern    string `json:"pattern"`
	Glob       string `json:"glob"`
	Content    string `json:"content"`
	OldText    string `json:"old_text"`
	NewText    string `json:"new_text"`
	ReplaceAll bool   `json:"replace_all"`
	Command    string `json:"command"`
	Timeout    int    `json:"timeout_seconds"`
}

// Schema returns the JSON Schema of the tool's arguments.
func (s Spec) Schema() map[string]any {
	properties, required := map[string]map[string]string{}, []string{}
	for _, p := range s.parameters {
		properties[p.name] = map[string]string{"type": p.kind, "description": p.description}
		if p.required {
			required = append(required, p.name)
		}
	}
	return map[string]any{"type": "object", "properties": properties, "required": required}
}

// Specs returns the tools on offer.
func (b *Box) Specs() []Spec {
	path := parameter{"path", "string", "Relative to the top of the worktree.", true}
	specs := []Spec{
		{"read", "Show a text file with line numbers, or list a folder.", []parameter{
			path,
			{"offset", "integer", "The first line to show, from 1.", false},
			{"limit", "integer", "How many lines to show.", false},
		}, b.read},
		{"search", "Find lines that match a pattern or, without a pattern, list files. Skips what git ignores.", []parameter{
			{"pattern", "string", "A regular expression in RE2 syntax.", false},
			{"path", "string", "A folder or file to search. The default is everything.", false},
			{"glob", "string", "Only files that match, such as *.go or src/**/*.ts.", false},
		}, b.search},
	}
	if b.ReadOnly {
		return specs
	}
	return append(specs,
		Spec{"write", "Create or replace a file, and its folders.", []parameter{
			path,
			{"content", "string", "The whole of the file.", true},
		}, b.write},
		Spec{"edit", "Replace a piece of a file.", []parameter{
			path,
			{"old_text", "string", "The exact text to replace, without line numbers. It must occur once.", true},
			{"new_text", "string", "What to put in its place.", true},
			{"replace_all", "boolean", "Replace every occurrence.", false},
		}, b.edit},
		Spec{"shell", "Run a command at the top of the worktree, with no terminal or input. What it leaves running is stopped.", []parameter{
			{"command", "string", "The command line.", true},
			{"timeout_seconds", "integer", fmt.Sprintf("The default is %d.", defaultTimeout), false},
		}, b.shell},
	)
}

// Call runs a tool. Whatever goes wrong is put in the answer, for the model to act on.
func (b *Box) Call(ctx context.Context, name, argumentsJSON string) string {
	output, err := b.call(ctx, name, argumentsJSON)
	if err != nil {
		output = "error: " + err.Error()
	}
	return strings.ToValidUTF8(clip.Text(output, b.limit), "\uFFFD")
}

func (b *Box) call(ctx context.Context, name, argumentsJSON string) (string, error) {
	var names []string
	for _, spec := range b.Specs() {
		if spec.Name != name {
			names = append(names, spec.Name)
			continue
		}
		args, err := spec.parse(argumentsJSON)
		if err != nil {
			schema, _ := json.Marshal(spec.Schema())
			return "", fmt.Errorf("%w; nothing was done. Call '%s' again with a JSON object of this schema: %s", err, name, schema)
		}
		return spec.run(ctx, args)
	}
	return "", fmt.Errorf("there is no tool '%s' in this run; the tools are %s", name, strings.Join(names, ", "))
}

func (s Spec) parse(text string) (args arguments, err error) {
	if strings.TrimSpace(text) == "" {
		text = "{}"
	}
	var given map[string]*json.RawMessage
	if err := json.Unmarshal([]byte(text), &given); err != nil {
		return args, fmt.Errorf("the arguments are not a JSON object (%w)", err)
	}
	for _, p := range s.parameters {
		if p.required && given[p.name] == nil {
			return args, fmt.Errorf("'%s' is missing", p.name)
		}
	}
	if err := json.Unmarshal([]byte(text), &args); err != nil {
		return args, fmt.Errorf("an argument has the wrong type (%w)", err)
	}
	return args, nil
}
