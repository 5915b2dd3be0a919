package forgetest

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	fakeToken = "made-up-forge-token"
	// fakePage is small, so that every list of a few items has pages.
	fakePage = 2

	protectMain = "#!/bin/sh\n[ \"$1\" != refs/heads/main ] || [ -n \"$ADMIN\" ] || { echo 'protected branch' >&2; exit 1; }\n"
)

var userIDs = map[string]int{Bot: 1, Owner: 2, Stranger: 3, Maintainer: 4}

// Fake is GitHub or GitLab as their API descriptions give them, over a bare repository.
type Fake struct {
	t    T
	site Site
	// store is where logs are redirected to. It refuses a token.
	store string

	mu       sync.Mutex
	items    []*item // requests and issues, by number
	statuses []status
	serial   int
	faults   []Fault
	traffic  Traffic
	hung     int
	rules    []Rule
}

// item is a request, or an issue if it has no head.
type item struct {
	number             int
	title, body, label string
	fork, head, base   string
	state              string // open, closed or merged
	draft              bool
	autoMerge          string // the commit that is to be merged
	merged             string // the commit that was
	notes              []note
	opened, updated    time.Time
	resolved           []string // the paths whose threads are
	trial              trial
}

type note struct {
	Comment
	id int
	at time.Time
}

type status struct {
	id                     int
	commit, state, summary string
}

// Fault is the answer to the next request whose method and path hold Match.
type Fault struct {
	Match  string
	Status int
	Header map[string]string
	// Late carries the request out first. With no Status, the request then hangs until its client has gone.
	Late bool
}

// Traffic counts requests. NotModified are those of them that were answered with 304.
type Traffic struct{ Requests, NotModified int }

// StartFake serves a fake of the kind "github" or "gitlab", with its repository below dir.
func StartFake(t T, kind, dir string) *Fake {
	remote := filepath.Join(dir, Path+".git")
	_, err := git(dir, "init", "--quiet", "--bare", "--initial-branch=main", remote)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(remote, "hooks", "update"), []byte(protectMain), 0o777))
	f := &Fake{t: t}
	routes := http.NewServeMux()
	if kind == "github" {
		f.gitHubRoutes(routes)
	} else {
		f.gitLabRoutes(routes)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { f.serve(routes, w, r) }))
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = io.WriteString(w, logOf(r.FormValue("summary"))+"##[error]exit code 1\nCleaning up\n")
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		store.Close()
	})
	f.site, f.store = Site{Kind: kind, URL: server.URL, Token: fakeToken, Remote: remote, OwnerRemote: remote}, store.URL
	return f
}

func logOf(summary string) string {
	return strings.Repeat("an early line\n", 2000) + "\x1b[31mthe log says: " + summary + "\x1b[0m\n"
}

func (f *Fake) serve(routes http.Handler, w http.ResponseWriter, r *http.Request) {
	unlock := f.lock()
	f.traffic.Requests++
	i := slices.IndexFunc(f.faults, func(fault Fault) bool { return strings.Contains(r.Method+" "+r.URL.Path, fault.Match) })
	if i < 0 {
		defer unlock()
		if r.Header.Get("Authorization") != "Bearer "+fakeToken {
			f.send(w, r, http.StatusUnauthorized, object{"message": "Bad credentials"})
			return
		}
		routes.ServeHTTP(w, r)
		return
	}
	fault := f.faults[i]
	f.faults = slices.Delete(f.faults, i, i+1)
	if fault.Late {
		routes.ServeHTTP(httptest.NewRecorder(), r)
	}
	if fault.Status == 0 {
		f.hung++
	}
	unlock()
	if fault.Status == 0 {
		_, _ = io.Copy(io.Discard, r.Body) // only then is the client's going noticed
		<-r.Context().Done()
		return
	}
	for name, value := range fault.Header {
		w.Header().Set(name, value)
	}
	http.Error(w, "<html>Trouble</html>", fault.Status)
}

func (f *Fake) lock() (unlock func()) {
	f.mu.Lock()
	return f.mu.Unlock
}

// Inject adds faults, each of which applies once.
func (f *Fake) Inject(faults ...Fault) {
	defer f.lock()()
	f.faults = append(f.faults, faults...)
}

// Hung counts the requests that a fault has left without an answer.
func (f *Fake) Hung() int {
	defer f.lock()()
	return f.hung
}

// Traffic returns the counts since it was last called.
func (f *Fake) Traffic() Traffic {
	defer f.lock()()
	counted := f.traffic
	f.traffic = Traffic{}
	return counted
}

type object = map[string]any

// call is one request to a route.
type call struct {
	*http.Request
	w    http.ResponseWriter
	body gjson.Result
	// item is the request or the issue that the path numbers.
	item *item
}

func (f *Fake) route(routes *http.ServeMux, pattern string, handle func(call) (status int, body any)) {
	routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		c := call{Request: r, w: w, body: gjson.ParseBytes(body)}
		if number, err := strconv.Atoi(r.PathValue("number")); err == nil {
			if number < 1 || number > len(f.items) {
				f.send(w, r, http.StatusNotFound, object{"message": "Not Found"})
				return
			}
			c.item = f.items[number-1]
		}
		status, reply := handle(c)
		f.send(w, r, status, reply)
	})
}

func (f *Fake) send(w http.ResponseWriter, r *http.Request, status int, body any) {
	data, _ := json.Marshal(body)
	if text, ok := body.(string); ok {
		data = []byte(text)
	}
	tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(append([]byte(w.Header().Get("Link")), data...)))
	w.Header().Set("ETag", tag)
	if r.Header.Get("If-None-Match") == tag {
		f.traffic.NotModified++
		status = http.StatusNotModified
	}
	w.WriteHeader(status)
	_, _ = w.Write(data)
}

// page returns the part of a list that a call asks for, and links to the next as both hosts do.
func (c call) page(all []object) []object {
	number, _ := strconv.Atoi(c.FormValue("page"))
	number = max(number, 1)
	start, end := min((number-1)*fakePage, len(all)), min(number*fakePage, len(all))
	if end < len(all) {
		c.w.Header().Set("X-Next-Page", strconv.Itoa(number+1))
		c.w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?page=%d>; rel="next"`, c.Host, c.URL.EscapedPath(), number+1))
	}
	return append([]object{}, all[start:end]...)
}

func each[T any](items []T, describe func(T) (object, bool)) (objects []object) {
	for _, item := range items {
		if described, ok := describe(item); ok {
			objects = append(objects, described)
		}
	}
	return objects
}

// epoch is when every item was made.
var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func (f *Fake) add(it item) *item {
	it.number, it.state, it.opened, it.updated = len(f.items)+1, "open", time.Now(), epoch
	f.items = append(f.items, &it)
	return &it
}

func (f *Fake) note(it *item, c Comment) {
	f.serial++
	it.updated = epoch.Add(time.Duration(f.serial) * time.Second)
	it.notes = append(it.notes, note{c, f.serial, it.updated})
}

// repositoryOf returns the folder of the repository that has a request's branch. A fork is beside the original.
func (f *Fake) repositoryOf(it *item) string {
	if it.fork == "" {
		return f.site.Remote
	}
	return filepath.Join(f.site.Remote, "..", "..", it.fork+".git")
}

func (f *Fake) headOf(it *item) string {
	if it.merged != "" {
		return it.merged
	}
	commit, _ := git(f.repositoryOf(it), "rev-parse", "--verify", "refs/heads/"+it.head) // "" once it is deleted
	return commit
}

func (f *Fake) duplicate(it item) bool {
	return slices.ContainsFunc(f.items, func(other *item) bool { return other.state == "open" && other.head == it.head && other.fork == it.fork })
}

func (f *Fake) statusesOf(commit string) []status {
	return slices.DeleteFunc(slices.Clone(f.statuses), func(s status) bool { return s.commit != commit })
}

// Site implements Host.
func (f *Fake) Site() Site { return f.site }

// OpenIssue implements Host.
func (f *Fake) OpenIssue(label, title, body string) int {
	defer f.lock()()
	return f.add(item{label: label, title: title, body: body}).number
}

// CommentOnIssue implements Host.
func (f *Fake) CommentOnIssue(number int, user, text string) {
	f.Comment(number, Comment{User: user, Kind: "remark", Text: text})
}

// Comment implements Host.
func (f *Fake) Comment(number int, c Comment) {
	defer f.lock()()
	f.note(f.items[number-1], c)
}

// SetStatus implements Host.
func (f *Fake) SetStatus(commit, state, summary string) {
	defer f.lock()()
	f.serial++
	f.statuses = append(f.statuses, status{f.serial, commit, state, summary})
	for _, it := range f.items {
		if state == "success" && it.state == "open" && it.autoMerge == commit {
			f.squash(it)
		}
	}
}

// Close implements Host.
func (f *Fake) Close(number int) {
	defer f.lock()()
	f.items[number-1].state = "closed"
}

// Squash implements Host.
func (f *Fake) Squash(number int) {
	defer f.lock()()
	f.squash(f.items[number-1])
}

func (f *Fake) squash(it *item) {
	clone, err := os.MkdirTemp("", "forge-merge-")
	check(f.t, err)
	defer func() { _ = os.RemoveAll(clone) }()
	for _, args := range [][]string{
		{"clone", "--quiet", "--branch", it.base, f.site.Remote, "."},
		{"fetch", "--quiet", f.repositoryOf(it), it.head},
		{"merge", "--quiet", "--squash", "FETCH_HEAD"},
		{"commit", "--quiet", "--message", fmt.Sprintf("%s (#%d)", it.title, it.number)},
		{"push", "--quiet"},
	} {
		_, err := git(clone, args...)
		check(f.t, err)
	}
	it.state, it.merged = "merged", f.headOf(it)
	for _, issue := range f.items {
		if strings.Contains(it.body+"\n", fmt.Sprintf("Fixes %s#%d\n", Path, issue.number)) {
			issue.state = "closed"
		}
	}
}

// Show implements Host.
func (f *Fake) Show(number int) string {
	defer f.lock()()
	if number > len(f.items) {
		return "state: absent\n"
	}
	it := f.items[number-1]
	state := it.state
	if it.draft {
		state = "draft"
	}
	text := fmt.Sprintf("state: %s\ntitle: %s\n%s\n", state, it.title, it.body)
	for _, n := range it.notes {
		if n.Kind == "remark" {
			text += fmt.Sprintf("%s: %s\n", n.User, n.Text)
		}
	}
	return text
}
