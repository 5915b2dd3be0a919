package gitstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore/retry"
)

var (
	// ErrUnreachable reports a remote that did not answer.
	ErrUnreachable = errors.New("cannot reach the remote")
	// ErrDenied reports a remote that did not accept the user's credentials.
	ErrDenied = errors.New("the remote did not accept your credentials")
	// ErrNoRemoteRef reports a fetch of a ref that the remote does not have.
	ErrNoRemoteRef = errors.New("the remote has no such ref")
)

// fetchTimeout ends a fetch over a connection that has gone silent.
const fetchTimeout = 10 * time.Minute

// Upstream is the remote branch that a local branch follows.
type Upstream struct {
	Remote   string // such as "origin"
	Ref      string // its name there, such as "refs/heads/main"
	Tracking string // our copy of it, such as "refs/remotes/origin/main"
}

func (u Upstream) String() string { return strings.TrimPrefix(u.Tracking, "refs/remotes/") }

// Upstream returns the remote branch that a branch follows, or nil.
func (r *Repo) Upstream(branch string) (*Upstream, error) {
	settings, err := r.config()
	remote, ref := settings["branch."+branch+".remote"], settings["branch."+branch+".merge"]
	name, isBranch := strings.CutPrefix(ref, "refs/heads/")
	if err != nil || !isBranch || settings["remote."+remote+".url"] == "" {
		return nil, err
	}
	return &Upstream{remote, ref, "refs/remotes/" + remote + "/" + name}, nil
}

// Remotes lists the names of the configured remotes.
func (r *Repo) Remotes() ([]string, error) {
	settings, err := r.config()
	var names []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if rest, ok := strings.CutPrefix(key, "remote."); ok && strings.HasSuffix(rest, ".url") {
			names = append(names, strings.TrimSuffix(rest, ".url"))
		}
	}
	return names, err
}

func (r *Repo) network(args ...string) call {
	c := r.call(args...)
	c.prompts = r.Prompts
	c.config = append(slices.Clip(c.config), "http.lowSpeedLimit=1", "http.lowSpeedTime=120")
	if !c.prompts {
		c.env = slices.Concat(c.env, r.unattended())
	}
	return c
}

// Fetch updates and prunes exactly the refs that the refspecs name, and waits for a busy host. Its errors match
// ErrUnreachable, ErrDenied or ErrNoRemoteRef, unless one of the user's own refs is locked or broken.
func (r *Repo) Fetch(ctx context.Context, remote string, refspecs []string) error {
	return r.fetch(ctx, remote, "--prune", refspecs)
}

func (r *Repo) fetch(ctx context.Context, remote, option string, refspecs []string) error {
	unlock, err := r.Lock(ctx, "fetch")
	if err != nil {
		return err
	}
	defer unlock()
	fetch := r.network(append([]string{
		"fetch", "--quiet", option, "--no-prune-tags", "--no-tags", "--refmap=", "--no-write-fetch-head",
		"--no-recurse-submodules", "--no-write-commit-graph", "--", remote,
	}, refspecs...)...)
	// A fetch trips over a worktree that is being added, or a ref that is being moved, at either end.
	// It also fails for a single broken ref in this clone.
	again := func(err error) bool {
		if !errors.As(err, new(*GitError)) || printed(err, "couldn't find remote ref") || denied(err) {
			return false
		}
		r.repairRefs(err)
		return true
	}
	err = retry.Policy{First: 40 * time.Millisecond, Max: time.Second, Tries: 3}.Do(ctx, again, func() error {
		return r.askRemote(ctx, remote, fetch, fetchTimeout)
	})
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, ErrUnreachable):
		return err
	case printed(err, "couldn't find remote ref"):
		return fmt.Errorf("%w: %w", ErrNoRemoteRef, err)
	case denied(err):
		return fmt.Errorf("%w: %w", ErrDenied, err)
	case refLocked(err) || printed(err, "reference broken", "bad object refs/"):
		return fmt.Errorf("a ref in this clone is locked or broken: %w", err)
	}
	return fmt.Errorf("%w '%s': %w", ErrUnreachable, remote, err)
}

func denied(err error) bool {
	return printed(err, "Authentication failed", "could not read Username", "could not read Password",
		"Permission denied (", "Host key verification failed", "returned error: 401")
}

// readOnly reports, in the words of the common hosts, credentials that may fetch and not push.
func readOnly(err error) bool {
	return printed(err, ".git denied to ", "marked as read only", "Write access to repository not granted", // GitHub
		"not allowed to push code to this project", "not allowed to upload code", "does not have write access", // GitLab
		"permission denied for writing", "is not authorized to write", // Gitea
		"'GenericContribute' permission", "deployment key is read-only") // Azure DevOps, Bitbucket
}

// RefPush sets Ref on the remote to Commit, by fast-forward only. With an empty Commit it deletes
// Ref, provided that Ref is still at Expect.
type RefPush struct {
	Ref    string
	Commit OID
	Expect OID
	// First has the ref changed before the others, if the remote cannot change them all at once.
	First bool
}

// Push changes all of the refs on the remote, or none, if the remote can. The user's pre-push hook runs if hooks is
// set. The error matches ErrUnreachable if the host stays busy. An error does not prove that nothing changed,
// because a reply can be lost: fetch and look.
func (r *Repo) Push(ctx context.Context, remote string, pushes []RefPush, hooks bool) error {
	if _, known := r.notAtomic.Load(remote); !known || len(pushes) == 1 {
		err := r.push(ctx, remote, pushes, hooks, len(pushes) > 1)
		if !printed(err, "does not support --atomic") {
			return err
		}
		r.notAtomic.Store(remote, true)
		r.Warn(fmt.Errorf("'%s' has no atomic pushes: a bead still lands only once, but a worker that has lost its claim may be the one to land it", remote))
	}
	// Each step goes only if the last arrived, so nothing is deleted before what replaces it is there.
	var steps [3][]RefPush
	for _, p := range pushes {
		step := 1
		if p.First {
			step = 0
		} else if p.Commit == "" {
			step = 2
		}
		steps[step] = append(steps[step], p)
	}
	for i, step := range steps {
		if len(step) == 0 {
			continue
		}
		if err := r.push(ctx, remote, step, hooks && i == 0, false); err != nil {
			return err
		}
	}
	return nil
}

func (r *Repo) push(ctx context.Context, remote string, pushes []RefPush, hooks, atomic bool) error {
	args := []string{"push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no"}
	if atomic {
		args = append(args, "--atomic")
	}
	if !hooks {
		args = append(args, "--no-verify")
	}
	refspecs := []string{"--", remote}
	for _, p := range pushes {
		if p.Commit == "" {
			args = append(args, fmt.Sprintf("--force-with-lease=%s:%s", p.Ref, p.Expect))
		}
		refspecs = append(refspecs, string(p.Commit)+":"+p.Ref)
	}
	err := r.askRemote(ctx, remote, r.network(append(args, refspecs...)...), 0)
	switch {
	case readOnly(err):
		return fmt.Errorf("%w for a push, since they give no write access: %s", ErrDenied, Reason(err))
	case denied(err):
		return fmt.Errorf("%w: %w", ErrDenied, err)
	}
	return err
}

// PushRemote names the remote that a plain 'git push' on a branch would use in place of its upstream's, or is "".
func (r *Repo) PushRemote(branch string) string {
	settings, _ := r.config()
	return cmp.Or(settings["branch."+branch+".pushremote"], settings["remote.pushdefault"])
}

// Transient reports whether a push failed in a way that says nothing about the remote's rules: a
// ref that another push had locked, or a connection that broke.
func Transient(err error) bool {
	lasting := printed(err, "HTTP 4", "returned error: 4", "hook declined",
		"exists; cannot create", "directory file conflict", "refname conflict") // one ref's name is a folder in another's
	return !lasting && printed(err, "cannot lock ref", "failed to update ref", "failed to lock", "atomic transaction failed",
		"unexpected disconnect", "hung up unexpectedly", "Could not read from remote",
		"Failed to connect", "Connection re", "Empty reply", "unpacker error", "missing necessary objects")
}

// Reason returns, on one line, what the remote or a hook said about a push that failed.
func Reason(err error) string {
	var failed *GitError
	if !errors.As(err, &failed) {
		return err.Error()
	}
	var said []string
	for line := range strings.Lines(failed.Output()) {
		line = strings.TrimSpace(strings.TrimPrefix(line, "remote:"))
		if fields := strings.Split(line, "\t"); len(fields) == 3 { // a ref's status
			line = fields[2]
		}
		noise := line == "" || line == "Done" || strings.HasPrefix(line, "To ") || strings.Contains(line, "atomic push fail") ||
			strings.HasPrefix(line, "error: failed to push")
		if !noise && !slices.Contains(said, line) {
			said = append(said, line)
		}
	}
	if len(said) == 0 {
		return "the pre-push hook failed"
	}
	if len(said) > 6 {
		said = slices.Concat(said[:3], []string{"…"}, said[len(said)-2:])
	}
	return strings.Join(said, "; ")
}

// Unpublished lists the commits reachable from tip that no branch of a remote had when last fetched.
func (r *Repo) Unpublished(ctx context.Context, tip OID, remote string) ([]OID, error) {
	out, err := r.git(ctx, "rev-list", string(tip), "--not", "--remotes="+remote, "--")
	var ids []OID
	for id := range strings.FieldsSeq(out) {
		ids = append(ids, OID(id))
	}
	return ids, err
}

// Rewritten reports whether tip has a commit that an upstream once had and no longer has.
func (r *Repo) Rewritten(ctx context.Context, upstream Upstream, tip OID) (bool, error) {
	fork, err := r.git(ctx, "merge-base", "--fork-point", upstream.Tracking, string(tip))
	if saidNo(err) {
		return false, nil
	}
	now, refErr := r.Ref(upstream.Tracking)
	if err := errors.Join(err, refErr); err != nil {
		return false, err
	}
	still, err := r.Contains(now, OID(fork))
	return !still, err
}

// PushesUpstream reports whether a plain 'git push' on a branch would update its upstream. It would
// not on a topic branch made from another's remote branch, nor where pushes go to a fork.
func (r *Repo) PushesUpstream(branch string, upstream Upstream) bool {
	settings, _ := r.config()
	mode := settings["push.default"]
	return cmp.Or(r.PushRemote(branch), upstream.Remote) == upstream.Remote &&
		(upstream.Ref == "refs/heads/"+branch || mode == "upstream" || mode == "tracking")
}
