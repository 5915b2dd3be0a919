package web

import (
	"crypto/rand"
	"crypto/subtle"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/git-ddx/git-ddx/refs"
)

const (
	// maxBody limits a form. Percent-encoding can triple the size of its text.
	maxBody = 1 << 20

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; " +
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// entrance is what a browser gets for any address. Its script asks again with the token, and shows the answer.
const entrance = `<!doctype html><script src="/static/enter.js"></script>
<noscript>The board needs JavaScript.</noscript>`

// guard lets in only the browser that was given the address, and only from the board's own pages. It sets no cookie,
// since a browser would send that to every other port of the host.
type guard struct {
	host           string
	token, oneTime string
	oneTimeUsed    atomic.Bool
}

func newGuard(addr net.Addr) *guard {
	return &guard{host: addr.String(), token: rand.Text(), oneTime: rand.Text()}
}

func (g *guard) address(token string) string { return "http://" + g.host + "/?token=" + token }

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func (g *guard) around(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
			"Cross-Origin-Resource-Policy": "same-origin", "Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		reads := r.Method == http.MethodGet || r.Method == http.MethodHead
		origin := r.Header.Get("Origin")
		switch {
		case !isLoopback(r.Host):
			http.Error(w, "The board answers only as 127.0.0.1 or localhost.", http.StatusForbidden)
		case reads && isStatic(r.URL.Path):
			next.ServeHTTP(w, r)
		case reads && r.Header.Get("Authorization") == "" && strings.Contains(r.Header.Get("Accept"), "text/html"):
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_, _ = io.WriteString(w, entrance)
		case !g.admits(w, r, reads):
			http.Error(w, "Open the address that 'git ddx web' printed, with its token.", http.StatusUnauthorized)
		case origin != "http://"+r.Host && (origin != "" || !reads):
			http.Error(w, "The board takes requests only from its own pages.", http.StatusForbidden)
		default:
			r.Body = http.MaxBytesReader(w, r.Body, bodyLimit(r))
			next.ServeHTTP(w, r)
		}
	})
}

func bodyLimit(r *http.Request) int64 {
	if strings.HasSuffix(r.URL.Path, "/attach") {
		return maxBody + refs.MaxAttached
	}
	return maxBody
}

// isStatic reports whether path names a script, a style sheet or an icon, which are the same for every project.
func isStatic(path string) bool {
	name, under := strings.CutPrefix(path, "/static/")
	_, err := files.ReadFile("static/" + name)
	return under && err == nil
}

// isLoopback accepts any port, so that the board can be reached through an SSH tunnel.
func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return name == "127.0.0.1" || name == "::1" || strings.EqualFold(name, "localhost")
}

// admits takes the token from a header or, for a read, from the address. It then tells the script which token to keep.
func (g *guard) admits(w http.ResponseWriter, r *http.Request, reads bool) bool {
	offered := r.URL.Query().Get("token")
	if reads && (same(offered, g.token) || same(offered, g.oneTime) && !g.oneTimeUsed.Swap(true)) {
		w.Header().Set("Board-Token", g.token)
		return true
	}
	return same(r.Header.Get("Authorization"), "Bearer "+g.token)
}

func withQuery(path string, query url.Values) string {
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}
