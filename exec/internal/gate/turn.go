package gate

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/retry"
)

// A check holds one of the clone's locks named checkLock and a number. To take one it must pass
// through gateLock, which a check that has to run alone holds for as long as it runs.
const (
	checkLock = "check-"
	gateLock  = "checks"
)

// takeTurn waits until fewer than limit checks of this clone are running. A limit of 0 is none.
func takeTurn(ctx context.Context, repo *gitstore.Repo, limit int) (gitstore.Unlock, error) {
	openGate, err := repo.Lock(ctx, gateLock)
	if err != nil {
		return nil, err
	}
	defer openGate()
	for {
		for n := 1; limit == 0 || n <= limit; n++ {
			if unlock, err := repo.TryLock(checkLock + strconv.Itoa(n)); err != nil || unlock != nil {
				return unlock, err
			}
		}
		if err := retry.Sleep(ctx, 10*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// takeTurnAlone waits until no check of this clone is running, and keeps others from starting.
func takeTurnAlone(ctx context.Context, repo *gitstore.Repo) (gitstore.Unlock, error) {
	openGate, err := repo.Lock(ctx, gateLock)
	if err != nil {
		return nil, err
	}
	for _, name := range repo.Locks() {
		if !strings.HasPrefix(name, checkLock) {
			continue
		}
		unlock, err := repo.Lock(ctx, name)
		if err != nil {
			openGate()
			return nil, err
		}
		unlock()
	}
	return openGate, nil
}
