package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/git-ddx/git-ddx/exec/forgetest"
)

// hosts holds each script's forgetest.Host.
var hosts sync.Map

type scriptT struct{ *testscript.TestScript }

func (t scriptT) Cleanup(f func()) { t.Defer(f) }

// TestForgeStory tells one story on each kind of host. 'make test-forge' adds a real Gitea.
func TestForgeStory(t *testing.T) {
	for _, kind := range []string{"github", "gitlab", "gitea"} {
		t.Run(kind, func(t *testing.T) {
			if kind == "gitea" && os.Getenv(forgetest.GiteaVariable) == "" {
				t.Skip("'make test-forge' runs this")
			}
			runFiles(t, noSandbox, []string{"testdata/forge/story.txtar"}, "FORGE="+kind)
		})
	}
}

// scriptForge acts on a host as people other than git-ddx do; testdata/README.md lists its verbs.
func scriptForge(ts *testscript.TestScript, _ bool, args []string) {
	if args[0] == "start" {
		startForge(ts, args[1], args[2:])
		return
	}
	stored, _ := hosts.Load(ts)
	host := stored.(forgetest.Host)
	number, _ := strconv.Atoi(args[min(1, len(args)-1)])
	switch args[0] {
	case "issue":
		host.OpenIssue(args[1], args[2], ts.ReadFile(args[3]))
	case "remark", "changes", "approval":
		host.Comment(number, forgetest.Comment{Kind: args[0], User: args[2], Text: args[3]})
	case "line":
		host.Comment(number, forgetest.Comment{Kind: args[0], User: args[2], Path: args[3], Line: 1, Text: args[4]})
	case "status":
		ts.Check(ts.Exec("git", "ls-remote", host.Site().Remote, "refs/heads/"+args[1]))
		host.SetStatus(strings.Fields(ts.ReadFile("stdout"))[0], args[2], strings.Join(args[3:], " "))
	case "close":
		host.Close(number)
	case "squash":
		host.Squash(number)
	case "show": // with more words, it waits until the text holds them
		text, awaited := host.Show(number), strings.Join(args[2:], " ")
		for deadline := time.Now().Add(90 * time.Second); !strings.Contains(text, awaited); text = host.Show(number) {
			if time.Now().After(deadline) {
				ts.Fatalf("gave up waiting: %s", text)
			}
			time.Sleep(50 * time.Millisecond)
		}
		_, _ = fmt.Fprint(ts.Stdout(), text)
	case "rule":
		host.(*forgetest.Fake).Adopt(forgetest.Rule(args[1]))
	case "resolve":
		host.(*forgetest.Fake).Resolve(number, args[2])
	case "eject":
		host.(*forgetest.Fake).FailTrialMerge(number, args[2])
	case "fault":
		host.(*forgetest.Fake).Inject(forgetest.Fault{Status: number, Match: args[2], Late: len(args) > 3})
	case "traffic":
		_, _ = fmt.Fprintf(ts.Stdout(), "%+v\n", host.(*forgetest.Fake).Traffic())
	case "hanging":
		for deadline := time.Now().Add(90 * time.Second); host.(*forgetest.Fake).Hung() < number; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				ts.Fatalf("no request hangs")
			}
		}
	default:
		ts.Fatalf("unknown verb %q", args[0])
	}
}

// startForge pushes the current repository to a new host, and clones it for the owner as $WORK/owner and for the bot under other names.
func startForge(ts *testscript.TestScript, kind string, clones []string) {
	var host forgetest.Host
	work := ts.Getenv("WORK")
	if kind == "gitea" {
		host = forgetest.StartGitea(scriptT{ts})
	} else {
		host = forgetest.StartFake(scriptT{ts}, kind, work)
	}
	hosts.Store(ts, host)
	site := host.Site()
	ts.Setenv(strings.ToUpper(kind)+"_TOKEN", site.Token)
	ts.Setenv("REMOTE", site.Remote)
	git := func(args ...string) { ts.Check(ts.Exec("env", append([]string{"ADMIN=1", "git"}, args...)...)) }
	git("config", "--global", "ddx.forge", kind)
	git("config", "--global", "ddx.forgeUrl", site.URL)
	git("add", "--all")
	git("commit", "--quiet", "--allow-empty", "--message=Publish")
	git("push", "--quiet", site.OwnerRemote, "main")
	git("clone", "--quiet", site.OwnerRemote, filepath.Join(work, "owner"))
	for _, name := range clones {
		git("clone", "--quiet", "--config=user.name="+name, site.Remote, filepath.Join(work, name))
	}
}
