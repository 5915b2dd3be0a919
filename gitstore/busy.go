package gitstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/retry"
)

// How long a busy host is waited for, from its first such reply.
const (
	// patienceBrief is for a server error that names no time, and for a wait that nothing can cancel.
	patienceBrief = 10 * time.Second
	// patienceWatched is for a person at a terminal.
	patienceWatched = time.Minute
	patienceLong    = 15 * time.Minute
)

// maxRetryAfter caps the wait that a host can ask for, so that a wrong one does not shut a clone out.
const maxRetryAfter = time.Hour

const tooManyRequests = 429

// reply is an HTTP response, as far as it says when to ask again.
type reply struct {
	status     int
	retryAfter time.Duration // 0 if it named no time
}

// busy reports whether the same request may succeed later.
func (p reply) busy() bool {
	const notImplemented, wrongVersion = 501, 505
	return p.status == tooManyRequests || p.status >= 400 && p.retryAfter > 0 ||
		p.status >= 500 && p.status != notImplemented && p.status != wrongVersion
}

// lastReply reads the last response in what GIT_TRACE_CURL wrote. Git shows Retry-After nowhere else.
func lastReply(trace string, now time.Time) reply {
	var status int
	headers := map[string]string{}
	for line := range strings.Lines(trace) {
		_, header, _ := strings.Cut(line, "<= Recv header: ")
		if fields := strings.Fields(header); len(fields) > 1 && strings.HasPrefix(header, "HTTP/") {
			status, _ = strconv.Atoi(fields[1])
			clear(headers)
		} else if name, value, ok := strings.Cut(header, ":"); ok {
			headers[strings.ToLower(name)] = strings.TrimSpace(value)
		}
	}
	var wait time.Duration
	if seconds, err := strconv.ParseUint(headers["retry-after"], 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if then, err := time.Parse(time.RFC1123, headers["retry-after"]); err == nil {
		if hostTime, err := time.Parse(time.RFC1123, headers["date"]); err == nil { // its clock may differ from ours
			now = hostTime
		}
		wait = then.Sub(now)
	}
	return reply{status, min(max(wait, 0), maxRetryAfter)}
}

// busyReplies is a host's busy replies since it last gave any other. It is kept in a file, so that all
// of a clone's processes hold back together.
type busyReplies struct {
	Status  int       `json:"status"`
	Replies int       `json:"replies"`
	First   time.Time `json:"first"`
	Last    time.Time `json:"last"`
	// NotBefore is the host's own Retry-After, or the zero time.
	NotBefore time.Time `json:"not_before"`
}

// after counts one more reply. One that comes long after the last starts the count afresh.
func (s busyReplies) after(p reply, now time.Time) busyReplies {
	if now.Sub(cmp.Or(s.NotBefore, s.Last)) > 2*time.Minute {
		s = busyReplies{First: now}
	}
	next := busyReplies{Status: p.status, Replies: s.Replies + 1, First: s.First, Last: now}
	if p.retryAfter > 0 {
		next.NotBefore = now.Add(p.retryAfter)
	}
	return next
}

// next returns when to ask again, and whether that is soon enough to wait for.
func (s busyReplies) next(patience time.Duration) (at time.Time, worthIt bool) {
	if !s.NotBefore.IsZero() {
		return s.NotBefore, s.NotBefore.Sub(s.First) <= patience
	}
	if s.Status != tooManyRequests {
		patience = min(patience, patienceBrief)
	}
	end := s.First.Add(patience)
	delay := retry.Policy{First: time.Second, Max: time.Minute}.Delay(s.Replies)
	return s.Last.Add(min(delay, end.Sub(s.Last))), s.Last.Before(end)
}

func (s busyReplies) String() string {
	if wait := time.Until(s.NotBefore).Round(time.Second); wait > 0 {
		return fmt.Sprintf("the host answered HTTP %d, and asks to be left for %v", s.Status, wait)
	}
	return fmt.Sprintf("the host answered HTTP %d", s.Status)
}

func readBusyReplies(file string) (s busyReplies) {
	data, _ := os.ReadFile(file)
	if json.Unmarshal(data, &s) != nil || s.Last.After(time.Now()) { // damaged, or the clock was set back
		return busyReplies{}
	}
	return s
}

// write only spares the host, so its failure is no error.
func (s busyReplies) write(file string) {
	if data, err := json.Marshal(s); err == nil {
		_ = ReplaceFile(file, data)
	}
}

// askRemote runs a fetch or a push, and repeats it for as long as a busy host is worth waiting for.
// After that the error matches ErrUnreachable. timeout limits each try; 0 is no limit.
func (r *Repo) askRemote(ctx context.Context, remote string, c call, timeout time.Duration) error {
	file := r.StatePath("cache", "busy-"+url.PathEscape(remote))
	replies := readBusyReplies(file)
	wait := time.Now().Before(replies.NotBefore)
	for {
		if wait {
			if err := r.waitOut(ctx, remote, replies); err != nil {
				return err
			}
		}
		answer, err := c.traced(ctx, timeout)
		if !answer.busy() {
			if replies.Replies > 0 {
				_ = os.Remove(file)
			}
			return err
		}
		replies, wait = replies.after(answer, time.Now()), true
		replies.write(file)
	}
}

func (r *Repo) waitOut(ctx context.Context, remote string, replies busyReplies) error {
	patience := patienceLong
	if ctx.Done() == nil {
		patience = patienceBrief
	} else if r.Prompts {
		patience = patienceWatched
	}
	at, worthIt := replies.next(patience)
	if deadline, limited := ctx.Deadline(); !worthIt || limited && at.After(deadline) {
		return fmt.Errorf("%w '%s': %s", ErrUnreachable, remote, replies)
	}
	if wait := time.Until(at).Round(time.Second); wait > time.Second {
		r.warn(fmt.Errorf("'%s' is busy (HTTP %d); trying again in %v", remote, replies.Status, wait))
	}
	return retry.Sleep(ctx, time.Until(at))
}

// traced runs the call and, if that fails, also returns the last HTTP response that git had.
func (c call) traced(ctx context.Context, timeout time.Duration) (reply, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	// The folder is private, since git hides only the usual headers that hold credentials.
	dir, err := os.MkdirTemp("", "ddx-http-")
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	file, err := filepath.Abs(filepath.Join(dir, "trace"))
	if err != nil {
		return reply{}, err
	}
	c.env = append([]string{"GIT_TRACE_CURL=" + file, "GIT_TRACE_CURL_NO_DATA=1", "GIT_TRACE_REDACT=1"}, c.env...)
	if _, err = c.run(ctx); !errors.As(err, new(*GitError)) {
		return reply{}, err
	}
	trace, _ := os.ReadFile(file) // there is none over ssh
	return lastReply(string(trace), time.Now()), err
}
