package change

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestReadAccount(t *testing.T) {
	both := Account{Message: "Add x\n\nIt was missing.", Notes: "I assumed y."}
	for name, c := range map[string]struct {
		answer   string
		revising bool
		want     Account
	}{
		"unmarked":             {"Added x.\n", false, Account{Body: "Added x."}},
		"unmarked, revising":   {"The second finding is mistaken.", true, Account{Message: "Earlier", Notes: "The second finding is mistaken."}},
		"plain":                {"Commit message:\nAdd x\n\nIt was missing.\n\nNotes for the reviewer:\nI assumed y.", true, both},
		"headings and fences":  {"## Commit message\n\n```text\nAdd x\n\nIt was missing.\n```\n\n---\n## Notes for the reviewer\nI assumed y.", false, both},
		"bold, on one line":    {"**Notes to reviewer:** I assumed y.\n\n**Commit Message**: Add x\n\nIt was missing.", false, both},
		"as the prompt has it": {"- `Commit message:` Add x\n\nIt was missing.\n- `Notes for the reviewer:` I assumed y.", false, both},
		"numbered":             {"1. **Commit message:**\n`Add x`\n\nIt was missing.\n\n2. `Notes for the reviewer`: I assumed y.", false, both},
		"a bold subject":       {"Commit message:\n**Add x**\n\nIt was missing.\nReviewer notes: I assumed y.", false, both},
		"code in a subject":    {"Commit message:`x` calls `y`", false, Account{Message: "`x` calls `y`"}},
		"chatter first":        {"All done!\nCommit message:\nAdd x", false, Account{Message: "Add x", Notes: "All done!"}},
		"no subject":           {"Commit message: It adds x.", true, Account{Body: "It adds x."}},
		"only notes marked":    {"Added x.\nNotes for the reviewer: none", false, Account{Body: "Added x.", Notes: "none"}},
		"in a sentence":        {"Commit message hooks now run.", false, Account{Body: "Commit message hooks now run."}},
	} {
		assert.Equal(t, c.want, ReadAccount(c.answer, c.revising, "Earlier"), name)
	}
}

func TestSubjectsLoseAPlansNumbering(t *testing.T) {
	for _, title := range []string{"1. Add x", "12) Add x", "2.1 Add x", "2.1. Add x", "T003 Add x", "Task 3: Add x", "step 2 - Add x", "Phase 1.2: Add x"} {
		assert.Equal(t, "Add x", ComposeMessage("app-1", title, Account{}, nil), title)
	}
	for _, title := range []string{"Task 1", "404 Page is blank", "2FA for admins", "1.5 release notes", "Step 2 fails on Linux", "Support 1. and 2."} {
		assert.Equal(t, title, ComposeMessage("app-1", title, Account{}, nil))
	}
}

func TestAnAgentsWordsCloseNoIssue(t *testing.T) {
	for said, want := range map[string]string{
		"It does not yet fix #12.":               "It does not yet fix (#12).",
		"RESOLVES: acme/app#3":                   "RESOLVES: (acme/app#3)",
		"closing issue #4":                       "closing issue (#4)",
		"Fixed\nGH-7":                            "Fixed\n(GH-7)",
		"fixes https://h.test/a/b/-/issues/9 ok": "fixes (https://h.test/a/b/-/issues/9) ok",
		"See #12, and the prefix #3.":            "See #12, and the prefix #3.",
	} {
		assert.Equal(t, "Add x\n\n"+want, ComposeMessage("app-1", "Add x", Account{Body: said}, nil))
		assert.Equal(t, "Own\n\n"+want, ComposeMessage("app-1", "Add x", Account{}, []string{"Own\n\n" + said}))
	}
	assert.Equal(t, "Fix #12", ComposeMessage("app-1", "Fix #12", Account{}, nil), "the user's own title")
	assert.Equal(t, "Fix (#13)", ComposeMessage("app-1", "Fix #12", Account{Message: "Fix #13"}, nil))
}
