package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs"
)

// Kind is a kind of host.
type Kind string

// The kinds of host. Forgejo speaks Gitea's API.
const (
	GitHub Kind = "github"
	GitLab Kind = "gitlab"
	Gitea  Kind = "gitea"
)

// ErrUnknown reports a remote whose kind of host is not known.
var ErrUnknown = errors.New("cannot tell what kind of host the remote is")

// Location is where a repository is on its host.
type Location struct {
	Kind Kind
	// URL is the host's web address, without a final slash, and Path the repository's below it.
	URL, Path string
}

func (l Location) String() string { return l.URL + "/" + l.Path }

// Locate finds a remote's repository from git's own config alone, so that no tracked file can say
// where a token goes. The error may match ErrUnknown.
func Locate(repo *gitstore.Repo, remote string) (Location, error) {
	address, err := repo.Setting("remote." + remote + ".url")
	kind, _ := repo.Setting("ddx.forge")
	web, _ := repo.Setting("ddx.forgeurl")
	if err != nil {
		return Location{}, err
	}
	return locate(address, kind, web)
}

// LocateProject is [Locate] for the remote that the checked-out branch follows, or else the one that claims go through.
func LocateProject(ctx context.Context, repo *gitstore.Repo) (Location, error) {
	branch, err := repo.Branch(ctx)
	if err != nil {
		return Location{}, err
	}
	if upstream, err := repo.Upstream(branch); err != nil {
		return Location{}, err
	} else if upstream != nil {
		return Locate(repo, upstream.Remote)
	}
	ledger, err := refs.Open(ctx, repo, true)
	if err != nil {
		return Location{}, err
	}
	if ledger.Remote() == "" {
		return Location{}, hint.With(errors.New("this repository has no remote"), "run 'git remote add origin URL'")
	}
	return Locate(repo, ledger.Remote())
}

func locate(remoteURL, kind, webURL string) (Location, error) {
	remote := parseRemote(remoteURL)
	web := &url.URL{Scheme: "https", Host: strings.TrimPrefix(strings.TrimPrefix(remote.Hostname(), "ssh."), "altssh.")}
	if isWeb(remote) {
		web = &url.URL{Scheme: remote.Scheme, Host: remote.Host}
	}
	if webURL != "" {
		var err error
		if web, err = url.Parse(strings.TrimRight(strings.TrimSpace(webURL), "/")); err != nil || !isWeb(web) {
			return Location{}, hint.With(errors.New("ddx.forgeUrl is not a web address"), "run 'git config ddx.forgeUrl https://HOST'")
		}
	}
	path := strings.Trim(strings.TrimSuffix(strings.TrimRight(remote.Path, "/"), ".git"), "/")
	l := Location{Kind: kindNamed(cmp.Or(kind, guessKind(web.Hostname())))}
	switch {
	case l.Kind == "" && kind != "":
		return Location{}, hint.With(fmt.Errorf("unknown ddx.forge '%s'", kind), "use github, gitlab, gitea or forgejo")
	case l.Kind == "":
		return Location{}, hint.With(ErrUnknown, "run 'git config ddx.forge github', or gitlab or gitea")
	case web.Host == "":
		return Location{}, hint.With(errors.New("the remote's URL names no host"), "run 'git config ddx.forgeUrl https://HOST'")
	}
	// People also give the repository's own page, or the API's address.
	prefix := strings.Trim(regexp.MustCompile(`/api(/v\d)?$`).ReplaceAllString(strings.TrimSuffix(web.Path, ".git"), ""), "/")
	parts := strings.Split(strings.TrimPrefix(path, prefix+"/"), "/")
	if len(parts) < 2 {
		return Location{}, fmt.Errorf("the remote's path '%s' is not OWNER/NAME", path)
	}
	if l.Kind != GitLab || remote.Host == "" { // only GitLab has groups within groups
		if webURL == "" && isWeb(remote) {
			prefix = strings.Join(parts[:len(parts)-2], "/")
		}
		parts = parts[len(parts)-2:]
	}
	l.Path = strings.Join(parts, "/")
	l.URL = strings.TrimRight(web.Scheme+"://"+web.Host+"/"+strings.TrimSuffix(prefix, l.Path), "/")
	return l, nil
}

func isWeb(u *url.URL) bool { return (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" }

// parseRemote also reads git's short form, user@host:path.
func parseRemote(address string) *url.URL {
	if host, path, found := strings.Cut(address, ":"); found && !strings.Contains(host, "/") && !strings.HasPrefix(path, "//") {
		address = "ssh://" + host + "/" + path
	}
	if parsed, err := url.Parse(address); err == nil {
		return parsed
	}
	return &url.URL{}
}

func kindNamed(name string) Kind {
	return map[string]Kind{"github": GitHub, "gitlab": GitLab, "gitea": Gitea, "forgejo": Gitea, "codeberg": Gitea}[strings.ToLower(strings.TrimSpace(name))]
}

func guessKind(host string) string {
	if strings.HasSuffix(host, ".ghe.com") {
		return string(GitHub)
	}
	if name, _, dotted := strings.Cut(host, "."); dotted {
		return name
	}
	return ""
}

func (l Location) ownerAndName() (owner, name string) {
	owner, name, _ = strings.Cut(l.Path, "/")
	return owner, name
}

func (l Location) host() string {
	_, host, _ := strings.Cut(l.URL, "://")
	return host
}

// head names the branch as GitHub and Gitea do.
func (b Branches) head() string {
	if owner, _, forked := strings.Cut(b.Fork, "/"); forked {
		return owner + ":" + b.Head
	}
	return b.Head
}

// NewRequestURL is the page on which a person can open a request.
func (l Location) NewRequestURL(b Branches) string {
	if l.Kind == GitLab {
		query := url.Values{"merge_request[source_branch]": {b.Head}, "merge_request[target_branch]": {b.Base}}
		return fmt.Sprintf("%s/%s/-/merge_requests/new?%s", l.URL, cmp.Or(b.Fork, l.Path), query.Encode())
	}
	page := l.String() + (&url.URL{Path: "/compare/" + b.Base + "..." + b.head()}).EscapedPath()
	if l.Kind == GitHub {
		return page + "?expand=1"
	}
	return page
}

// IssueNumber returns the number of the issue at an address, or 0 if that is no issue of this repository.
func (l Location) IssueNumber(address string) int {
	match := regexp.MustCompile(`(?i)^` + regexp.QuoteMeta(l.String()) + `(?:/-)?/(?:issues|work_items)/(\d+)$`).FindStringSubmatch(address)
	if match == nil {
		return 0
	}
	number, _ := strconv.Atoi(match[1])
	return number
}

// ClosingLine is the line of a commit or a request by which the host closes the issue at an address, or "".
func (l Location) ClosingLine(address string) string {
	if number := l.IssueNumber(address); number > 0 {
		return fmt.Sprintf("Fixes %s#%d", l.Path, number)
	}
	return ""
}
