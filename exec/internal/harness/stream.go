package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/clip"
)

// report is what a CLI's event stream has told so far.
type report struct {
	// show is given each step, for the progress line or a transcript.
	show func(step)

	answer string
	tokens tokens
	// byModel divides tokens by the names that the CLI gives its models.
	byModel map[string]tokens
	costUSD float64 // the CLI's own estimate, or 0
	// counted is set once tokens and costUSD cover every request so far.
	counted bool
	// paid is set by evidence that the run is charged for, whatever the login suggested.
	paid bool
	// overage is set once a subscription has gone over to paid usage.
	overage bool
	// worked is set once the model has answered a request.
	worked bool
	// finished is set by the event that ends a run, and failure with it if that run failed.
	finished bool
	failure  *Failure
	// retrying is the error that the CLI is waiting out, until it next makes progress.
	retrying *Failure
	// logsWaits is set once the CLI's log has given the length of a wait, which its events leave out.
	logsWaits bool
	// denied lists the tool calls that the CLI's own permissions refused.
	denied []string
	// calls holds the tool calls whose results name only their ID.
	calls map[string]string
	// lastMessage identifies a message whose parts arrive one by one, each with the usage of the whole.
	lastMessage string
}

// step is one thing that an agent did, as a person would want to read it.
type step struct {
	kind stepKind
	text string
}

type stepKind int

const (
	said stepKind = iota
	called
	returned
	troubled
)

// use records what a model has used. Its name may be empty.
func (r *report) use(model string, used tokens) {
	if r.byModel == nil {
		r.byModel = map[string]tokens{}
	}
	sum := r.byModel[model]
	sum.add(used)
	r.byModel[model] = sum
	r.tokens.add(used)
}

// progress records a step that shows the model to be answering.
func (r *report) progress(kind stepKind, text string) {
	r.worked, r.retrying = true, nil
	r.show(step{kind, text})
}

// deny records a tool call that the CLI's own permissions refused.
func (r *report) deny(call string) {
	if !slices.Contains(r.denied, call) {
		r.denied = append(r.denied, call)
		r.show(step{troubled, "denied: " + call})
	}
}

func (r *report) finish(failure *Failure) {
	r.finished, r.failure, r.retrying = true, failure, nil
	if failure != nil {
		r.show(step{troubled, failure.Message})
	}
}

// decode reads an event. A field of an unexpected type is left empty, like one that is absent.
func decode[Event any](line []byte) (event Event, ok bool) {
	var mismatch *json.UnmarshalTypeError
	err := json.Unmarshal(line, &event)
	return event, err == nil || errors.As(err, &mismatch)
}

// toolInput is the part of any agent's tool call that says what the call is about.
type toolInput struct {
	Command     string `json:"command"`
	Pattern     string `json:"pattern"`
	FilePath    string `json:"file_path"`
	FilePathAlt string `json:"filePath"`
	Path        string `json:"path"`
	Glob        string `json:"glob"`
	Description string `json:"description"`
}

func (in toolInput) describe(tool string) string {
	return strings.TrimSpace(tool + " " + cmp.Or(in.Command, in.Pattern, in.FilePath, in.FilePathAlt, in.Path, in.Glob, in.Description))
}

// activity is a step in a few words, for the progress line, or "".
func (s step) activity(dir string) string {
	if s.kind != called && s.kind != troubled {
		return ""
	}
	first, _, _ := strings.Cut(strings.ReplaceAll(s.text, dir+"/", ""), "\n")
	return clip.LastLine(first)
}

// lines passes on what is written to it a whole line at a time, however long the line.
type lines struct {
	each    func(line []byte)
	partial []byte
}

func (l *lines) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		l.partial = append(l.partial, piece...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			l.each(l.partial)
			l.partial = l.partial[:0]
		}
	}
	return len(p), nil
}

func (l *lines) flush() {
	if len(l.partial) > 0 {
		_, _ = l.Write([]byte("\n"))
	}
}
