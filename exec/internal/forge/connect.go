package forge

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// ErrNoToken reports that the user has given no token for a host.
var ErrNoToken = errors.New("there is no token")

// errUntold reports a user of whose access the host says nothing to this token. They are not listened to.
var errUntold = errors.New("the host does not tell")

// Client is a Forge and what every kind of host has in common.
type Client struct {
	Forge
	Location

	mu      sync.Mutex
	self    *User
	writers map[User]answer
}

// answer is whether a user may write, and when the host said so.
type answer struct {
	mayWrite bool
	at       time.Time
}

// answerLife is how long the host's word on somebody's access is relied on.
const answerLife = 10 * time.Minute

// Connect returns a client with the user's token, and sends nothing. The error may match ErrNoToken.
func Connect(ctx context.Context, l Location) (*Client, error) {
	token := findToken(ctx, l)
	if token == "" {
		return nil, hint.With(fmt.Errorf("%w for %s", ErrNoToken, l.host()), "%s", l.tokenAdvice())
	}
	return New(l, token)
}

// New returns a client with a given token.
func New(l Location, token string) (c *Client, err error) {
	c = &Client{Location: l, writers: map[User]answer{}}
	web := &http.Client{Transport: newTransport(l, token), Timeout: 2 * time.Minute}
	switch l.Kind {
	case GitHub:
		c.Forge, err = newGitHub(l, web)
	case GitLab:
		c.Forge, err = newGitLab(l, web)
	default:
		c.Forge = newGitea(l, web)
	}
	return c, err
}

func (l Location) tokenVariables() []string {
	return map[Kind][]string{GitHub: {"GH_TOKEN", "GITHUB_TOKEN"}, GitLab: {"GITLAB_TOKEN"}, Gitea: {"GITEA_TOKEN"}}[l.Kind]
}

func (l Location) tokenAdvice() string {
	advice := "set " + l.tokenVariables()[0] + " to a token that may read and write pull requests and issues"
	if l.Kind == GitHub {
		return advice + ", or run 'gh auth login'"
	}
	return advice
}

func findToken(ctx context.Context, l Location) string {
	for _, name := range l.tokenVariables() {
		if token := strings.TrimSpace(os.Getenv(name)); token != "" {
			return token
		}
	}
	if l.Kind != GitHub {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	out, err := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname", l.host()).Output()
	if err != nil { // gh is missing, or not logged in
		return ""
	}
	return strings.TrimSpace(string(out))
}

// Ensure returns the open request from a branch, and creates it if there is none.
func (c *Client) Ensure(ctx context.Context, from Branches, text Text) (Request, error) {
	found, err := c.Find(ctx, from)
	if err != nil {
		return Request{}, err
	}
	if found != nil {
		return *found, nil
	}
	created, err := c.Create(ctx, from, text)
	if err == nil {
		return created, nil
	}
	// Another worker may have been quicker, or the reply was lost.
	if found, _ = c.Find(ctx, from); found != nil {
		return *found, nil
	}
	return Request{}, err
}

// FromWriters keeps the comments of people with write access and of the token's owner, less our own messages.
func (c *Client) FromWriters(ctx context.Context, comments []Comment) (kept []Comment, err error) {
	for _, comment := range comments {
		if Ours(comment.Text) {
			continue
		}
		trusted, err := c.trusts(ctx, comment.Author)
		if err != nil {
			return nil, Explain(err, "cannot tell whether "+comment.Author.Login+" has write access")
		}
		if trusted {
			kept = append(kept, comment)
		}
	}
	return kept, nil
}

func (c *Client) trusts(ctx context.Context, user User) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.writers[user]; user.Login == "" || time.Since(known.at) < answerLife {
		return known.mayWrite, nil
	}
	if c.self == nil {
		access, err := c.Access(ctx)
		if err != nil {
			return false, err
		}
		c.self = &access.User
	}
	if user == *c.self {
		return true, nil
	}
	mayWrite, err := c.MayWrite(ctx, user)
	if errors.Is(err, errUntold) { // not kept, since their next review may tell
		return false, nil
	}
	if err == nil {
		c.writers[user] = answer{mayWrite, time.Now()}
	}
	return mayWrite, err
}
