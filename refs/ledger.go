// Package refs keeps claims, attempts and iterations on refs/ddx/*, and shares them through a remote.
//
// A claim ref is a chain of commits that only ever moves forward. Without a remote, a write is a
// compare-and-swap of the local ref. With one, it is a push that is not forced: the remote rejects
// it unless it builds on the latest record, and that rejection is the compare-and-swap.
package refs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/refs/life"
)

// Version is the newest format of claims, results and the archive that this release reads.
const Version = 1

// Namespace is the prefix of every ref that git-ddx shares.
const Namespace = "refs/ddx/"

// TrackingNamespace holds our copy of each remote's Namespace. Fetching straight into Namespace
// would let 'git fetch --prune' delete evidence that was never pushed.
const TrackingNamespace = "refs/ddx-remotes/"

// Names below Namespace.
const (
	claimsDir     = "claims/"
	attemptsDir   = "attempts/"
	iterationsDir = "iterations/"
	landingDir    = "landing/"
	archiveName   = "archive"
)

// Ledger is a clone's view of refs/ddx/*.
type Ledger struct {
	memory  *memory // nil unless results are remembered
	repo    *gitstore.Repo
	offline bool
	writer  writer
	// opened is the moment from which all of the process's leases are renewed in step.
	opened time.Time
	// configFile takes the place of ~/.ddx.yml, or is "".
	configFile string
	route      atomic.Pointer[route]
	archive    atomic.Pointer[archive]
	// experience holds that of each claim, which is read before every attempt.
	experience memory
	// unheld has the claims that had no holder when they were last read.
	unheld atomic.Pointer[map[pair]bool]
	// sought has the claims whose kept results have been looked for.
	sought atomic.Pointer[map[pair]bool]
}

// route says where claims are shared. It never changes: [Ledger.Reload] replaces it.
type route struct {
	remote string
	// unshared is set in place of remote until the user asks for that.
	unshared string
	prefix   string // Namespace, as the remote spells it
	// target is the setting of that name, and branch the one that results land on.
	target string
	branch func() (string, error)
}

// tracking is the prefix of our copies of the remote's refs.
func (r *route) tracking() string { return TrackingNamespace + r.remote + "/" }

// Open returns the repository's ledger. Its remote is the setting ddx.remote, or else the one that the checked-out
// branch pushes to or follows, or else origin, or else the only one. An offline ledger never uses the network.
func Open(ctx context.Context, repo *gitstore.Repo, offline bool) (*Ledger, error) {
	l := &Ledger{repo: repo, offline: offline, writer: writer{turn: make(chan struct{}, 1)}, opened: time.Now()}
	if err := l.Reload(ctx, ""); err != nil {
		return nil, err
	}
	return l, nil
}

// Reload chooses the remote and the prefix again, from the settings of the last [gitstore.Repo.Reload], for
// results that land on a branch. If that is "", it is the setting 'target', or else the one that is checked out.
// Reload is safe while attempts run. After an error, the earlier choice stays.
func (l *Ledger) Reload(ctx context.Context, branch string) error {
	// A config that cannot be read is reported by whatever needs more of it. It may say 'local'.
	cfg, err := config.Load(l.repo.Root, l.configFile)
	if err != nil {
		cfg = &config.Config{Land: config.LandLocal}
	}
	chosen, err := l.chooseRoute(cfg, sync.OnceValues(func() (string, error) {
		if named := cmp.Or(branch, cfg.Target); named != "" {
			return named, nil
		}
		return l.repo.Branch(context.WithoutCancel(ctx))
	}))
	if err == nil {
		l.route.Store(chosen)
	}
	return err
}

// Branch names the one that results land on, or is "" if HEAD is detached.
func (l *Ledger) Branch() string {
	branch, _ := l.route.Load().branch()
	return branch
}

func (l *Ledger) chooseRoute(cfg *config.Config, target func() (string, error)) (*route, error) {
	remote, err := chooseRemote(l.repo, target)
	if err != nil {
		return nil, err
	}
	prefix, err := l.repo.Setting("ddx.remoteprefix")
	if err != nil {
		return nil, err
	}
	prefix = strings.TrimRight(cmp.Or(prefix, Namespace), "/*") + "/"
	if !strings.HasPrefix(prefix, "refs/") || slices.Contains([]string{"refs/", "refs/heads/", "refs/tags/"}, prefix) ||
		strings.ContainsAny(prefix, " ~^:?*[\\") {
		return nil, hint.With(fmt.Errorf("ddx.remotePrefix '%s' is not a folder of refs that git-ddx can have to itself", prefix),
			"run 'git config ddx.remotePrefix refs/heads/ddx-refs/'")
	}
	if unasked, err := l.unasked(cfg, remote, target); err != nil || unasked {
		return &route{unshared: remote, prefix: prefix, branch: target, target: cfg.Target}, err
	}
	return &route{remote: remote, prefix: prefix, branch: target, target: cfg.Target}, nil
}

func chooseRemote(repo *gitstore.Repo, target func() (string, error)) (string, error) {
	remotes, err := repo.Remotes()
	if err != nil {
		return "", err
	}
	switch chosen, _ := repo.Setting("ddx.remote"); {
	case chosen != "" && !slices.Contains(remotes, chosen):
		return "", hint.With(fmt.Errorf("ddx.remote names '%s', which is not a remote", chosen), "run 'git config --unset ddx.remote'")
	case chosen != "" || len(remotes) == 0:
		return chosen, nil
	case len(remotes) == 1:
		return remotes[0], nil
	}
	branch, err := target()
	if err != nil {
		return "", err
	}
	if fork := repo.PushRemote(branch); slices.Contains(remotes, fork) {
		return fork, nil
	}
	if upstream, err := repo.Upstream(branch); err != nil {
		return "", err
	} else if upstream != nil {
		return upstream.Remote, nil
	}
	if slices.Contains(remotes, "origin") {
		return "origin", nil
	}
	return "", nil
}

// Target returns the setting of that name, which may be "".
func (l *Ledger) Target() string { return l.route.Load().target }

// Tip returns the commit that [Ledger.Branch] is at: its upstream's as last fetched, unless the local branch has all of that.
func (l *Ledger) Tip() (gitstore.OID, error) {
	branch := l.Branch()
	if branch == "" {
		return "", nil
	}
	local, err := l.repo.Ref("refs/heads/" + branch)
	if err != nil || l.Remote() == "" {
		return local, err
	}
	tracking := "refs/remotes/" + l.Remote() + "/" + branch
	if upstream, _ := l.repo.Upstream(branch); upstream != nil {
		tracking = upstream.Tracking
	} else if local != "" {
		return local, nil
	}
	fetched, err := l.repo.Ref(tracking)
	if err != nil || fetched == "" || fetched == local || local == "" {
		return cmp.Or(fetched, local), err
	}
	if ahead, err := l.repo.Contains(local, fetched); err != nil || ahead {
		return local, err
	}
	return fetched, nil
}

// HasBranch reports whether this clone has a branch, or a copy of the remote's.
func (l *Ledger) HasBranch(branch string) bool {
	local, _ := l.repo.Ref("refs/heads/" + branch)
	fetched, _ := l.repo.Ref("refs/remotes/" + cmp.Or(l.Remote(), "origin") + "/" + branch)
	return local != "" || fetched != ""
}

// Remote names the remote through which claims are shared, or is "".
func (l *Ledger) Remote() string { return l.route.Load().remote }

// Online reports whether writes go through a remote.
func (l *Ledger) Online() bool { return l.Remote() != "" && !l.offline }

// Owns reports whether a ref on the remote is one of git-ddx's.
func (l *Ledger) Owns(remoteRef string) bool {
	return strings.HasPrefix(remoteRef, l.Prefix()) || strings.HasPrefix(remoteRef, Namespace)
}

func (l *Ledger) tracking() string { return l.route.Load().tracking() }

// pair is one ref's value here and, as last fetched, on the remote.
type pair struct{ local, remote gitstore.OID }

func (l *Ledger) pair(name string) (p pair, err error) {
	p.local, err = l.repo.Ref(Namespace + name)
	if to := l.route.Load(); err == nil && to.remote != "" {
		p.remote, err = l.repo.Ref(to.tracking() + name)
	}
	return p, err
}

// pairs lists the refs in a folder of the namespace, by their names within the namespace.
func (l *Ledger) pairs(dir string) (map[string]pair, error) {
	local, err := l.repo.Refs(Namespace + dir)
	if err != nil {
		return nil, err
	}
	found := make(map[string]pair, len(local))
	for name, id := range local {
		found[dir+name] = pair{local: id}
	}
	if to := l.route.Load(); to.remote != "" {
		remote, err := l.repo.Refs(to.tracking() + dir)
		if err != nil {
			return nil, err
		}
		for name, id := range remote {
			found[dir+name] = pair{found[dir+name].local, id}
		}
	}
	for name, p := range found {
		if !wellNamed(name) {
			l.skip(l.blame(name, p, cmp.Or(p.local, p.remote), fmt.Errorf("%w ref name", errJunk)))
			delete(found, name)
		}
	}
	return found, nil
}

// heads returns the commits that the next one on a chain must have as parents: none, the later of
// the two, or both, the remote's first, if they have diverged.
func (l *Ledger) heads(p pair) ([]gitstore.OID, error) {
	if p.local == "" || p.remote == "" || p.local == p.remote {
		return slices.DeleteFunc([]gitstore.OID{cmp.Or(p.local, p.remote)}, func(id gitstore.OID) bool { return id == "" }), nil
	}
	if ahead, err := l.repo.Contains(p.local, p.remote); err != nil || ahead {
		return []gitstore.OID{p.local}, err
	}
	if behind, err := l.repo.Contains(p.remote, p.local); err != nil || behind {
		return []gitstore.OID{p.remote}, err
	}
	return []gitstore.OID{p.remote, p.local}, nil
}

// resolve returns the claim that is in force. After a divergence that is the remote's, unless the
// remote's is free and ours records something that was done offline.
func (l *Ledger) resolve(name string, p pair) (Claim, []gitstore.OID, error) {
	p = l.withoutJunkOrder(name, p)
	heads, err := l.heads(p)
	if err != nil {
		_, failure := l.sound(name, p, l.checkClaim)
		return Claim{}, nil, cmp.Or(failure, err)
	}
	if c, archived, err := l.archivedClaim(name, heads); err != nil || archived {
		return c, heads, err
	}
	claims := make([]Claim, len(heads))
	for i, head := range heads {
		if claims[i], err = l.readClaim(name, head); err != nil {
			return Claim{}, nil, l.blame(name, p, head, err)
		}
	}
	theirs, ours := claims[0], claims[len(claims)-1]
	if !theirs.Live() && theirs.Landing() == nil && (ours.Landing() != nil || ours.Live() && ours.Holder().Offline) {
		return ours, heads, nil
	}
	return theirs, heads, nil
}

// withoutJunkOrder leaves out a merge queue's order that cannot be read. Safety does not rest on it,
// and it must not hold up every landing. Any other ref is returned as it is.
func (l *Ledger) withoutJunkOrder(name string, p pair) pair {
	if !strings.HasPrefix(name, landingDir) {
		return p
	}
	p, failure := l.sound(name, p, l.checkClaim)
	if failure != nil {
		l.skip(failure)
	}
	return p
}

func claimName(id bead.ID) string { return claimsDir + id.Encode() }

// Claim returns a bead's claim as this clone last saw it.
func (l *Ledger) Claim(id bead.ID) (Claim, error) { return l.read(claimName(id)) }

func (l *Ledger) read(name string) (Claim, error) {
	p, err := l.pair(name)
	if err != nil {
		return Claim{}, err
	}
	c, _, err := l.resolve(name, p)
	return c, err
}

// Claims returns the claims of the beads for which want is true. One that cannot be read has Err set.
func (l *Ledger) Claims(want func(bead.ID) bool) (map[bead.ID]Claim, error) {
	pairs, err := l.pairs(claimsDir)
	if err != nil {
		return nil, err
	}
	a, err := l.openArchive()
	if err != nil {
		return nil, err
	}
	ids, err := a.beads()
	for _, id := range ids {
		if want(id) && pairs[claimName(id)] == (pair{}) {
			pairs[claimName(id)] = pair{}
		}
	}
	claims := map[bead.ID]Claim{}
	for name, p := range pairs {
		if id := bead.DecodeID(strings.TrimPrefix(name, claimsDir)); want(id) {
			c, _, err := l.resolve(name, p)
			if errors.Is(err, errJunk) {
				l.skip(err)
			}
			c.Err = err
			claims[id] = c
		}
	}
	return claims, err
}

// Withdrawn reports whether the user has taken a landing off the checked-out branch again before it
// was pushed, as 'git reset' does. Ask only about a landing that the branch's history does not know
// under another commit.
func (l *Ledger) Withdrawn(landed life.Landing) bool {
	if l.Branch() != landed.Branch || landed.Proposed || !l.Has(landed.Commit) {
		return false
	}
	places := []string{"refs/heads/" + landed.Branch}
	if upstream, _ := l.repo.Upstream(landed.Branch); upstream != nil {
		places = append(places, upstream.Tracking)
	}
	return !slices.ContainsFunc(places, func(ref string) bool {
		tip, _ := l.repo.Ref(ref)
		there, err := l.repo.Contains(tip, landed.Commit)
		return there || err != nil
	})
}
