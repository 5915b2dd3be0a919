package attempt

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/git-ddx/git-ddx/gitstore"
)

// testName matches the line of a diff that adds or removes the start of a test.
var testName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([-+])\s*(?:(?:func|def|async def|fn|async fn|(?:public )?void) ((?:Test|Fuzz|test)\w*)\s*\(|(?:it|test)[ (]+['"` + "`" + `](.+?)['"` + "`" + `])`)
})

// DeletedTests lists the test files that a change deletes, and the tests that its diff removes from other files.
func DeletedTests(changes []gitstore.Change, tests []string, diff string) (deleted []string) {
	for _, change := range changes {
		moved := func(c gitstore.Change) bool { return c.New.ID == change.Old.ID }
		if change.New.ID == "" && slices.Contains(tests, change.Path) && !slices.ContainsFunc(changes, moved) {
			deleted = append(deleted, change.Path)
		}
	}
	type test struct{ file, name string }
	var removed []test
	added, file := map[string]bool{}, ""
	for line := range strings.Lines(diff) {
		if name, isHeader := strings.CutPrefix(line, "--- a/"); isHeader {
			file = strings.TrimSpace(name)
		}
		switch found := testName().FindStringSubmatch(line); {
		case found == nil:
		case found[1] == "+":
			added[found[2]+found[3]] = true
		case !slices.Contains(deleted, file):
			removed = append(removed, test{file, found[2] + found[3]})
		}
	}
	for _, t := range removed {
		if !added[t.name] {
			deleted = append(deleted, t.file+": "+t.name)
		}
	}
	return deleted
}
