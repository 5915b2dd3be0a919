package bead

import (
	"context"
	"os"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
)

// byRequestMark is the state file of a clone that has used 'land: branch'.
const byRequestMark = "by-request"

// MarkByRequest records that the pending beads are this clone's business, and not only a teammate's.
func MarkByRequest(repo *gitstore.Repo) error {
	if MarkedByRequest(repo) {
		return nil
	}
	return gitstore.ReplaceFile(repo.StatePath(byRequestMark), nil)
}

// MarkedByRequest reports whether [MarkByRequest] has been called in this clone.
func MarkedByRequest(repo *gitstore.Repo) bool {
	_, err := os.Stat(repo.StatePath(byRequestMark))
	return err == nil
}

// changesByRequest reports whether the checkout is on the remote's default branch, under 'land: branch'.
// On any other branch, people commit their changes to beads themselves.
func (d *Dir) changesByRequest(ctx context.Context) bool {
	if cfg, err := config.Load(d.repo.Root, ""); err != nil || cfg.Land != config.LandBranch {
		return false
	}
	branch, _ := d.repo.Branch(ctx)
	upstream, _ := d.repo.Upstream(branch)
	if upstream == nil || upstream.Ref != "refs/heads/"+branch {
		return false
	}
	tip, _ := d.repo.Ref(upstream.Tracking)
	head, _ := d.repo.Ref("refs/remotes/" + upstream.Remote + "/HEAD")
	return tip != "" && (tip == head || branch == "main" || branch == "master") // only 'git clone' records the default
}

// committed reports whether HEAD has all the lines of a bead's file.
func (d *Dir) committed(id ID, file []byte) bool {
	head, _ := d.repo.Ref("HEAD")
	committed, err := d.repo.ReadFile(head, id.Path())
	return err == nil && len(Union(committed, file)) == len(committed)
}

// UnmarkByRequest undoes [MarkByRequest].
func UnmarkByRequest(repo *gitstore.Repo) error { return os.RemoveAll(repo.StatePath(byRequestMark)) }
