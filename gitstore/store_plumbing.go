package gitstore

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/retry"
)

// plumbing is the Store that runs git's plumbing commands. It serves every repository git can open.
type plumbing struct {
	repo                       *Repo
	contents, headers, updates *coprocess
}

func newPlumbing(r *Repo) *plumbing {
	process := func(args ...string) *coprocess { return &coprocess{call: call{dir: r.Root, args: args}} }
	return &plumbing{r, process("cat-file", "--batch"), process("cat-file", "--batch-check"), process("update-ref", "-m", "git-ddx", "-z", "--stdin")}
}

func (s *plumbing) Backend() string { return "git" }

func (s *plumbing) Close() error {
	s.contents.close()
	s.headers.close()
	s.updates.close()
	return nil
}

// refresh stops the processes, which start again when they are next needed.
func (s *plumbing) refresh(stale bool) error {
	if !stale {
		return nil
	}
	return s.Close()
}

// git is never cancelled: each command is local and brief.
func (s *plumbing) git(stdin string, args ...string) (string, error) {
	return call{dir: s.repo.Root, args: args, stdin: stdin}.run(context.Background())
}

func (s *plumbing) ReadObject(id OID) ([]byte, error) {
	object, err := s.catFile(s.contents, string(id))
	return object.data, err
}

func (s *plumbing) ObjectSize(id OID) (int64, error) {
	object, err := s.catFile(s.headers, string(id))
	return object.size, err
}

func (s *plumbing) WriteObject(kind Kind, data []byte) (OID, error) {
	out, err := s.git(string(data), "hash-object", "-w", "-t", string(kind), "--stdin")
	return OID(out), err
}

func (s *plumbing) Ref(name string) (OID, error) {
	object, err := s.catFile(s.headers, name)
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

// SwapRefs makes all of the changes or none.
func (r *Repo) SwapRefs(changes []RefChange) error { return r.plumbing.swapRefs(changes) }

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
	repaired := func(err error) bool { return errors.As(err, new(*GitError)) && s.repo.repairRefs(err) }
	return retry.Policy{Tries: 3}.Do(context.Background(), repaired, func() error {
		return s.updates.ask(script.String()+"commit\x00", untilLine("commit: ok"))
	})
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

type catObject struct {
	id   OID
	size int64
	data []byte
}

// catFile asks one of the cat-file processes about an object or a ref.
func (s *plumbing) catFile(process *coprocess, name string) (object catObject, err error) {
	if name == "" || strings.ContainsAny(name, " \r\n") {
		return object, fmt.Errorf("object %q: %w", name, ErrMissing)
	}
	err = process.ask(name+"\n", func(out *bufio.Reader) error {
		header, err := out.ReadString('\n')
		fields := strings.Fields(header)
		if err != nil || len(fields) != 3 {
			return err
		}
		object.id = OID(fields[0])
		object.size, err = strconv.ParseInt(fields[2], 10, 64)
		if err != nil || process != s.contents {
			return err
		}
		withNewline := make([]byte, object.size+1)
		_, err = io.ReadFull(out, withNewline)
		object.data = withNewline[:object.size]
		return err
	})
	switch {
	case err != nil:
		return catObject{}, fmt.Errorf("cannot read %s: %w", name, err)
	case object.id == "":
		return object, fmt.Errorf("object %s: %w", name, ErrMissing)
	}
	return object, nil
}
