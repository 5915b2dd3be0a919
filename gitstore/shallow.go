package gitstore

import (
	"cmp"
	"context"
	"strconv"
	"strings"
)

// ShallowEnds returns the commits in tip's history whose parents this clone has not fetched.
func (r *Repo) ShallowEnds(tip OID) ([]OID, error) {
	var ends []OID
	for id := range strings.FieldsSeq(string(r.ShallowState())) {
		reached, err := r.Contains(tip, OID(id))
		if err != nil {
			return nil, err
		}
		commit, err := r.ReadCommit(OID(id))
		if err != nil {
			return nil, err
		}
		if reached && len(commit.Parents) > 0 {
			ends = append(ends, commit.ID)
		}
	}
	return ends, nil
}

// Deepen fetches so many more commits of a shallow clone's history: that of a branch's upstream or, if it has
// none, that which the clone follows of a remote. The errors are those of [Repo.Fetch].
func (r *Repo) Deepen(ctx context.Context, branch, remote string, commits int) error {
	upstream, err := r.Upstream(branch)
	if err != nil {
		return err
	}
	refspec, err := r.Setting("remote." + remote + ".fetch")
	if err != nil {
		return err
	}
	if upstream != nil {
		remote, refspec = upstream.Remote, "+"+upstream.Ref+":"+upstream.Tracking
	}
	return r.fetch(ctx, remote, "--deepen="+strconv.Itoa(commits), []string{cmp.Or(refspec, "HEAD")})
}
