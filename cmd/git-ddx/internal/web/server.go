// Package web is the board in the browser. Pages are rendered here from embedded templates, and a
// little script keeps them up to date and sends their forms. Every change goes through the use cases in app.
package web

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/exec/server"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

//go:embed templates static
var files embed.FS

// Options say what a board shows.
type Options struct {
	// Root is the folder of the project that is shown first.
	Root     string
	Settings app.Settings
	// Port is 0 for any free one.
	Port int
	// OnWarning is told of damaged refs, from any goroutine.
	OnWarning func(error)
}

// Server serves the board on loopback.
type Server struct {
	options  Options
	listener net.Listener
	guard    *guard
	// lifetime ends when the server is told to stop. Actions run under it, so that closing a tab interrupts no landing.
	lifetime context.Context
	actions  once

	mu    sync.Mutex
	sites map[string]*site // by the start of their addresses
}

// Listen opens the project and the port. The server lasts until ctx ends, and the caller must call Serve.
func Listen(ctx context.Context, o Options) (*Server, error) {
	s := &Server{options: o, lifetime: ctx, sites: map[string]*site{}}
	first, err := s.open(o.Root, filepath.Base(o.Root), "")
	if err != nil {
		return nil, err
	}
	if s.listener, err = net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(o.Port))); err != nil {
		return nil, errors.Join(hint.With(fmt.Errorf("cannot serve the board: %w", err), "choose another --port, or leave it out"), first.project.Repo.Close())
	}
	s.guard = newGuard(s.listener.Addr())
	return s, nil
}

// Address is where a person finds the board. It carries the token.
func (s *Server) Address() string { return s.guard.address(s.guard.token) }

// OneTimeAddress works only once, so that it can stand in a browser's command line, which other users can read.
func (s *Server) OneTimeAddress() string { return s.guard.address(s.guard.oneTime) }

// Serve returns when the server's context has ended, and every action with it.
func (s *Server) Serve() error {
	h := &http.Server{Handler: s.guard.around(s.routes()), ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: 64 << 10}
	failed := make(chan error, 1)
	go func() { failed <- h.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-s.lifetime.Done():
	}
	err := h.Shutdown(context.WithoutCancel(s.lifetime))
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, opened := range s.sites {
		err = errors.Join(err, opened.close())
	}
	return err
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	for _, base := range []string{"", "/projects/{project}"} {
		for path, build := range map[string]pageBuilder{
			"/{$}": overviewPage, "/board": boardPage, "/graph": graphPage, "/attempts": logPage, "/charts": chartsPage, "/new": newBeadPage,
			"/beads/{bead}": beadPage, "/beads/{bead}/edit": editBeadPage, "/beads/{bead}/attempts/{attempt}": attemptPage,
		} {
			mux.Handle("GET "+base+path, s.serve(build))
		}
		mux.HandleFunc("GET "+base+"/beads/{bead}/attachments/{name}", s.serveAttachment)
		mux.Handle("POST "+base+"/new", s.perform(createBead))
		mux.Handle("POST "+base+"/lessons/keep", s.perform(keepLesson))
		mux.Handle("POST "+base+"/lessons/drop", s.perform(dropLesson))
		for name, act := range beadActions() {
			mux.Handle("POST "+base+"/beads/{bead}/"+name, s.perform(act))
		}
	}
	mux.Handle("GET /", s.serve(func(*visit) (page, error) { return page{}, errNoPage }))
	return mux
}

// siteOf returns the project that a request is about, and opens a registered one when it is first asked for.
func (s *Server) siteOf(r *http.Request) (*site, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := r.PathValue("project")
	if name == "" {
		return s.sites[""], nil
	}
	if opened := s.sites[projectBase(name)]; opened != nil {
		return opened, nil
	}
	projects, err := server.FindHome().Projects()
	if err != nil {
		return nil, err
	}
	for _, p := range projects {
		if p.Name == name {
			return s.open(p.Root, name, projectBase(name))
		}
	}
	return nil, fmt.Errorf("%w: '%s' is not a registered project", errNoPage, name)
}

func projectBase(name string) string { return "/projects/" + url.PathEscape(name) }

// link is a choice in a menu or a row of tabs.
type link struct {
	Text, URL string
	Current   bool
}

// projectMenu lists the first project and the registered ones, or nothing if there is no choice.
func (s *Server) projectMenu(current *site) []link {
	menu := []link{{filepath.Base(s.options.Root), "/", current.base == ""}}
	projects, _ := server.FindHome().Projects() // 'server projects list' says what is wrong with the list
	for _, p := range projects {
		if p.Root != s.options.Root {
			menu = append(menu, link{p.Name, projectBase(p.Name) + "/", p.Root == current.project.Repo.Root})
		}
	}
	if len(menu) == 1 {
		return nil
	}
	return menu
}
