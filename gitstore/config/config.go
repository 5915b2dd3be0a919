// Package config reads a project's settings.
package config

import "time"

// Version is the newest config format that this release reads.
const Version = 1

// Where git-ddx keeps its files, relative to the top of the working tree.
const (
	Dir           = ".ddx"
	File          = ".ddx/config.yaml"
	RootFile      = ".ddx.yml"
	ExecutionsDir = ".ddx/executions"
)

// Power ranks models from MinPower, the cheapest, to MaxPower, the strongest.
type Power int

// The range of Power.
const (
	MinPower Power = 1
	MaxPower Power = 10
)

// Role is a function that a persona performs.
type Role string

// The roles that every attempt uses.
const (
	Implementer Role = "implementer"
	Reviewer    Role = "code-reviewer"
)

// Billing says how use of a harness or provider is paid for. Only Metered counts towards a cost cap.
type Billing string

// The kinds of Billing.
const (
	Metered      Billing = "metered"
	Subscription Billing = "subscription"
	Local        Billing = "local"
)

// Review says who approves a result.
type Review string

// The kinds of Review.
const (
	ReviewAgent Review = "agent"
	ReviewHuman Review = "human"
	ReviewNone  Review = "none"
	ReviewBoth  Review = "both" // an agent, and then a person
)

// ByAgent reports whether an agent reviews.
func (r Review) ByAgent() bool { return r == ReviewAgent || r == ReviewBoth }

// ByPerson reports whether a person reviews every result.
func (r Review) ByPerson() bool { return r == ReviewHuman || r == ReviewBoth }

// FollowUps says what becomes of the beads that agents file beside their own work.
type FollowUps string

// The kinds of FollowUps.
const (
	FollowUpsWork    FollowUps = "work"
	FollowUpsPropose FollowUps = "propose"
)

// Land says where an approved result goes.
type Land string

// The kinds of Land.
const (
	LandAuto   Land = "auto"   // onto the base, and to its upstream if it has one
	LandLocal  Land = "local"  // onto the base, never pushed
	LandBranch Land = "branch" // onto a branch of its own, for a pull request
)

// Recheck says when a result that has passed is checked again on a base that has moved.
type Recheck string

// The kinds of Recheck.
const (
	RecheckAlways  Recheck = "always"
	RecheckOverlap Recheck = "overlap" // only if the new commits touch one of its files
)

// Group says which beads share a pull request.
type Group string

// The kinds of Group.
const (
	GroupBead Group = "bead" // each has its own
	GroupEpic Group = "epic"
)

// Share says what is pushed without being asked.
type Share string

// The kinds of Share.
const (
	ShareClaims Share = "claims"
	ShareAll    Share = "all"
)

// Routing says how an implementer's tier is chosen.
type Routing string

// The kinds of Routing.
const (
	RoutingLearn  Routing = "learn"  // tiers are skipped where the evidence says that is cheaper
	RoutingLadder Routing = "ladder" // each in turn
)

// Config is the merged settings of a project.
type Config struct {
	Version         float64             `yaml:"version"`
	IDPrefix        string              `yaml:"id_prefix"`
	PersonaBindings map[Role]string     `yaml:"persona_bindings"`
	Tiers           []Tier              `yaml:"tiers"` // weakest first
	Routing         Routing             `yaml:"routing"`
	Harnesses       map[string]Harness  `yaml:"harnesses"`
	Providers       map[string]Provider `yaml:"providers"`
	Setup           Commands            `yaml:"setup"`
	Checks          Commands            `yaml:"checks"`
	Cache           List                `yaml:"cache"`
	Tests           List                `yaml:"tests"`
	ProveTests      bool                `yaml:"prove_tests"`
	CheckRetries    int                 `yaml:"check_retries"`
	CheckJobs       int                 `yaml:"check_jobs"`
	Preflight       bool                `yaml:"preflight"`
	Budget          Budget              `yaml:"budget"`
	Review          Review              `yaml:"review"`
	Protect         List                `yaml:"protect"`
	FollowUps       FollowUps           `yaml:"follow_ups"`
	Notify          string              `yaml:"notify"`
	Target          string              `yaml:"target"`
	Land            Land                `yaml:"land"`
	SignOff         bool                `yaml:"sign_off"`
	Group           Group               `yaml:"group"`
	AutoMerge       bool                `yaml:"auto_merge"`
	Recheck         Recheck             `yaml:"recheck"`
	Share           Share               `yaml:"share"`
	MaxAttempts     int                 `yaml:"max_attempts"`
	Cooldown        Duration            `yaml:"cooldown"`
	Timeout         Duration            `yaml:"timeout"`
	Lease           Duration            `yaml:"lease"`
	Retention       Duration            `yaml:"retention"`
	Worktrees       string              `yaml:"worktrees"`
	Sandbox         Sandbox             `yaml:"sandbox"`

	// DDxBead is where DDx's config has the prefix. Load copies it to an empty IDPrefix.
	DDxBead struct {
		IDPrefix string `yaml:"id_prefix"`
	} `yaml:"bead"`

	// Warnings are about keys that were ignored.
	Warnings []string `yaml:"-"`
}

// Tier is one model at one power.
type Tier struct {
	Power    Power             `yaml:"power"`
	Harness  string            `yaml:"harness"`
	Provider string            `yaml:"provider"`
	Model    string            `yaml:"model"`
	Effort   string            `yaml:"effort"`
	Args     List              `yaml:"args"`
	Env      map[string]string `yaml:"env"`
}

// Harness is a command that acts as an agent, or settings for a built-in harness of the same name.
type Harness struct {
	Command string `yaml:"command"`
	// ACP is a line of shell that starts an agent which speaks the Agent Client Protocol.
	ACP     string  `yaml:"acp"`
	Billing Billing `yaml:"billing"`
	// Prices are by model; the entry "default" is for any other.
	Prices map[string]Price `yaml:"prices"`
	// MaxTurns bounds the requests of one run of the built-in agent.
	MaxTurns int `yaml:"max_turns"`
}

// API is a protocol that a provider speaks.
type API string

// The kinds of API.
const (
	APIChat      API = "chat"
	APIResponses API = "responses"
)

// Provider is a server that speaks OpenAI's Chat Completions or Responses API.
type Provider struct {
	// API is empty if the provider's address decides.
	API       API     `yaml:"api"`
	BaseURL   string  `yaml:"base_url"`
	APIKeyEnv string  `yaml:"api_key_env"`
	Billing   Billing `yaml:"billing"`
	// Prices are by model; the entry "default" is for any other.
	Prices map[string]Price `yaml:"prices"`
	// ContextWindow is in tokens. It is for a server that cuts a long request short without saying so.
	ContextWindow int `yaml:"context_window"`
}

// Price is what a model charges, in US dollars for a million tokens. Load refuses one without Input
// and Output. Without CachedInput, cached tokens cost as much as others.
type Price struct {
	Input       *float64 `yaml:"input"`
	CachedInput *float64 `yaml:"cached_input"`
	Output      *float64 `yaml:"output"`
}

func defaults() Config {
	return Config{
		Version:         Version,
		PersonaBindings: map[Role]string{Implementer: "cheap-implementer"},
		Routing:         RoutingLearn,
		Review:          ReviewAgent,
		FollowUps:       FollowUpsWork,
		Land:            LandAuto,
		Group:           GroupBead,
		Recheck:         RecheckAlways,
		Share:           ShareClaims,
		Tests:           usualTests(),
		ProveTests:      true,
		CheckRetries:    1,
		MaxAttempts:     4,
		Cooldown:        Duration(15 * time.Minute),
		Timeout:         Duration(30 * time.Minute),
		Lease:           Duration(10 * time.Minute),
		Retention:       Duration(30 * day),
		Worktrees:       DefaultWorktrees(),
	}
}
