package refs

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/retry"
)

// pushBatch keeps a push's command line well within the system's limit.
const pushBatch = 500

// Exchanged counts the refs that an exchange moved.
type Exchanged struct {
	Sent     int `json:"sent"`
	Received int `json:"received"`
	// Withheld counts the kept results that stay in this clone: private, or refused by the remote.
	Withheld int `json:"withheld"`
	// Overruled lists the beads that this clone claimed offline while another claimed them too, and won.
	Overruled []bead.ID `json:"overruled"`
}

// Screen reports whether what a commit adds may leave this clone.
type Screen func(context.Context, gitstore.OID) bool

// ShareClaims brings this clone's claims and pending beads up to date with what was last fetched, and pushes the
// records that the remote lacks. Call [Ledger.Fetch] first.
func (l *Ledger) ShareClaims(ctx context.Context) (Exchanged, error) {
	return l.exchange(ctx, []string{claimsDir, landingDir, pendingDir, attachmentsDir}, false, nil)
}

// Exchange fetches and pushes all of refs/ddx/*, after which the local refs mirror the remote's.
// A kept result stays here if it is private, fails the screen, or is built on commits that the user has not pushed.
func (l *Ledger) Exchange(ctx context.Context, screen Screen) (Exchanged, error) {
	if err := l.FetchAll(ctx); err != nil {
		return Exchanged{}, err
	}
	return l.exchange(ctx, []string{""}, true, screen)
}

// exchange plans and carries out an exchange of the refs in some folders, and plans again after a lost race.
func (l *Ledger) exchange(ctx context.Context, dirs []string, mirror bool, screen Screen) (done Exchanged, err error) {
	if !l.Online() {
		return done, nil
	}
	passes := func(commit gitstore.OID) bool { return screen(ctx, commit) }
	err = retry.Races().Limit(20).Do(ctx, retry.On(gitstore.ErrMoved), func() error {
		var p exchangePlan
		// A batch of local refs fails, with git's own error, if another process moves one of them.
		err := retry.Races().Limit(4).Do(ctx, func(error) bool { return true }, func() error {
			p = exchangePlan{ledger: l, mirror: mirror, passes: passes, outgoing: map[string]gitstore.OID{}}
			if err := p.plan(dirs); err != nil {
				return err
			}
			return l.repo.SwapRefs(p.local)
		})
		if err != nil {
			return err
		}
		done.Withheld = p.withheld
		done.Received += p.received
		done.Overruled = append(done.Overruled, p.overruled...)
		return l.send(ctx, p.outgoing, &done)
	})
	return done, err
}

func (l *Ledger) send(ctx context.Context, records map[string]gitstore.OID, done *Exchanged) error {
	for names := range slices.Chunk(slices.Sorted(maps.Keys(records)), pushBatch) {
		if err := l.sendBatch(ctx, names, records, done); err != nil {
			return err
		}
	}
	return nil
}

// sendBatch halves a batch that is refused while it holds a kept result, since a host may object to
// what is in one, and that must not hold up the rest.
func (l *Ledger) sendBatch(ctx context.Context, names []string, records map[string]gitstore.OID, done *Exchanged) error {
	batch := map[string]gitstore.OID{}
	for _, name := range names {
		batch[name] = records[name]
	}
	switch err := l.push(ctx, batch); {
	case err == nil:
		done.Sent += len(names)
	case !errors.Is(err, ErrRefused) || !slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, iterationsDir) }):
		return err
	case len(names) == 1:
		done.Withheld++
	default:
		if err := l.sendBatch(ctx, names[:len(names)/2], records, done); err != nil {
			return err
		}
		return l.sendBatch(ctx, names[len(names)/2:], records, done)
	}
	return nil
}

// exchangePlan is the plan of one exchange.
type exchangePlan struct {
	ledger  *Ledger
	mirror  bool // also create the local refs that only the remote has
	archive *archive
	passes  func(gitstore.OID) bool

	local     []gitstore.RefChange
	outgoing  map[string]gitstore.OID
	received  int
	withheld  int
	overruled []bead.ID
}

func (p *exchangePlan) plan(dirs []string) (err error) {
	if p.archive, err = p.ledger.openArchive(); err != nil {
		return err
	}
	for _, dir := range dirs {
		pairs, err := p.ledger.pairs(dir)
		if err != nil {
			return err
		}
		for name, refs := range pairs {
			if refs.local == refs.remote || refs.local == "" && !p.mirror && dir != pendingDir {
				continue
			}
			if err := p.planRef(name, refs); errors.Is(err, errJunk) {
				p.ledger.skip(err)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *exchangePlan) planRef(name string, refs pair) error {
	if archived, err := p.archive.holds(name, refs); err != nil || archived {
		if archived && refs.local != "" && !strings.HasPrefix(name, iterationsDir) { // kept results stay until they expire
			p.local = append(p.local, gitstore.RefChange{Name: Namespace + name, Old: refs.local})
		}
		return err
	}
	if err := p.checkRef(name, refs); err != nil {
		return err
	}
	next, err := p.merged(name, refs)
	if err != nil || next == "" {
		return err
	}
	if next != refs.local {
		p.local = append(p.local, gitstore.RefChange{Name: Namespace + name, Old: refs.local, Next: next})
		p.received++
	}
	if next != refs.remote {
		p.outgoing[name] = next
	}
	return nil
}

// checkRef returns an error for junk, which must spread in neither direction.
func (p *exchangePlan) checkRef(name string, refs pair) (err error) {
	switch dir := strings.SplitAfter(name, "/")[0]; dir {
	case archiveName:
		err = p.archive.junk
	case claimsDir, landingDir:
		_, err = p.ledger.sound(name, refs, p.ledger.checkClaim)
	case pendingDir:
		_, err = p.ledger.sound(name, refs, p.ledger.checkPending)
	case attachmentsDir:
		_, err = p.ledger.sound(name, refs, p.ledger.checkAttached)
	case attemptsDir:
		_, err = p.ledger.readResult(name, refs)
	case iterationsDir:
		_, err = p.ledger.sound(name, refs, func(id gitstore.OID) error {
			commit, err := p.ledger.repo.ReadCommit(id)
			if err == nil && len(commit.Parents) == 0 {
				return junk("result")
			}
			return asJunk("result", err)
		})
	}
	if !errors.Is(err, errJunk) { // a newer release's record is passed on
		return nil
	}
	return err
}

// merged returns the value that a ref should have on both sides, or "" to leave both alone.
func (p *exchangePlan) merged(name string, refs pair) (gitstore.OID, error) {
	switch dir := strings.SplitAfter(name, "/")[0]; {
	case refs.local == "":
		return refs.remote, nil
	case dir == claimsDir || dir == landingDir:
		return p.mergedClaim(name, refs)
	case Namespace+name == bead.PendingRef:
		return p.ledger.joinedPending(refs)
	case dir == attachmentsDir:
		return p.ledger.joinedAttached(refs)
	case dir == archiveName:
		return p.archive.join(nil)
	case refs.remote != "": // written once, so each side keeps its own
		return "", nil
	case dir == iterationsDir:
		if shareable, err := p.ledger.shareable(name, refs.local); err != nil || !shareable || !p.passes(refs.local) {
			p.withheld++
			return "", err
		}
	}
	return refs.local, nil
}

// shareable reports whether a kept result may leave this clone. Its ancestors would go with it.
func (l *Ledger) shareable(iteration string, commit gitstore.OID) (bool, error) {
	attempt := attemptsDir + strings.TrimPrefix(iteration, iterationsDir)
	evidence, err := l.pair(attempt)
	if err != nil || evidence == (pair{}) { // still running
		return false, err
	}
	if result, err := l.readResult(attempt, evidence); err != nil || result.value.Private {
		return false, err
	}
	unpublished, err := l.repo.Unpublished(context.Background(), commit+"^", l.Remote())
	for _, id := range unpublished {
		ancestor, err := l.repo.ReadCommit(id)
		if err != nil {
			return false, err
		}
		if ours, err := l.Bookkeeping(ancestor); err != nil || !ours {
			return false, err
		}
	}
	return err == nil, err
}

// Bookkeeping reports whether a commit changes files under .ddx/ and no others, and so is git-ddx's to publish.
func (l *Ledger) Bookkeeping(c gitstore.Commit) (bool, error) {
	changes, err := l.repo.ChangesIn(c)
	return err == nil && len(c.Parents) == 1 && len(changes) > 0 &&
		!slices.ContainsFunc(changes, func(c gitstore.Change) bool { return !strings.HasPrefix(c.Path, config.Dir+"/") }), err
}

func (p *exchangePlan) mergedClaim(name string, refs pair) (gitstore.OID, error) {
	claim, heads, err := p.ledger.resolve(name, refs)
	switch {
	case err != nil: // one record that cannot be read must not stop the rest; it is reported with its bead
		return "", nil
	case len(heads) == 1 && claim.Rev == refs.local && claim.Live() && !claim.Holder().Offline && !p.mirror:
		return "", nil // its holder pushes it
	case len(heads) == 1:
		return heads[0], nil
	}
	ours, err := p.ledger.readClaim(name, refs.local)
	if err != nil {
		return "", err
	}
	if claim.Rev != refs.local && ours.Live() && ours.Holder().Offline {
		p.overruled = append(p.overruled, bead.DecodeID(strings.TrimPrefix(name, claimsDir)))
	}
	return p.ledger.commit(claim, heads)
}
