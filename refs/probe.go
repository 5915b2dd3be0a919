package refs

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// ErrProbeLeft reports a remote that accepted a probe, but would not delete it.
var ErrProbeLeft = errors.New("the remote accepts claims, but kept the refs that tested it")

// Probe finds out whether the remote takes a push like a landing's: two refs of the namespace at
// once. It deletes them again, and runs none of the user's hooks.
func (l *Ledger) Probe(ctx context.Context) error {
	empty, err := l.repo.WriteTree(nil)
	if err != nil {
		return err
	}
	commit, err := l.repo.WriteCommit(empty, "Test whether the remote accepts claims")
	if err != nil {
		return err
	}
	stem := "probe/" + strings.ToLower(rand.Text()[:12])
	probes := map[string]gitstore.OID{stem + "-a": commit, stem + "-b": commit}
	// An interrupt between the two pushes would leave the refs behind.
	ctx = context.WithoutCancel(ctx)
	if err := l.push(ctx, probes); err != nil {
		return err
	}
	var deletions []gitstore.RefPush
	for _, name := range slices.Sorted(maps.Keys(probes)) {
		deletions = append(deletions, gitstore.RefPush{Ref: l.Prefix() + name, Expect: commit})
	}
	if err := l.repo.Push(ctx, l.Remote(), deletions, false); err != nil {
		return hint.With(fmt.Errorf("%w: %s", ErrProbeLeft, gitstore.Reason(err)),
			"they are harmless; whoever may can run 'git push %s --delete %s %s'", l.Remote(), deletions[0].Ref, deletions[1].Ref)
	}
	return nil
}

// Prefix is Namespace as the remote spells it.
func (l *Ledger) Prefix() string { return l.route.Load().prefix }

// AdoptPrefix sets ddx.remotePrefix, which 'git clone' does not copy, if this clone has none and
// the remote's branches show that other clones keep their claims there. It reports whether it did.
func (l *Ledger) AdoptPrefix(ctx context.Context) (bool, error) {
	if l.Remote() == "" || l.Prefix() != Namespace {
		return false, nil
	}
	// Claims in the usual place outweigh a branch that merely looks like one.
	if usual, err := l.repo.Refs(l.tracking() + claimsDir); err != nil || len(usual) > 0 {
		return false, err
	}
	branches, err := l.repo.Refs("refs/remotes/" + l.Remote() + "/")
	if err != nil {
		return false, err
	}
	for _, branch := range slices.Sorted(maps.Keys(branches)) {
		folder, _, found := strings.Cut(branch, "/"+claimsDir)
		if !found {
			continue
		}
		if _, err := l.readStored(branches[branch]); err == nil {
			return true, l.configure(ctx, "ddx.remotePrefix", "refs/heads/"+folder+"/")
		}
	}
	return false, nil
}

// configure changes a setting of this clone that the route depends on.
func (l *Ledger) configure(ctx context.Context, key, value string) error {
	if err := l.repo.Configure(ctx, key, value); err != nil {
		return err
	}
	if err := l.repo.Reload(ctx); err != nil {
		return err
	}
	return l.Reload(ctx, l.Branch())
}
