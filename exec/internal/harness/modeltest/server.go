// Package modeltest is a scripted model server for tests. It listens on loopback and speaks enough
// of Anthropic's, OpenAI's and Google's protocols to drive the real agent CLIs.
package modeltest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// What every reply says that it used.
const (
	InputTokens     = 1000 // including CachedTokens
	CachedTokens    = 400
	OutputTokens    = 50 // including reasoningTokens
	reasoningTokens = 10
)

// Step is one reply. Set one of Say, Shell, Write, Tool, Status, Body and Hang.
type Step struct {
	Say            string // a final answer
	Shell          string // a call of the client's shell tool
	Write, Content string // a call of the client's tool for writing a file
	Tool, Args     string // a call of any tool, with arguments that need not be JSON

	Status     int    // an error, in the words of the protocol's vendor
	RetryAfter int    // in seconds
	Body       string // sent as it is, with Status if there is one
	Hang       bool

	// Think is a pause after the start of a streamed reply, in Anthropic's and OpenAI's protocols.
	Think time.Duration
	// Once makes the step apply to one request only. It is then taken out of the script.
	Once bool
}

// Script holds the steps for each model, found by any part of the model's name. A request that
// holds N tool results gets step N, or the last one, so retries and concurrent runs need no state.
type Script map[string][]Step

// Request is a request for a reply.
type Request struct {
	Model  string
	Tools  []string
	Header http.Header
	Body   gjson.Result
}

// Server is a running model server.
type Server struct {
	URL string

	mu       sync.Mutex
	script   Script
	requests []Request
}

// Start serves a script until the test ends.
func Start(t testing.TB, script Script) *Server {
	s := &Server{script: Script{}}
	for model, steps := range script {
		s.Follow(model, steps)
	}
	listener := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	s.URL = listener.URL
	return s
}

// Follow replaces a model's steps.
func (s *Server) Follow(model string, steps []Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script[model] = slices.Clone(steps)
}

// Requests returns the requests so far for models whose name holds the given text.
func (s *Server) Requests(model string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool { return !strings.Contains(r.Model, model) })
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	p, ok := protocolOf(r.URL.Path)
	if !ok || r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	request := Request{Header: r.Header, Body: gjson.ParseBytes(data)}
	request.Model = request.Body.Get("model").String()
	if request.Model == "" {
		request.Model, _, _ = strings.Cut(r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:], ":")
	}
	request.Tools = p.tools(request.Body)
	step, serial := s.next(request, len(request.Body.Get(p.results).Array()))
	out := response{w: w, request: request, id: fmt.Sprint(serial), stream: request.Body.Get("stream").Bool() || strings.Contains(r.URL.Path, ":stream")}
	if step.RetryAfter > 0 {
		w.Header().Set("Retry-After", fmt.Sprint(step.RetryAfter))
	}
	switch {
	case step.Hang:
		<-r.Context().Done()
	case step.Body != "":
		out.send(max(step.Status, http.StatusOK), json.RawMessage(step.Body))
	case step.Status != 0:
		out.send(step.Status, p.refusal(step))
	default:
		out.think = step.Think
		p.reply(out, replyFor(step, request.Tools))
	}
}

func (s *Server) next(request Request, results int) (step Step, serial int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(request.Tools) == 0 { // for a title or a summary
		return Step{Say: "An aside."}, 0
	}
	s.requests = append(s.requests, request)
	for model, steps := range s.script {
		if strings.Contains(request.Model, model) && len(steps) > 0 {
			i := min(results, len(steps)-1)
			step = steps[i]
			if step.Once {
				s.script[model] = slices.Delete(steps, i, i+1)
			}
			return step, len(s.requests)
		}
	}
	return Step{Status: http.StatusNotFound}, len(s.requests)
}

type object = map[string]any

// reply is text, or a call of a tool.
type reply struct {
	text, tool, args string
	freeform         bool // args is code and not JSON
}

// replyFor puts a step in the terms of the client that offers these tools. A tool that the client
// withholds is called all the same, so that a test can see it refused.
func replyFor(step Step, tools []string) reply {
	offers := func(name string) bool { return slices.Contains(tools, name) }
	pick := func(shell, write reply) reply {
		if step.Shell != "" {
			return shell
		}
		return write
	}
	call := func(tool string, args object) reply { return reply{tool: tool, args: encode(args)} }
	command := object{"command": step.Shell, "description": "a scripted command"}
	file := func(key string) object { return object{key: step.Write, "content": step.Content} }
	patch := fmt.Sprintf("*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\n", step.Write, strings.TrimSpace(step.Content))
	script := func(tool string, input any) reply {
		return reply{tool: "exec", args: fmt.Sprintf("text(await tools.%s(%s))", tool, encode(input)), freeform: true}
	}
	switch {
	case step.Tool != "":
		return reply{tool: step.Tool, args: step.Args}
	case step.Say != "" && offers("StructuredOutput") && json.Valid([]byte(step.Say)):
		return reply{tool: "StructuredOutput", args: step.Say}
	case step.Shell == "" && step.Write == "":
		return reply{text: step.Say}
	case offers("Read"): // Claude Code
		return pick(call("Bash", command), call("Write", file("file_path")))
	case offers("exec"): // Codex
		return pick(script("exec_command", object{"cmd": step.Shell}), script("apply_patch", patch))
	case offers("read_file"): // Gemini CLI
		return pick(call("run_shell_command", command), call("write_file", file("file_path")))
	case offers("glob"): // OpenCode
		return pick(call("bash", command), call("write", file("filePath")))
	}
	return pick(call("shell", object{"command": step.Shell}), call("write", file("path")))
}

func encode(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}

type response struct {
	w       http.ResponseWriter
	request Request
	id      string
	stream  bool
	think   time.Duration
}

// pause sends what has been written, and takes the time that the model thinks for.
func (r response) pause() {
	if r.think > 0 {
		_ = http.NewResponseController(r.w).Flush()
		time.Sleep(r.think)
	}
}

func (r response) send(status int, body any) {
	r.w.Header().Set("Content-Type", "application/json")
	r.w.WriteHeader(status)
	if raw, ok := body.(json.RawMessage); ok {
		_, _ = r.w.Write(raw)
	} else {
		_, _ = io.WriteString(r.w, encode(body))
	}
}

func (r response) events(events ...object) {
	r.w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			_, _ = fmt.Fprintf(r.w, "event: %s\n", name)
		}
		_, _ = fmt.Fprintf(r.w, "data: %s\n\n", encode(event))
	}
}
