package mcpserver

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

type client struct {
	*testing.T
	session *mcp.ClientSession
	root    string
}

func connect(t *testing.T) client {
	root := gittest.NewRepo(t)
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	_, err := newServer(Config{Dir: root}).Connect(t.Context(), serverEnd, nil)
	require.NoError(t, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), clientEnd, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return client{t, session, root}
}

func (c client) write(name, content string) {
	require.NoError(c, os.MkdirAll(filepath.Dir(filepath.Join(c.root, name)), 0o777))
	require.NoError(c, os.WriteFile(filepath.Join(c.root, name), []byte(content), 0o666))
}

func (c client) try(tool, arguments string) (result *mcp.CallToolResult, text string) {
	result, err := c.session.CallTool(c.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	require.NoError(c, err)
	return result, result.Content[0].(*mcp.TextContent).Text
}

// call returns a tool's structured result.
func (c client) call(tool, format string, args ...any) gjson.Result {
	c.Helper()
	result, text := c.try(tool, fmt.Sprintf(format, args...))
	require.False(c, result.IsError, text)
	structured, err := json.Marshal(result.StructuredContent)
	require.NoError(c, err)
	require.JSONEq(c, text, string(structured))
	return gjson.ParseBytes(structured)
}

func (c client) refusal(tool, arguments string) string {
	c.Helper()
	result, text := c.try(tool, arguments)
	require.True(c, result.IsError, text)
	return text
}

func TestTheListOfToolsIsSmall(t *testing.T) {
	list, err := connect(t).session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	encoded, err := json.Marshal(list.Tools)
	require.NoError(t, err)
	assert.LessOrEqual(t, len(list.Tools), 12)
	assert.LessOrEqual(t, len(encoded), 2500*3, "a token of JSON is more than three bytes")
	assert.Equal(t, `["list","ready","show","status"]`, gjson.GetBytes(encoded, "#(annotations.readOnlyHint==true)#.name").Raw)
	assert.Equal(t, `["title"]`, gjson.GetBytes(encoded, `#(name=="create").inputSchema.required`).Raw)
}

func TestToolsPlanAndFollowWork(t *testing.T) {
	c := connect(t)
	assert.Contains(t, c.refusal("ready", "{}"), "hint: run 'git ddx init'")
	c.write(config.File, "id_prefix: app\n")

	first := c.call("create", `{"title": "First"}`).Get("id").Str
	markdown := fmt.Sprintf("# Epic\n## 1. A\nID: app-a\nDepends on: %s\nAcceptance: a\n## 2. B\nID: app-b\nDepends on: 1", first)
	assert.False(t, c.call("plan", `{"markdown": %q, "dry_run": true}`, markdown).Get("created").Bool())
	assert.EqualValues(t, 1, c.call("list", "{}").Get("total").Int())
	assert.Contains(t, c.call("plan", `{"markdown": %q}`, markdown).Get("warnings.0").Str, "'2. B' has no acceptance criteria")
	assert.Equal(t, `["First","Epic"]`, c.call("ready", "{}").Get("beads.#.title").Raw)

	assert.Contains(t, c.refusal("depend", `{"id": "app-a", "on": "app-b"}`), "cycle")
	assert.Equal(t, "ready", c.call("depend", `{"id": "app-b", "on": "app-a", "remove": true}`).Get("state").Str)
	assert.Equal(t, "closed", c.call("set_state", `{"id": %q, "action": "close"}`, first).Get("state").Str)
	assert.Contains(t, c.refusal("update", `{"id": "app-a", "title": "Lost", "priority": 9}`), "priority")
	c.call("update", `{"id": "app-a", "priority": 0, "acceptance": "", "add_labels": ["x"]}`)
	c.call("comment", `{"id": "app-a", "text": "Use <clay>"}`)
	assert.JSONEq(t, `["1. A", "ready", 0, "Use <clay>"]`, c.call("show", `{"id": "-a"}`).Get("[title,state,priority,acceptance_criteria,comments.0.text]").Raw)
	assert.Equal(t, `["app-a"]`, c.call("list", `{"search": "clay", "label": "x"}`).Get("beads.#.id").Raw)
	assert.Equal(t, `["First"]`, c.call("list", `{"state": "closed"}`).Get("beads.#.title").Raw)

	c.call("set_state", `{"id": "app-b", "action": "block", "reason": "No soil"}`)
	assert.JSONEq(t, `[1, "git ddx bead unblock app-b"]`, c.call("status", "{}").Get("[ready,needs_you.0.commands.0]").Raw)
	assert.Contains(t, c.refusal("show", `{"id": "nothing"}`), "\nhint: run 'git ddx bead list'")
	assert.Contains(t, c.refusal("create", `{"title": "T", "acceptanse": "typo"}`), "acceptanse")
}

func TestListsArePagedAndSeeEdits(t *testing.T) {
	c := connect(t)
	c.write(config.File, "")
	assert.Equal(t, "[]", c.call("ready", "{}").Get("beads").Raw)
	var want, got []string
	for i := range 45 {
		id := bead.ID(fmt.Sprintf("a-%02d", i))
		want = append(want, string(id))
		c.write(id.Path(), fmt.Sprintf(`{"id": %q, "title": "By hand"}`, id))
	}
	c.write(bead.ID("a-bad").Path(), "{")
	for cursor, pages := "", 0; pages == 0 || cursor != ""; pages++ {
		page := c.call("ready", `{"cursor": %q}`, cursor)
		require.LessOrEqual(t, page.Get("beads.#").Int(), int64(defaultLimit))
		require.Contains(t, page.Get("warnings.0").Str, "a-bad")
		got, cursor = append(got, strings.Fields(strings.NewReplacer("[", "", "]", "", `"`, "", ",", " ").Replace(page.Get("beads.#.id").Raw))...), page.Get("next_cursor").Str
	}
	assert.Equal(t, want, got)
	assert.Contains(t, c.refusal("ready", `{"cursor": "next"}`), "not a cursor")
}
