package hooks

import (
	"fmt"
	"strings"

	"github.com/git-ddx/git-ddx/gitstore"
)

// Name is one of git's hooks.
type Name string

// The hooks that git-ddx uses.
const (
	PostCommit  Name = "post-commit"
	PostMerge   Name = "post-merge"
	PostRewrite Name = "post-rewrite"
	PrePush     Name = "pre-push"
)

var names = []Name{PostCommit, PostMerge, PostRewrite, PrePush}

// Veto is the exit status with which 'git ddx hooks run' stops a push. Any other, such as that of a
// crash, lets git go on.
const Veto = 3

// signature marks a script as ours.
const signature = gitstore.HookSignature

// chainDir holds the user's hooks that ours replaced and now call. It is beside the hooks
// folder, so that each keeps its name and its depth, which scripts and relative links rely on.
const chainDir = gitstore.ChainedHooks

// mentions succeeds if one of the given commits could change a bead's state. Asking git costs a
// tenth of what starting git-ddx does.
const mentions = `[ -n "$(git rev-list --max-count=1 --ignore-missing -i --grep=closes: --grep='reverts commit' %s -- 2>/dev/null)" ]`

// script returns a hook's file: the user's own hook first, with its arguments, input and veto, then ours.
func script(name Name) string {
	var read, feed, otherwise, wanted string
	after := "exit $status"
	switch name {
	case PostCommit:
		wanted = fmt.Sprintf(mentions, "HEAD ^HEAD^")
	case PostMerge:
		wanted = fmt.Sprintf(mentions, "HEAD ^ORIG_HEAD")
	case PostRewrite:
		wanted = `{ [ "$1" = rebase ] || ` + fmt.Sprintf(mentions, `--no-walk ${input%% *}`) + "; }"
	case PrePush:
		// Git LFS installs its own hook only where there is none, and without it pushes lack their files.
		otherwise = "elif command -v git-lfs >/dev/null && [ -d \"$(git rev-parse --git-common-dir)/lfs\" ]; then\n" +
			"\tprintf %s \"$input\" | git lfs pre-push \"$@\" || status=$?\n"
		wanted = "[ $status = 0 ]"
		after = fmt.Sprintf("[ $? = %d ] && exit 1\n", Veto) + after
	}
	if name == PostRewrite || name == PrePush {
		read, feed = "input=$(cat && echo .)\ninput=${input%.}\n", `printf %s "$input" | `
	}
	return strings.NewReplacer("{name}", string(name), "{read}", read, "{feed}", feed, "{otherwise}", otherwise, "{wanted}", wanted, "{after}", after).Replace(
		`#!/bin/sh
` + signature + ` 'git ddx hooks uninstall' removes it.
# A hook of your own belongs at ../` + chainDir + `/{name}, and runs first.
theirs="${0%/*}/../` + chainDir + `/{name}"
status=0
{read}if [ -x "$theirs" ]; then
	{feed}"$theirs" "$@" || status=$?
{otherwise}fi
[ -z "$DDX_NESTED" ] && [ -d .ddx ] && command -v git-ddx >/dev/null || exit $status
{wanted} || exit $status
{feed}git-ddx hooks run {name} "$@"
{after}
`)
}

// snippet returns the line to add to a hook that another tool manages.
func snippet(name Name) string {
	if name == PrePush {
		return fmt.Sprintf(`! command -v git-ddx >/dev/null || git-ddx hooks run %s "$@" || [ $? != %d ] || exit 1`, name, Veto)
	}
	return fmt.Sprintf(`! command -v git-ddx >/dev/null || git-ddx hooks run %s "$@" || true`, name)
}
