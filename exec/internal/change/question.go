package change

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs/life"
)

// MaxQuestion is the most that one attempt may ask, in bytes.
const MaxQuestion = 16 << 10

// QuestionBox is where one attempt's questions go.
type QuestionBox struct {
	// Root is the top of the attempt's worktree.
	Root    string
	Attempt life.AttemptID
}

// name is in a folder that git ignores, so that the agent does not commit the question with its work.
func (b QuestionBox) name() string {
	return path.Join(config.ExecutionsDir, bead.ID(b.Attempt).Encode()+".question")
}

// Put adds a question to any that the attempt has asked already.
func (b QuestionBox) Put(text string) error {
	root, err := os.OpenRoot(b.Root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	earlier, err := b.read(root)
	if err != nil {
		return err
	}
	text = strings.TrimSpace(earlier + "\n\n" + text)
	if len(text) > MaxQuestion {
		return fmt.Errorf("a question can have at most %d KiB", MaxQuestion>>10)
	}
	if err := root.MkdirAll(config.ExecutionsDir, 0o777); err != nil {
		return err
	}
	return root.WriteFile(b.name(), []byte(text+"\n"), 0o666)
}

// Filled reports whether a question has been asked.
func (b QuestionBox) Filled() bool {
	_, err := os.Lstat(path.Join(b.Root, b.name()))
	return err == nil
}

// Take removes the question and returns it, or "".
func (b QuestionBox) Take() (string, error) {
	if !b.Filled() {
		return "", nil
	}
	root, err := os.OpenRoot(b.Root)
	if err != nil {
		return "", err
	}
	defer func() { _ = root.Close() }()
	text, err := b.read(root)
	if err != nil {
		return "", err
	}
	return text, root.RemoveAll(b.name())
}

func (b QuestionBox) read(root *os.Root) (string, error) {
	if info, err := root.Lstat(b.name()); errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
		return "", nil
	}
	file, err := root.Open(b.name())
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, MaxQuestion))
	return strings.TrimSpace(strings.ToValidUTF8(string(text), "\uFFFD")), err
}
