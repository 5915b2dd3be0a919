package forgetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/git-ddx/git-ddx/gitstore/gittest"
)

// GiteaVariable names the gitea program. 'make test-forge' sets it.
const GiteaVariable = "DDX_TEST_GITEA"

const (
	// nobody is the user that Gitea runs as under root, which it refuses.
	nobody    = 65534
	giteaRepo = "/repos/" + Path

	giteaConfig = `WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]d
ROOT_URL = http://127.0.0.1:%[2]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = %[1]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[log]
LEVEL = Error
`
)

// Gitea is a real server with SQLite.
type Gitea struct {
	t      T
	dir    string
	site   Site
	tokens map[string]string
	labels map[string]int64
}

// StartGitea runs a server until the test ends.
func StartGitea(t T) *Gitea {
	dir, err := os.MkdirTemp("/tmp", "gitea-") // where nobody can reach it
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	port := freePort(t)
	program, err := os.ReadFile(os.Getenv(GiteaVariable))
	check(t, err)
	syscall.ForkLock.RLock() // or another test's child could hold the program open for writing
	err = os.WriteFile(filepath.Join(dir, "gitea"), program, 0o755)
	syscall.ForkLock.RUnlock()
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "app.ini"), fmt.Appendf(nil, giteaConfig, dir, port), 0o644))
	if os.Getuid() == 0 {
		check(t, os.Chown(dir, nobody, nobody))
		check(t, os.Chown(filepath.Join(dir, "app.ini"), nobody, nobody))
	}
	g := &Gitea{t: t, dir: dir, tokens: map[string]string{}, labels: map[string]int64{}}
	g.run("migrate")
	for _, user := range []string{Owner, Bot, Stranger} {
		out := g.run("admin", "user", "create", "--username", user, "--password", "made-up-pw-1", "--email", user+"@example.com", "--must-change-password=false", "--access-token")
		_, after, _ := strings.Cut(out, "successfully created... ")
		g.tokens[user], _, _ = strings.Cut(after, "\n")
	}
	remote := func(user string) string {
		return fmt.Sprintf("http://%s:%s@127.0.0.1:%d/%s.git", user, g.tokens[user], port, Path)
	}
	g.site = Site{Kind: "gitea", URL: fmt.Sprintf("http://127.0.0.1:%d", port), Token: g.tokens[Bot], Remote: remote(Bot), OwnerRemote: remote(Owner)}
	g.serve()

	g.call(Owner, "POST /user/repos", object{"name": "app", "default_branch": "main"})
	g.call(Owner, "PUT "+giteaRepo+"/collaborators/"+Bot, object{"permission": "write"})
	g.call(Owner, "POST "+giteaRepo+"/branch_protections", object{
		"rule_name": "main", "enable_push": true, "enable_push_whitelist": true, "push_whitelist_usernames": []string{Owner},
		"enable_status_check": true, "status_check_contexts": []string{"ci"},
	})
	return g
}

func freePort(t T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = listener.Close() }()
	return listener.Addr().(*net.TCPAddr).Port
}

func (g *Gitea) command(args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(g.dir, "gitea"), append([]string{"--config", filepath.Join(g.dir, "app.ini")}, args...)...)
	cmd.Dir, cmd.Env = g.dir, []string{"HOME=" + g.dir, "USER=gitea", "PATH=" + filepath.Dir(gittest.Find("git")) + ":/usr/bin:/bin"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Getuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return cmd
}

func (g *Gitea) run(args ...string) string {
	out, err := g.command(args...).CombinedOutput()
	if err != nil {
		g.t.Fatalf("gitea %s: %v\n%s", args, err, out)
	}
	return string(out)
}

func (g *Gitea) serve() {
	server := g.command("web")
	check(g.t, server.Start())
	g.t.Cleanup(func() {
		_ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL)
		_ = server.Wait()
	})
	g.eventually(Owner, "GET /user", nil)
}

func (g *Gitea) try(user, route string, body object) (gjson.Result, error) {
	method, path, _ := strings.Cut(route, " ")
	data, _ := json.Marshal(body)
	request, err := http.NewRequest(method, g.site.URL+"/api/v1"+path, bytes.NewReader(data))
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header = http.Header{"Authorization": {"token " + g.tokens[user]}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer func() { _ = response.Body.Close() }()
	data, err = io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusBadRequest {
		err = fmt.Errorf("%s: %s: %s", route, response.Status, data)
	}
	return gjson.ParseBytes(data), err
}

func (g *Gitea) call(user, route string, body object) gjson.Result {
	reply, err := g.try(user, route, body)
	check(g.t, err)
	return reply
}

// eventually repeats a call that fails until the server has done some work of its own.
func (g *Gitea) eventually(user, route string, body object) {
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		if _, err := g.try(user, route, body); err == nil {
			return
		}
	}
	g.call(user, route, body)
}

// InOrganisation returns the path of a new repository that an organisation owns, and that Bot may write to.
func (g *Gitea) InOrganisation() string {
	g.call(Owner, "POST /orgs", object{"username": "club"})
	g.call(Owner, "POST /orgs/club/repos", object{"name": "app"})
	g.call(Owner, "PUT /repos/club/app/collaborators/"+Bot, object{"permission": "write"})
	return "club/app"
}

// Site implements Host.
func (g *Gitea) Site() Site { return g.site }

// OpenIssue implements Host.
func (g *Gitea) OpenIssue(label, title, body string) int {
	if g.labels[label] == 0 {
		g.labels[label] = g.call(Owner, "POST "+giteaRepo+"/labels", object{"name": label, "color": "#000000"}).Get("id").Int()
	}
	return int(g.call(Owner, "POST "+giteaRepo+"/issues", object{"title": title, "body": body, "labels": []int64{g.labels[label]}}).Get("number").Int())
}

// CommentOnIssue implements Host.
func (g *Gitea) CommentOnIssue(number int, user, text string) {
	g.call(user, fmt.Sprintf("POST %s/issues/%d/comments", giteaRepo, number), object{"body": text})
}

// Comment implements Host.
func (g *Gitea) Comment(number int, c Comment) {
	review := object{"event": map[string]string{"changes": "REQUEST_CHANGES", "approval": "APPROVED"}[c.Kind], "body": c.Text}
	switch c.Kind {
	case "remark":
		g.CommentOnIssue(number, c.User, c.Text)
		return
	case "line":
		review = object{"event": "COMMENT", "comments": []object{{"path": c.Path, "new_position": c.Line, "body": c.Text}}}
	}
	g.call(c.User, fmt.Sprintf("POST %s/pulls/%d/reviews", giteaRepo, number), review)
}

// SetStatus implements Host.
func (g *Gitea) SetStatus(commit, state, summary string) {
	g.call(Owner, "POST "+giteaRepo+"/statuses/"+commit, object{"context": "ci", "state": state, "description": summary})
}

// Close implements Host.
func (g *Gitea) Close(number int) {
	g.call(Owner, fmt.Sprintf("PATCH %s/issues/%d", giteaRepo, number), object{"state": "closed"})
}

// Squash implements Host.
func (g *Gitea) Squash(number int) {
	g.eventually(Owner, fmt.Sprintf("POST %s/pulls/%d/merge", giteaRepo, number), object{"Do": "squash", "force_merge": true})
}

// Show implements Host.
func (g *Gitea) Show(number int) string {
	issue, err := g.try(Owner, fmt.Sprintf("GET %s/issues/%d", giteaRepo, number), nil)
	state := issue.Get("state").Str
	switch {
	case err != nil:
		return "state: absent\n"
	case issue.Get("pull_request.merged").Bool():
		state = "merged"
	case issue.Get("pull_request.draft").Bool():
		state = "draft"
	}
	text := fmt.Sprintf("state: %s\ntitle: %s\n%s\n", state, strings.TrimPrefix(issue.Get("title").Str, "WIP: "), issue.Get("body").Str)
	for _, c := range g.call(Owner, fmt.Sprintf("GET %s/issues/%d/comments", giteaRepo, number), nil).Array() {
		text += fmt.Sprintf("%s: %s\n", c.Get("user.login").Str, c.Get("body").Str)
	}
	return text
}
