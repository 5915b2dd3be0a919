package setup

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/git-ddx/git-ddx/exec/run"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
)

// Trial is what one tier did under [Examination.Live].
type Trial struct {
	Power   config.Power `json:"power"`
	Harness string       `json:"harness"`
	Model   string       `json:"model"`
	trialResult
}

// liveChecks returns one check for each tier, so that each is reported as soon as it ends.
func (d *doctor) liveChecks() (checks []check) {
	if d.Live == nil || d.cfg == nil || d.ledger == nil || len(Tiers(d.cfg)) == 0 {
		return nil
	}
	tiers := Tiers(d.cfg)
	d.Live(fmt.Sprintf("Trying %s with one tiny task and one review each. This costs a little: each is stopped at $%d.", count(len(tiers), "tier"), maxTrialUSD))
	for _, tier := range tiers {
		checks = append(checks, check{"live", func(ctx context.Context) error { d.try(ctx, tier); return nil }})
	}
	return checks
}

// remarks keeps a run's notices.
type remarks struct {
	run.Nobody
	texts []string
}

func (r *remarks) Notice(text string) { r.texts = append(r.texts, text) }

func (d *doctor) try(ctx context.Context, tier config.Tier) {
	var said remarks
	result, err := runTrial(ctx, run.Project{Repo: d.repo, Ledger: d.ledger}, run.Bare(d.withProgramsInPlace()), tier,
		run.NewNotices(&said))
	finding := Finding{Check: d.check, Status: OK, Message: Describe(tier) + ": " + describeTrial(result), Trial: &Trial{tier.Power, tier.Harness, tier.Model, result}}
	switch {
	case err != nil:
		finding.Status, finding.Hint = Broken, cmp.Or(hint.Of(err), "correct that, then run 'git ddx doctor --live' again")
		said.texts = append(said.texts, err.Error())
	case !result.Edited || !result.RanCommand || result.Verdict == "":
		finding.Status, finding.Hint = Broken, "check the harness's permissions, or choose a model that can use tools and follow a format"
	case result.CostUnknown:
		finding.Status, finding.Hint = Warning, "until its cost is known, the limits go by a guess at it, or by none"
	}
	finding.Message = strings.Join(append([]string{finding.Message}, said.texts...), "\n")
	d.findings = append(d.findings, finding)
}

// withProgramsInPlace returns the config with the full path of each harness that is a script in the
// project, since the scratch repository does not hold it.
func (d *doctor) withProgramsInPlace() *config.Config {
	cfg := *d.cfg
	cfg.Harnesses = maps.Clone(cfg.Harnesses)
	for name, settings := range cfg.Harnesses {
		for _, line := range []*string{&settings.Command, &settings.ACP} {
			if at := d.scriptIn(*line); at >= 0 {
				*line = (*line)[:at] + hint.Word(d.repo.Root+"/") + (*line)[at:]
			}
		}
		cfg.Harnesses[name] = settings
	}
	return &cfg
}

// scriptIn returns the offset in a command of the project's script that it starts, directly or by an interpreter, or -1.
// No other word counts, since the command might write to that file.
func (d *doctor) scriptIn(command string) int {
	start := regexp.MustCompile(`^\s*((?:\S*/)?(?:(?:ba|da|z)?sh|python[\d.]*|node|bun|ruby|perl|(?:uv|deno) run)\s+)?([\w.][\w./+-]*)(?:\s|$)`)
	match := start.FindStringSubmatchIndex(command)
	if match == nil {
		return -1
	}
	interpreted, script := match[2] >= 0, command[match[4]:match[5]]
	if info, err := os.Stat(filepath.Join(d.repo.Root, script)); err != nil || info.IsDir() || !interpreted && !strings.Contains(script, "/") {
		return -1
	}
	return match[4]
}

func describeTrial(r trialResult) string {
	did := func(done bool, yes, no string) string {
		if done {
			return yes
		}
		return no
	}
	text := strings.Join([]string{
		did(r.Edited, "edited a file", "did not edit"),
		did(r.RanCommand, "ran a command", "ran no command"),
		did(r.Verdict != "", "gave a verdict", "gave no verdict"),
	}, ", ")
	if r.Billing == "" {
		return text
	}
	return fmt.Sprintf("%s; %s, %s", text, did(r.CostUnknown, "cost unknown", fmt.Sprintf("$%.4f", r.CostUSD)), r.Billing)
}
