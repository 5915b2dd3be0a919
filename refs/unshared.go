package refs

import (
	"cmp"
	"context"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// unasked reports whether a remote must be left alone: results land only here, the remote's branch does not
// use git-ddx, and the user has not chosen it. So somebody who tries git-ddx in a clone of a public project sends it
// nothing.
func (l *Ledger) unasked(cfg *config.Config, remote string, target func() (string, error)) (bool, error) {
	if chosen, err := l.repo.Setting("ddx.remote"); err != nil || chosen != "" || remote == "" {
		return false, err
	}
	if cfg.Land != config.LandLocal {
		return false, nil
	}
	branch, err := target()
	if err != nil {
		return false, err
	}
	tip, err := l.remoteTip(remote, branch)
	if err != nil || tip == "" {
		return true, err
	}
	folder, err := l.repo.Lookup(tip, config.Dir)
	return folder.ID == "", err
}

// remoteTip returns the remote's counterpart of a branch or else its main one, as last fetched, or "".
func (l *Ledger) remoteTip(remote, branch string) (gitstore.OID, error) {
	if upstream, err := l.repo.Upstream(branch); err == nil && upstream != nil && upstream.Remote == remote {
		if tip, err := l.repo.Ref(upstream.Tracking); err != nil || tip != "" {
			return tip, err
		}
	}
	tips, err := l.repo.Refs("refs/remotes/" + remote + "/")
	return cmp.Or(tips[branch], tips["HEAD"], tips["main"], tips["master"]), err
}

// Unshared names the remote that would be used if the user asked for that, or is "".
func (l *Ledger) Unshared() string { return l.route.Load().unshared }

// Share is the user's asking. It lasts, since other clones must then hear of every claim.
func (l *Ledger) Share(ctx context.Context) error {
	if l.Unshared() == "" || l.offline {
		return nil
	}
	return l.configure(ctx, "ddx.remote", l.Unshared())
}

// UseConfig names the file that takes the place of ~/.ddx.yml.
func (l *Ledger) UseConfig(ctx context.Context, file string) error {
	l.configFile = file
	return l.Reload(ctx, "")
}
