package gitstore

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

// plumbing is the Store that runs git's plumbing commands. It serves every repository git can open.
type plumbing struct {
	repo     *Repo
	contents catFile
	headers  catFile
}

func newPlumbing(r *Repo) *plumbing {
	return &plumbing{repo: r, contents: catFile{dir: r.Root, mode: "--batch"}, headers: catFile{dir: r.Root, mode: "--batch-check"}}
}

func (s *plumbing) Backend() string { return "git" }

func (s *plumbing) Close() error {
	s.contents.close()
	s.headers.close()
	return nil
}

// git is never cancelled: each command is local and brief, and half of a ref update helps nobody.
func (s *plumbing) git(stdin string, args ...string) (string, error) {
	return call{dir: s.repo.Root, args: args, stdin: stdin}.run(context.Background())
}

func (s *plumbing) ReadObject(id OID) ([]byte, error) {
	object, err := s.contents.ask(string(id))
	return object.data, err
}

func (s *plumbing) ObjectSize(id OID) (int64, error) {
	object, err := s.headers.ask(string(id))
	return object.size, err
}

func (s *plumbing) WriteObject(kind Kind, data []byte) (OID, error) {
	out, err := s.git(string(data), "hash-object", "-w", "-t", string(kind), "--stdin")
	return OID(out), err
}

func (s *plumbing) Ref(name string) (OID, error) {
	object, err := s.headers.ask(name)
	if errors.Is(err, ErrMissing) {
		return "", nil
	}
	return object.id, err
}

func (s *plumbing) Refs(prefix string) (map[string]OID, error) {
	out, err := s.git("", "for-each-ref", "--format=%(objectname) %(refname)", prefix)
	found := map[string]OID{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		found[strings.TrimPrefix(name, prefix)] = OID(id)
	}
	return found, err
}

func (s *plumbing) SwapRef(name string, old, next OID) error {
	err := s.swapRefs([]RefChange{{name, old, next}})
	if err == nil {
		return nil
	}
	if now, readErr := s.Ref(name); readErr == nil && now != old {
		return fmt.Errorf("%s: %w", name, ErrMoved)
	}
	return err
}

// RefChange moves one ref from Old to Next; either may be empty, as in [Store.SwapRef].
type RefChange struct {
	Name      string
	Old, Next OID
}

// SwapRefs makes all of the changes or none, at the cost of one process however many there are.
func (r *Repo) SwapRefs(changes []RefChange) error { return newPlumbing(r).swapRefs(changes) }

func (s *plumbing) swapRefs(changes []RefChange) error {
	if len(changes) == 0 {
		return nil
	}
	// Without the closing "commit", input cut short by our death changes nothing.
	var script strings.Builder
	script.WriteString("start\x00")
	for _, c := range changes {
		switch {
		case c.Old == "":
			fmt.Fprintf(&script, "create %s\x00%s\x00", c.Name, c.Next)
		case c.Next == "":
			fmt.Fprintf(&script, "delete %s\x00%s\x00", c.Name, c.Old)
		default:
			fmt.Fprintf(&script, "update %s\x00%s\x00%s\x00", c.Name, c.Next, c.Old)
		}
	}
	for {
		_, err := s.git(script.String()+"commit\x00", "update-ref", "-m", "git-ddx", "-z", "--stdin")
		if !printed(err, ".lock': File exists") || !s.breakStaleLocks(changes) {
			return err
		}
	}
}

// ownRefs is the start of every ref name that only git-ddx writes.
const ownRefs = "refs/ddx"

// staleLock is how long git waits for a ref's lock, which a live writer holds for microseconds.
const staleLock = 3 * time.Second

// breakStaleLocks removes the locks that a process killed inside libgit2 left on our own refs.
func (s *plumbing) breakStaleLocks(changes []RefChange) (broke bool) {
	unlock, err := s.repo.Lock(context.Background(), "stale-refs")
	if err != nil {
		return false
	}
	defer unlock()
	for _, c := range changes {
		lock := filepath.Join(s.repo.CommonDir, c.Name+".lock")
		if info, err := os.Stat(lock); err == nil && strings.HasPrefix(c.Name, ownRefs) && time.Since(info.ModTime()) > staleLock/2 {
			broke = os.Remove(lock) == nil || broke
		}
	}
	return broke
}

func (s *plumbing) Walk(tip, hide OID, visit func(Commit)) error {
	args := []string{"rev-list", "--header", string(tip)}
	if hide != "" {
		args = append(args, "^"+string(hide))
	}
	out, err := s.git("", append(args, "--")...)
	for _, record := range splitNUL(out) {
		id, raw, _ := strings.Cut(record, "\n")
		// rev-list indents each line of the message.
		visit(parseCommit(OID(id), []byte(strings.ReplaceAll(raw, "\n    ", "\n"))))
	}
	return err
}

func (s *plumbing) Contains(tip, commit OID) (bool, error) {
	if _, err := s.ObjectSize(commit); err != nil || tip == commit {
		return err == nil, err
	}
	_, err := s.git("", "merge-base", "--is-ancestor", string(commit), string(tip))
	if saidNo(err) {
		return false, nil
	}
	return err == nil, err
}

// catFile is a 'git cat-file' process that starts on first use and answers until closed.
type catFile struct {
	dir, mode string

	mu  sync.Mutex
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

type catObject struct {
	id   OID
	size int64
	data []byte
}

func (c *catFile) ask(name string) (catObject, error) {
	if name == "" || strings.ContainsAny(name, " \r\n") {
		return catObject{}, fmt.Errorf("object %q: %w", name, ErrMissing)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	object, err := c.exchange(name)
	if err != nil && !errors.Is(err, ErrMissing) {
		c.stop()
		return catObject{}, fmt.Errorf("git cat-file cannot read %s: %w", name, err)
	}
	return object, err
}

func (c *catFile) exchange(name string) (object catObject, err error) {
	if c.cmd == nil {
		if err := c.start(); err != nil {
			return object, err
		}
	}
	if _, err := io.WriteString(c.in, name+"\n"); err != nil {
		return object, err
	}
	header, err := c.out.ReadString('\n')
	if err != nil {
		return object, err
	}
	fields := strings.Fields(header)
	if len(fields) != 3 {
		return object, fmt.Errorf("object %s: %w", name, ErrMissing)
	}
	object.id = OID(fields[0])
	if object.size, err = strconv.ParseInt(fields[2], 10, 64); err != nil || c.mode != "--batch" {
		return object, err
	}
	withNewline := make([]byte, object.size+1)
	_, err = io.ReadFull(c.out, withNewline)
	object.data = withNewline[:object.size]
	return object, err
}

func (c *catFile) start() error {
	cmd := call{dir: c.dir, args: []string{"cat-file", c.mode}}.command(context.Background())
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	c.cmd, c.in, c.out = cmd, in, bufio.NewReader(out)
	return nil
}

func (c *catFile) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stop()
}

func (c *catFile) stop() {
	if c.cmd != nil {
		_ = c.cmd.Process.Kill() // it only reads
		_ = c.cmd.Wait()
		c.cmd = nil
	}
}
