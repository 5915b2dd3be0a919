package exec

import (
	"errors"
	"os"

	"github.com/git-ddx/git-ddx/exec/internal/change"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Ask leaves a question for a person, from the implementer that this process runs under. root is the
// top of its worktree. The attempt then ends as [refs.NeedsInput].
func Ask(root, text string) error {
	attempt := life.AttemptID(os.Getenv("DDX_ATTEMPT_ID"))
	if attempt == "" || os.Getenv("DDX_ROLE") == "" {
		return hint.With(errors.New("only an agent that is working on a bead can ask"), "run 'git ddx answer BEAD TEXT' to reply to one, or 'git ddx bead comment BEAD TEXT'")
	}
	if config.Role(os.Getenv("DDX_ROLE")) == config.Reviewer {
		return errors.New("a reviewer asks with the key 'question' in its verdict")
	}
	return change.QuestionBox{Root: root, Attempt: attempt}.Put(text)
}
