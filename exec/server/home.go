// Package server runs workers in the background, for any number of projects.
//
// The server only starts workers and stops them. What is known of projects and workers is kept in
// files, and a worker's life is a lock that the kernel holds, so all of it stays true with no server.
package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// version is the format version of the stored files and of the routes.
const version = 1

// Home is where one user's server keeps its files. In the zero Home there is never a server, a
// project or a worker.
type Home struct {
	state   string // the registry and the workers
	runtime string // the socket
}

// FindHome follows the XDG variables, and creates nothing.
func FindHome() Home {
	var h Home
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		h.state = filepath.Join(dir, "git-ddx")
	} else if dir := os.Getenv("HOME"); filepath.IsAbs(dir) {
		h.state = filepath.Join(dir, ".local", "state", "git-ddx")
	} else {
		return h
	}
	h.runtime = h.state
	if dir := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(dir) {
		h.runtime = filepath.Join(dir, "git-ddx")
	}
	return h
}

// makePrivate makes a folder of the home that only its owner can enter.
func makePrivate(dir string) error {
	if dir == "" {
		return hint.With(errors.New("the server has nowhere to keep its files"), "set HOME or XDG_STATE_HOME to an absolute path")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := requireOwn(dir); err != nil {
		return err
	}
	return os.Chmod(dir, 0o700)
}

func requireOwn(name string) error {
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return hint.With(fmt.Errorf("'%s' belongs to another user", name), "set HOME and the XDG variables to your own folders")
	}
	return nil
}

// load reads a versioned file. The version is read first and alone, because a newer file may differ
// in any other way.
func load[T registry | record](name string, into *T) error {
	data, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	var header struct{ Version int }
	err = json.Unmarshal(data, &header)
	if err == nil && header.Version > version {
		return fmt.Errorf("%s has format %d, which is newer than this git-ddx reads (%d); upgrade git-ddx", name, header.Version, version)
	}
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return hint.With(fmt.Errorf("%s is damaged: %w", name, err), "mend the file or delete it")
	}
	return nil
}

func store[T registry | record](name string, value T) error {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return gitstore.ReplaceFile(name, append(data, '\n'))
}
