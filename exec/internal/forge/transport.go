package forge

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/git-ddx/git-ddx/gitstore/clip"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/gitstore/retry"
)

const (
	maxResponse = 64 << 20
	// maxCached is the size in bytes at which the kept responses are dropped.
	maxCached = 32 << 20
	// shortWait is the longest rate limit that a request waits out.
	shortWait = 5 * time.Second
)

// StatusError is a host's refusal of a request.
type StatusError struct {
	Status  int
	Message string
}

func (e *StatusError) Error() string { return fmt.Sprintf("HTTP %d: %s", e.Status, e.Message) }

// LimitError is a host's rate limit. Nothing more is sent until it ends.
type LimitError struct{ Until time.Time }

func (e *LimitError) Error() string {
	return "the host's rate limit lasts until " + e.Until.Local().Format(time.TimeOnly)
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Status
	}
	return 0
}

// Explain says what an error prevented, without the method and the address that net/http adds. It keeps a nil error nil.
func Explain(err error, prevented string) error {
	if err == nil {
		return nil
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fmt.Errorf("%s: %w", prevented, err)
}

// transport is under all three client libraries. It adds the token, makes reads conditional, keeps
// to rate limits, repeats a read that failed, and gives refusals one type.
type transport struct {
	location Location
	token    string

	mu          sync.Mutex
	until       time.Time // the end of a rate limit
	cached      map[string]reply
	cachedBytes int
}

// reply is a whole response.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func newTransport(l Location, token string) *transport {
	return &transport{location: l, token: token, cached: map[string]reply{}}
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		var err error
		if body, err = io.ReadAll(request.Body); errors.Join(err, request.Body.Close()) != nil {
			return nil, errors.New("cannot read the request's body")
		}
	}
	// A write that failed may have been carried out, so it is repeated only after a rate limit.
	again := func(err error) bool {
		if limit, ok := errors.AsType[*LimitError](err); ok {
			return time.Until(limit.Until) <= shortWait && retry.Sleep(request.Context(), time.Until(limit.Until)) == nil
		}
		return request.Method == http.MethodGet && (statusOf(err) == 0 || statusOf(err) >= http.StatusInternalServerError)
	}
	var got reply
	err := retry.Policy{First: 300 * time.Millisecond, Max: time.Second, Tries: 3}.Do(request.Context(), again, func() (err error) {
		got, err = t.send(request, body)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: got.status, Status: http.StatusText(got.status), Header: got.header.Clone(), Request: request,
		Body: io.NopCloser(bytes.NewReader(got.body)), ContentLength: int64(len(got.body)),
	}, nil
}

func (t *transport) send(original *http.Request, body []byte) (reply, error) {
	t.mu.Lock()
	until, kept := t.until, t.cached[original.URL.String()]
	t.mu.Unlock()
	if time.Now().Before(until) {
		return reply{}, &LimitError{until}
	}
	request, err := http.NewRequestWithContext(original.Context(), original.Method, original.URL.String(), bytes.NewReader(body))
	if err != nil {
		return reply{}, err
	}
	request.Header = original.Header.Clone()
	if t.isAPI(request.URL) { // and not the store that a log is redirected to
		request.Header.Set("Authorization", "Bearer "+t.token)
	}
	if tag := kept.header.Get("ETag"); tag != "" && request.Method == http.MethodGet {
		request.Header.Set("If-None-Match", tag)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = response.Body.Close() }()
	got := reply{status: response.StatusCode, header: response.Header}
	if got.body, err = io.ReadAll(io.LimitReader(response.Body, maxResponse)); err != nil {
		return reply{}, err
	}
	until = t.note(request, got)
	switch {
	case got.status == http.StatusNotModified:
		return kept, nil
	case got.status < http.StatusBadRequest:
		return got, nil
	case !until.IsZero():
		return reply{}, &LimitError{until}
	case got.status == http.StatusUnauthorized:
		return reply{}, hint.With(got.refusal(), "%s", t.location.tokenAdvice())
	}
	return reply{}, got.refusal()
}

func (t *transport) isAPI(address *url.URL) bool {
	api, err := url.Parse(t.location.api())
	return err == nil && address.Scheme == api.Scheme && address.Host == api.Host
}

// note keeps a reply that can be asked for conditionally, and returns the end of any limit that it announces.
func (t *transport) note(request *http.Request, got reply) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if request.Method == http.MethodGet && got.status == http.StatusOK && got.header.Get("ETag") != "" {
		t.cachedBytes += len(got.body)
		if t.cachedBytes > maxCached {
			t.cached, t.cachedBytes = map[string]reply{}, len(got.body)
		}
		t.cached[request.URL.String()] = got
	}
	until := got.limitedUntil()
	if until.After(t.until) {
		t.until = until
	}
	return until
}

func (r reply) limitedUntil() time.Time {
	either := func(name string) string { return cmp.Or(r.header.Get("X-"+name), r.header.Get(name)) } // GitHub's, GitLab's
	refused := r.status == http.StatusTooManyRequests || r.status == http.StatusForbidden
	if seconds, err := strconv.Atoi(r.header.Get("Retry-After")); err == nil && refused {
		return time.Now().Add(time.Duration(seconds) * time.Second)
	}
	if reset, err := strconv.ParseInt(either("RateLimit-Reset"), 10, 64); err == nil && either("RateLimit-Remaining") == "0" {
		return time.Unix(reset, 0)
	}
	if r.status == http.StatusTooManyRequests || refused && bytes.Contains(r.body, []byte("rate limit")) {
		return time.Now().Add(time.Minute)
	}
	return time.Time{}
}

func (r reply) refusal() error {
	var said []string
	if gjson.ValidBytes(r.body) {
		for _, part := range gjson.GetBytes(r.body, "[message,error_description,errors.#.message]|@flatten").Array() {
			said = append(said, part.String())
		}
	}
	message := strings.Join(strings.Fields(clip.Text(strings.Join(said, ": "), 300)), " ")
	return &StatusError{r.status, cmp.Or(message, http.StatusText(r.status))}
}

// api is the address of the host's REST API.
func (l Location) api() string {
	switch host := l.host(); {
	case l.Kind == GitLab:
		return l.URL + "/api/v4/"
	case l.Kind == Gitea:
		return l.URL + "/api/v1/"
	case host == "github.com" || strings.HasSuffix(host, ".ghe.com"):
		return "https://api." + host + "/"
	}
	return l.URL + "/api/v3/"
}
