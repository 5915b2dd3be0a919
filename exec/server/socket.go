package server

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
)

const (
	socketName = "server.sock"
	// maxSocketPath is the most that every system's socket address holds.
	maxSocketPath = 103
)

// viaShortPath calls use with a name for a socket that fits in an address, through a temporary link if need be.
func viaShortPath(path string, use func(string) error) error {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	dir, err := os.MkdirTemp("/tmp", "ddx-") // TMPDIR may be long too
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	link := filepath.Join(dir, "d")
	if err := os.Symlink(filepath.Dir(path), link); err != nil {
		return err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}

// listen replaces whatever a dead server left; the caller holds the server's locks. The state folder
// gets a link to the socket, for commands that run without XDG_RUNTIME_DIR, as cron's do.
func (h Home) listen() (listener *net.UnixListener, err error) {
	h.unlink()
	path := filepath.Join(h.runtime, socketName)
	err = viaShortPath(path, func(short string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: short, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	err = os.Chmod(path, 0o600)
	if err == nil && h.runtime != h.state {
		err = os.Symlink(path, filepath.Join(h.state, socketName))
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func (h Home) unlink() {
	_ = os.Remove(filepath.Join(h.runtime, socketName))
	_ = os.Remove(filepath.Join(h.state, socketName))
}

// dial refuses another user's socket, because a submission holds the submitter's secrets.
func dial(ctx context.Context, path string) (conn net.Conn, err error) {
	if err := requireOwn(path); err != nil {
		return nil, err
	}
	err = viaShortPath(path, func(short string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", short)
		return err
	})
	return conn, err
}
