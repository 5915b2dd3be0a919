package refs

// Times is where an attempt's time went, in milliseconds. The rest of its duration went to preparing
// its worktree, and to waiting for its turn to land.
type Times struct {
	AgentMS  int64 `json:"agent_ms"`
	ChecksMS int64 `json:"checks_ms"`
	ReviewMS int64 `json:"review_ms"`
}
