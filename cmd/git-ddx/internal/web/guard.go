package web

import (
	"crypto/rand"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
)

const (
	// maxBody limits a form. Percent-encoding can triple the size of its text.
	maxBody = 1 << 20

	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

// guard lets in only the browser that was given the address, and only from the board's own pages.
type guard struct {
	host           string
	token, oneTime string
	oneTimeUsed    atomic.Bool
	// cookie names the port, because a browser shares cookies among the ports of a host.
	cookie string
}

func newGuard(addr net.Addr) *guard {
	_, port, _ := net.SplitHostPort(addr.String())
	return &guard{host: addr.String(), token: rand.Text(), oneTime: rand.Text(), cookie: "git-ddx-" + port}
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
		offered, reads := r.URL.Query().Get("token"), r.Method == http.MethodGet || r.Method == http.MethodHead
		origin := r.Header.Get("Origin")
		switch {
		case !isLoopback(r.Host):
			http.Error(w, "The board answers only as 127.0.0.1 or localhost.", http.StatusForbidden)
		case reads && (same(offered, g.token) || same(offered, g.oneTime) && !g.oneTimeUsed.Swap(true)):
			g.admit(w, r)
		case !g.hasCookie(r):
			http.Error(w, "Open the address that 'git ddx web' printed, with its token.", http.StatusUnauthorized)
		case origin != "http://"+r.Host && (origin != "" || !reads):
			http.Error(w, "The board takes requests only from its own pages.", http.StatusForbidden)
		default:
			r.Body = http.MaxBytesReader(w, r.Body, maxBody)
			next.ServeHTTP(w, r)
		}
	})
}

// isLoopback accepts any port, so that the board can be reached through an SSH tunnel.
func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	return name == "127.0.0.1" || name == "::1" || strings.EqualFold(name, "localhost")
}

func (g *guard) hasCookie(r *http.Request) bool {
	cookie, err := r.Cookie(g.cookie)
	return err == nil && same(cookie.Value, g.token)
}

// admit turns the token into a cookie, and takes it out of the address bar.
func (g *guard) admit(w http.ResponseWriter, r *http.Request) {
	http.SetCookie(w, &http.Cookie{Name: g.cookie, Value: g.token, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode})
	query := r.URL.Query()
	query.Del("token")
	http.Redirect(w, r, withQuery("/"+strings.TrimLeft(r.URL.EscapedPath(), "/"), query), http.StatusSeeOther)
}

func withQuery(path string, query url.Values) string {
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}
