package attempt

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/git-ddx/git-ddx/gitstore"
)

func TestDeletedTests(t *testing.T) {
	changes := []gitstore.Change{
		{Path: "a_test.go", Old: gitstore.Entry{ID: "1"}},
		{Path: "latest.go", Old: gitstore.Entry{ID: "2"}},
		{Path: "tests/moved.py", Old: gitstore.Entry{ID: "3"}},
		{Path: "tests/new/moved.py", New: gitstore.Entry{ID: "3"}},
		{Path: "src/FooTest.java", Old: gitstore.Entry{ID: "4"}},
	}
	diff := "--- a/a_test.go\n-func TestGone(t *testing.T) {\n--- a/b.py\n-    def test_cut(self):\n-def test_moved():\n--- a/c.js\n-  it('adds up', () => {\n+def test_moved():\n"
	assert.Equal(t, []string{"a_test.go", "src/FooTest.java", "b.py: test_cut", "c.js: adds up"},
		DeletedTests(changes, []string{"a_test.go", "tests/moved.py", "src/FooTest.java"}, diff))
}

func TestQuestion(t *testing.T) {
	for answer, want := range map[string]string{
		`{"verdict":"APPROVE","question":"UTC?"}`:  "UTC?",
		`{"question":"UTC?"}`:                      "UTC?",
		`{"verdict":"APPROVE","question":""}`:      "",
		`{"verdict":"APPROVE","question":null}`:    "",
		`{"verdict":"APPROVE","question":"None."}`: "",
	} {
		review, err := ParseReview(answer)
		assert.NoError(t, err, answer)
		assert.Equal(t, want, review.Question, answer)
	}
}
