package route

import "github.com/git-ddx/git-ddx/gitstore/config"

// Planned returns the tier that a power asks for, whether or not it could run, or the zero Tier if
// there are none.
func Planned(tiers []config.Tier, power config.Power) config.Tier {
	if len(tiers) == 0 {
		return config.Tier{}
	}
	return atLeast(tiers, power)[0]
}
