package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
)

// action is one form that has been sent. Its answer is a stream of JSON lines, each a [message].
type action struct {
	site    *site
	form    url.Values
	files   []*multipart.FileHeader
	tracker app.Tracker

	mu       sync.Mutex
	response http.ResponseWriter
}

// message is one line of an action's answer. The last has Done or Error.
type message struct {
	Progress string `json:"progress,omitempty"`
	Warning  string `json:"warning,omitempty"`
	Done     string `json:"done,omitempty"`
	// Go is the page to show next, if not the same one.
	Go    string `json:"go,omitempty"`
	Error string `json:"error,omitempty"`
	Hint  string `json:"hint,omitempty"`
	// Ask, beside Error, says that the action is done if it is sent again as confirmed.
	Ask bool `json:"ask,omitempty"`
	// Now, beside Error, has the values that a form's fields were given by somebody else.
	Now map[bead.Key]string `json:"now,omitempty"`
}

// success is what to tell the user, and the page to show next or "".
type success struct{ text, next string }

type actionFunc func(context.Context, *action) (success, error)

func (s *Server) perform(act actionFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		a := &action{response: w}
		w.Header().Set("Content-Type", "application/x-ndjson")
		if err := a.read(r); err != nil {
			status := http.StatusBadRequest
			if errors.As(err, new(*http.MaxBytesError)) {
				status = http.StatusRequestEntityTooLarge
				err = fmt.Errorf("the form is larger than %d MiB", bodyLimit(r)>>20)
			}
			w.WriteHeader(status)
			a.send(message{Error: err.Error()})
			return
		}
		key := r.PostForm.Get("key")
		if key != "" {
			key += r.URL.Path
		}
		done, err := s.actions.do(key, func() (success, error) { return s.run(act, a, r) })
		if err != nil {
			a.send(refusal(err))
			return
		}
		a.send(message{Done: ui.Text(done.text), Go: done.next})
	}
}

// read keeps a form's files in memory, which their limit allows.
func (a *action) read(r *http.Request) error {
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/") {
		return r.ParseForm()
	}
	err := r.ParseMultipartForm(bodyLimit(r))
	if err == nil {
		a.files = r.MultipartForm.File["file"]
	}
	return err
}

// unconfirmed is the question that a person must answer before an action that loses something.
type unconfirmed string

func (u unconfirmed) Error() string { return string(u) }

func refusal(err error) message {
	refused := problemOf(err)
	m := message{Error: refused.Error, Hint: refused.Hint, Ask: errors.As(err, new(unconfirmed))}
	if clash, ok := errors.AsType[*app.ClashError](err); ok {
		m.Now, m.Hint = clash.Now, "nothing was saved; save again to put your text in its place"
	}
	return m
}

// run opens the project afresh, as a command does.
func (s *Server) run(act actionFunc, a *action, r *http.Request) (_ success, err error) {
	a.form = r.PostForm
	for _, values := range a.form {
		for i, value := range values {
			values[i] = strings.ReplaceAll(value, "\r\n", "\n")
		}
	}
	a.form.Set("bead", r.PathValue("bead"))
	if a.site, err = s.siteOf(r); err != nil {
		return success{}, err
	}
	p, err := s.openProject(a.site.project.Repo.Root, a)
	if err != nil {
		return success{}, err
	}
	defer func() { _ = p.Repo.Close() }()
	if a.tracker, err = p.Tracker(); err != nil {
		return success{}, err
	}
	return act(s.lifetime, a)
}

// send ignores errors, because the action goes on even if its tab has been closed.
func (a *action) send(m message) {
	a.mu.Lock()
	defer a.mu.Unlock()
	_ = json.NewEncoder(a.response).Encode(m)
	_ = http.NewResponseController(a.response).Flush()
}

// Warn implements app.Notifier.
func (a *action) Warn(text string) { a.send(message{Warning: ui.Text(text)}) }

// Hint implements app.Notifier.
func (a *action) Hint(text string) { a.Warn(text) }

// Notice implements run.Observer.
func (a *action) Notice(text string) { a.Warn(text) }

// Active implements run.Observer.
func (a *action) Active(now run.Activity) {
	a.send(message{Progress: ui.Line(strings.TrimSuffix(string(now.BeadID)+": "+string(now.Phase)+": "+now.Doing, ": "))})
}

// Finished implements run.Observer.
func (a *action) Finished(refs.Result, life.Record) {}
