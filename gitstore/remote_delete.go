package gitstore

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// fewRefs is how many refs git deletes by name quickly, whatever the remote holds.
const fewRefs = 20

// onlyPlanned is a pre-push hook that passes only if each line of its input is in the file beside it.
const onlyPlanned = `#!/bin/sh
grep -v -x -F -f "$0.planned" >/dev/null
test $? = 1
`

// DeleteRemoteRefs deletes refs on the remote, each only if it is still at its Expect. The errors are [Repo.Push]'s.
func (r *Repo) DeleteRemoteRefs(ctx context.Context, remote string, refs []RefPush) error {
	if _, notAtomic := r.notAtomic.Load(remote); !notAtomic && len(refs) > fewRefs {
		// Only a push by name says exactly what is wrong, and copes with a host that has no atomic pushes.
		if err := r.prune(ctx, remote, refs); err == nil || ctx.Err() != nil || errors.Is(err, ErrUnreachable) {
			return err
		}
	}
	return r.Push(ctx, remote, refs, false)
}

// prune deletes all of the refs or none. Git compares each name and each lease with every ref on the remote, under
// six rules of abbreviation, which takes minutes for thousands. A pattern costs it one comparison, so each ref is
// pruned by a pattern of its own. A hook does the leases' work: git shows it the value that each ref has, and the
// remote deletes the ref only from that value.
func (r *Repo) prune(ctx context.Context, remote string, refs []RefPush) error {
	unlock, err := r.Lock(ctx, "prune")
	if err != nil {
		return err
	}
	defer unlock()
	hook := r.StatePath("prune", "pre-push")
	defer func() { _ = os.RemoveAll(filepath.Dir(hook)) }()
	push := r.network("push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no", "--atomic", "--prune",
		"--", remote)
	push.config = append(push.config, "core.hooksPath="+filepath.Dir(hook))
	var planned strings.Builder
	for _, ref := range refs {
		push.args = append(push.args, "refs/ddx-absent/*:*"+ref.Ref)
		fmt.Fprintf(&planned, "(delete) %s %s %s\n", strings.Repeat("0", len(ref.Expect)), ref.Ref, ref.Expect)
	}
	err = errors.Join(ReplaceFile(hook+".planned", []byte(planned.String())), ReplaceFile(hook, []byte(onlyPlanned)),
		os.Chmod(hook, 0o700), unix.Access(hook, unix.X_OK)) // git would skip a hook that it cannot run
	if err != nil {
		return fmt.Errorf("cannot write the hook that guards a deletion: %w", err)
	}
	return r.askRemote(ctx, remote, push, 0)
}
