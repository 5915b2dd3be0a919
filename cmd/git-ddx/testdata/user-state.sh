#!/bin/sh
# Prints all of the user's that an attempt must leave alone: the current repository's refs, stash, config,
# hooks and uncommitted files, and the refs of its remote. The branch main, on which beads land, is left out.
set -e
git for-each-ref | grep -Ev 'refs/(ddx/|ddx-remotes/|heads/main$|remotes/origin/(main|HEAD)$)' || true
git stash list
cat .git/config
find .git/hooks -type f | sort | xargs cksum
git status --porcelain --untracked-files=all
git diff HEAD
git ls-remote origin 2>/dev/null | grep -Ev 'refs/ddx/|refs/heads/main$|HEAD$' || true
