package server

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// ErrNoServer reports that no server is running.
var ErrNoServer = errors.New("no server is running")

// Client talks to a running server.
type Client struct{ socket string }

// Connect finds the server, or returns an error that matches [ErrNoServer]. It creates nothing.
func (h Home) Connect(ctx context.Context) (Client, error) {
	for _, dir := range slices.Compact([]string{h.runtime, h.state}) {
		socket := filepath.Join(dir, socketName)
		// Another user's folders, as after 'su', hold no server of ours.
		if dir == "" || requireOwn(socket) != nil {
			continue
		}
		conn, err := dial(ctx, socket)
		if err == nil {
			return Client{socket}, conn.Close()
		}
		if !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, fs.ErrNotExist) { // what a dead server leaves
			return Client{}, unanswered(err)
		}
	}
	return Client{}, hint.With(ErrNoServer, "run 'git ddx server' to start one")
}

func unanswered(err error) error {
	return hint.With(fmt.Errorf("the server does not answer: %w", err),
		"run 'git ddx server workers list' to see what is running; 'git ddx work --local' needs no server")
}

func call[Reply any](ctx context.Context, c Client, method, path string, body []byte) (reply Reply, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://git-ddx/v1/"+path, bytes.NewReader(body))
	if err != nil {
		return reply, err
	}
	web := http.Client{Timeout: requestTimeout, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return dial(ctx, c.socket) },
	}}
	response, err := web.Do(request)
	if err != nil {
		return reply, unanswered(errors.Unwrap(err))
	}
	defer func() { _ = response.Body.Close() }()
	decoder := json.NewDecoder(response.Body)
	if response.StatusCode < http.StatusMultipleChoices {
		return reply, decoder.Decode(&reply)
	}
	refusal := problem{Error: "the server answered " + response.Status}
	_ = decoder.Decode(&refusal)
	return reply, hint.With(errors.New(refusal.Error), "%s", refusal.Hint)
}

// Info asks the server to describe itself.
func (c Client) Info(ctx context.Context) (Info, error) {
	return call[Info](ctx, c, http.MethodGet, "server", nil)
}

// Submit starts a worker with flags of 'work', in this process's directory and environment.
func (c Client) Submit(ctx context.Context, projectRoot string, flags []string) (Worker, error) {
	dir, err := os.Getwd()
	if err != nil {
		return Worker{}, err
	}
	if err := requireText(append([]string{projectRoot, dir}, flags...)...); err != nil {
		return Worker{}, err
	}
	sub := submission{ProjectRoot: projectRoot, Flags: flags, Dir: dir}
	for _, entry := range os.Environ() {
		sub.Env = append(sub.Env, []byte(entry))
	}
	body, err := json.Marshal(sub)
	if err != nil {
		return Worker{}, err
	}
	return call[Worker](ctx, c, http.MethodPost, "workers", body)
}

// Stop has the server stop its workers and end, and waits for that.
func (c Client) Stop(ctx context.Context) error {
	if _, err := call[struct{}](ctx, c, http.MethodPost, "server/stop", nil); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(filepath.Dir(c.socket), lockName), flock.SetFlag(os.O_RDONLY))
	_, err := lock.TryRLockContext(ctx, pollEvery)
	return errors.Join(err, lock.Close())
}
