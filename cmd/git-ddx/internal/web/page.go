package web

import (
	"errors"
	"html/template"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

var errNoPage = errors.New("there is no such page")

// visit is one request for a page.
type visit struct {
	*http.Request
	site  *site
	query url.Values
	// version is set if the script is asking for news, and not a person for the page.
	version  string
	warnings []string
}

// Warn implements app.Notifier.
func (v *visit) Warn(message string) {
	if !slices.Contains(v.warnings, message) {
		v.warnings = append(v.warnings, message)
	}
}

// Hint implements app.Notifier.
func (v *visit) Hint(string) {}

// with returns this page's address with one parameter changed, and from its first page. The empty value removes it.
func (v *visit) with(name, value string) string {
	query := maps.Clone(v.query)
	query.Set(name, value)
	maps.DeleteFunc(query, func(key string, values []string) bool { return values[0] == "" || key == "page" && name != "page" })
	return withQuery(v.URL.EscapedPath(), query)
}

// updates says how a page is kept up to date.
type updates int

const (
	onChange    updates = iota
	everySecond         // it shows a running attempt
	never               // it is a form
)

// page is what a template needs.
type page struct {
	template string
	Title    string
	// Section is the entry in the navigation that it belongs to.
	Section string
	updates updates
	// data is the argument of the template.
	data any
}

type pageBuilder func(*visit) (page, error)

// frame is the data of the template around every page.
type frame struct {
	page
	Project  string
	Projects []link
	Sections []link
	Warnings []string
	Content  template.HTML
	// Version is what the script sends back, to be told whether there is news. Without it, it asks for none.
	Version string
}

type problem struct{ Error, Hint string }

func problemOf(err error) problem {
	return problem{ui.Text(app.WithoutFlags(err)), ui.Text(hint.Of(err))}
}

func (s *Server) serve(build pageBuilder) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, query: r.URL.Query()}
		v.query.Del("token")
		var err error
		if v.site, err = s.siteOf(r); err != nil {
			v.site = s.firstSite()
		}
		known := r.Header.Get("If-None-Match")
		v.site.freshen(s.lifetime, known == "")
		version := v.site.version()
		if known == version {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		if known != "" {
			v.version = version
		}
		var p page
		if err == nil {
			if err := v.site.reload(r.Context()); err != nil {
				v.Warn(err.Error())
			}
			p, err = build(v)
		}
		if v.site.missedAt.Load() != 0 {
			v.warnings = append(slices.Clip(v.warnings), v.site.project.Staleness())
		}
		if err != nil {
			p = page{template: "problem", Title: "Cannot show this", data: problemOf(err)}
		}
		html, renderErr := s.render(v, p, map[updates]string{onChange: version, everySecond: `"running"`}[p.updates])
		if renderErr != nil {
			http.Error(w, renderErr.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(statusFor(err))
		_, _ = io.WriteString(w, html) // the browser may have gone on to another page
	}
}

func (s *Server) firstSite() *site {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sites[""]
}

func statusFor(err error) int {
	switch {
	case err == nil:
		return http.StatusOK
	case errors.Is(err, errNoPage), errors.Is(err, bead.ErrNotFound):
		return http.StatusNotFound
	case errors.As(err, new(app.UsageError)):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func (s *Server) render(v *visit, p page, version string) (string, error) {
	var content, whole strings.Builder
	if err := v.site.templates.ExecuteTemplate(&content, p.template, p.data); err != nil {
		return "", err
	}
	f := frame{page: p, Project: v.site.name, Projects: s.projectMenu(v.site), Warnings: v.warnings, Version: version, Content: template.HTML(content.String())}
	for _, section := range [][2]string{{"Overview", "/"}, {"Board", "/board"}, {"Graph", "/graph"}, {"Attempts", "/attempts"}, {"Charts", "/charts"}} {
		f.Sections = append(f.Sections, link{section[0], v.site.base + section[1], section[0] == p.Section})
	}
	err := v.site.templates.ExecuteTemplate(&whole, "frame", f)
	if p.updates == never { // a form must send back the very text that it was given
		return whole.String(), err
	}
	return ui.Text(whole.String()), err // which shows the characters that could make code read other than it runs
}

// pager says which part of a long list is shown.
type pager struct {
	// From and To count from 1.
	From, To, Total int
	Previous, Next  string
}

// paginate returns the bounds of the part of a list that the parameter "page" asks for.
func (v *visit) paginate(total, size int) (start, end int, p pager) {
	number, _ := strconv.Atoi(v.query.Get("page"))
	number = max(min(number, (total+size-1)/size), 1)
	start, end = (number-1)*size, min(number*size, total)
	p = pager{From: start + 1, To: end, Total: total}
	if start > 0 {
		p.Previous = v.with("page", strconv.Itoa(number-1))
	}
	if end < total {
		p.Next = v.with("page", strconv.Itoa(number+1))
	}
	return start, end, p
}

// some is the start of a list, and how many were left out.
type some[T any] struct {
	Shown       []T
	Total, More int
}

func firstOf[T any](list []T, n int) some[T] {
	n = min(n, len(list))
	return some[T]{list[:n], len(list), len(list) - n}
}
