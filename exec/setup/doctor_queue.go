package setup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/internal/workspace"
	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/refs"
	"github.com/git-ddx/git-ddx/refs/life"
	"github.com/git-ddx/git-ddx/refs/queue"
)

func everyBead(bead.ID) bool { return true }

func (d *doctor) remote(ctx context.Context) (err error) {
	if d.ledger, err = refs.Open(ctx, d.repo, d.Offline); err != nil {
		return err
	}
	d.queue = queue.New(d.repo, d.ledger)
	remote := d.ledger.Remote()
	switch remotes, err := d.repo.Remotes(); {
	case err != nil:
		return err
	case d.ledger.Unshared() != "":
		d.fine("nothing is shared with %s until you run 'git ddx sync', since its branch has no .ddx",
			d.ledger.Unshared())
		return nil
	case remote == "" && len(remotes) > 0:
		d.say(Warning, "run 'git config ddx.remote NAME'", "claims are not shared, because none of the %d remotes is this branch's or is called origin", len(remotes))
		return nil
	case remote == "":
		d.fine("none, so claims stay in this clone")
		return nil
	case d.Offline:
		d.fine("%s was not asked, because of --offline", remote)
		return nil
	}
	if err := d.fetchClaims(ctx); err != nil {
		return err
	}
	if err := d.ledger.Probe(ctx); errors.Is(err, refs.ErrProbeLeft) {
		d.fail(Warning, err)
	} else if err != nil {
		return err
	}
	d.fine("%s accepts %s*", remote, d.ledger.Prefix())
	return nil
}

func (d *doctor) fetchClaims(ctx context.Context) error {
	before, err := d.ledger.Claims(everyBead)
	if err != nil {
		return err
	}
	if err := d.ledger.Fetch(ctx); err != nil {
		return err
	}
	if adopted, err := d.ledger.AdoptPrefix(ctx); err != nil {
		return err
	} else if adopted {
		d.say(Fixed, "", "set ddx.remotePrefix to %s, where other clones keep their claims", d.ledger.Prefix())
		if err := d.ledger.Fetch(ctx); err != nil {
			return err
		}
	}
	after, err := d.ledger.Claims(everyBead)
	if len(before) == 0 && len(after) > 0 {
		d.say(Fixed, "", "fetched %s from %s", count(len(after), "shared claim"), d.ledger.Remote())
	}
	return err
}

func (d *doctor) beads(context.Context) error {
	if d.queue == nil {
		return nil
	}
	view, err := d.queue.View()
	if err != nil {
		return err
	}
	if file := bead.InWorkingTree(d.repo).Unimported(); file != "" {
		d.say(Warning, "run 'git ddx bead import'", "the beads in %s have not been imported", file)
	}
	damaged, err := view.Damaged()
	if err != nil {
		return err
	}
	for _, file := range damaged {
		d.say(Broken, "correct or remove that line, or restore the file from git; until then its dependents wait", "%v", file)
	}
	cycles, err := view.Cycles()
	if err != nil {
		return err
	}
	for _, cycle := range cycles {
		d.say(Broken, fmt.Sprintf("break it, as with 'git ddx bead dep remove %s %s'", cycle[0], cycle[1]), "beads wait for each other in a cycle: %s", cycle)
	}
	items, err := view.Unfinished()
	if err != nil {
		return err
	}
	for _, item := range items {
		if err := d.bead(view, item); err != nil {
			return err
		}
	}
	d.fine("%d unfinished; no damaged files, no cycles", len(items))
	return nil
}

func (d *doctor) bead(view *queue.View, item *queue.Item) error {
	for _, edge := range item.Edges {
		if _, err := view.Load(edge.On); edge.Relation.Holds() && errors.Is(err, bead.ErrNotFound) {
			d.say(Warning, fmt.Sprintf("merge the branch that has it, or run 'git ddx bead dep remove %s %s'", item.ID, edge.On),
				"%s depends on %s, which is not here and so does not hold it", item.ID, edge.On)
		}
	}
	b, err := view.Load(item.ID)
	if err != nil {
		return err
	}
	if role := config.Role(b.Text(bead.KeyRole)); role != "" && d.library != nil && d.cfg != nil {
		if _, err := d.library.ForRole(role, d.cfg.PersonaBindings); err != nil {
			d.fail(Broken, fmt.Errorf("%s: %w", item.ID, err))
		}
	}
	return nil
}

func (d *doctor) worktrees(ctx context.Context) error {
	if d.cfg == nil || d.ledger == nil {
		return nil
	}
	worktrees := workspace.OpenPool(d.repo, d.cfg.Worktrees)
	var abandoned []string
	err := worktrees.Abandoned(func(slot *workspace.Slot) error {
		abandoned = append(abandoned, slot.Root)
		return nil
	})
	if err != nil {
		return err
	}
	for _, dir := range abandoned {
		err := d.repair(dir+" holds the work of an attempt that died", "saved it under "+refs.Namespace, func() error {
			project := run.Project{Repo: d.repo, Ledger: d.ledger, Queue: d.queue, ConfigFile: d.UserFile, LibraryPath: d.LibraryPath}
			return exec.Salvage(ctx, project)
		})
		if err != nil {
			return err
		}
	}
	leftovers, err := worktrees.Leftovers(true)
	if err != nil {
		return err
	}
	if len(leftovers) == 0 {
		d.fine("none left over")
		return nil
	}
	return d.repair(fmt.Sprintf("%s with no folder or no record in git, such as %s", count(len(leftovers), "leftover worktree"), leftovers[0]), "removed", func() error {
		_, err := worktrees.Leftovers(false)
		return err
	})
}

func (d *doctor) claims(ctx context.Context) error {
	if d.ledger == nil {
		return nil
	}
	claims, err := d.ledger.Claims(everyBead)
	if err != nil {
		return err
	}
	live := 0
	for _, id := range slices.Sorted(maps.Keys(claims)) {
		switch claim := claims[id]; {
		case claim.Err != nil:
			d.fail(Broken, claim.Err)
		case claim.Live():
			live++
		case claim.Holder() != nil:
			if err := d.staleClaim(ctx, id, claim.Holder()); err != nil {
				return err
			}
		}
	}
	d.fine("%d live, none stale", live)
	return nil
}

func (d *doctor) staleClaim(ctx context.Context, id bead.ID, holder *life.Holder) error {
	return d.repair(fmt.Sprintf("%s has a stale claim by %s", id, holder), "released it", func() error {
		return d.ledger.Send(ctx, id, life.Expired{})
	})
}
