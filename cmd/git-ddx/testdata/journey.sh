#!/bin/sh
# The main job, the hooks and sync, in the current folder's repository, which has an upstream at
# $WORK/remote.git. The repository_* scripts run it in each kind of repository.
set -ex
git ddx hooks install
git ddx bead create 'Première' --id app-1
git ddx bead create Second --id app-2 --depends-on app-1 --verify 'test -f app-1.txt'
git ddx bead create 'By hand' --id app-3 --type epic
git ddx work --json >"$WORK/summary"
grep '"successes": 2' "$WORK/summary"
git commit --allow-empty -m 'By hand' -m 'Closes: app-3' 2>&1 | grep 'closed app-3'
git push

# The remote moves while a bead is finished offline.
git ddx bead create Offline --id app-4 --verify true
git ddx work --offline
rm -rf "$WORK/other"
git clone -q "$WORK/remote.git" "$WORK/other"
git -C "$WORK/other" commit -q --allow-empty -m Elsewhere
git -C "$WORK/other" push -q
git ddx sync
git ddx gc

[ -z "$(git status --porcelain)" ]
[ "$(git rev-parse HEAD)" = "$(git -C "$WORK/remote.git" rev-parse HEAD)" ]
[ "$(git log --format=%B | grep -c '^Closes: ')" = 4 ]
[ "$(git ddx bead list --state closed | wc -l)" = 4 ]
git ddx bead show app-2 --json | grep '"success"'
git fsck
