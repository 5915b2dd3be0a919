package setup

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/git-ddx/git-ddx/exec/internal/harness"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/bead"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/personas/plugin"
)

func (d *doctor) git(ctx context.Context) error {
	version, err := gitstore.GitVersion(ctx)
	if err != nil {
		return err
	}
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil &&
		slices.Compare([]int{major, minor}, []int{2, 38}) < 0 {
		d.say(Broken, "upgrade git", "git %s is older than 2.38", version)
	}
	if err := d.repo.CanCommit(ctx); err != nil {
		d.fail(Broken, err)
	}
	branch, err := d.repo.Branch(ctx)
	if err != nil {
		return err
	}
	head, err := d.repo.Ref("HEAD")
	switch op := d.repo.Unfinished(); {
	case err != nil:
		return err
	case op != "":
		d.say(Warning, fmt.Sprintf("finish it, or run 'git %s --abort'", op), "a %s is in progress, so nothing can land", op)
	case branch == "":
		d.say(Warning, "run 'git switch BRANCH'", "HEAD is detached, so there is no branch to land on")
	case head == "":
		d.say(Warning, "make a first commit before 'git ddx work'", "%s has no commits yet", branch)
	}
	d.fine("git %s, on the branch %s", version, branch)
	return nil
}

func (d *doctor) backend(context.Context) error {
	switch linked := gitstore.Libgit2Version(); {
	case d.repo.Backend() == "libgit2":
		d.fine("libgit2 %s", linked)
	case linked == "":
		d.fine("git's plumbing; this build has no libgit2")
	case os.Getenv("DDX_BACKEND") == d.repo.Backend():
		d.fine("git's plumbing, as DDX_BACKEND asks")
	default:
		d.fine("git's plumbing; libgit2 %s cannot serve this repository", linked)
	}
	return nil
}

func (d *doctor) config(ctx context.Context) (err error) {
	if err := config.Initialised(d.repo.Root); err != nil {
		return err
	}
	for _, file := range ruleFiles {
		completed, err := file.completed(d.repo.Root)
		if completed != nil {
			err = d.repair(file.name+" lacks lines that git-ddx needs", "added them", func() error {
				_, err := file.complete(d.repo.Root)
				return err
			})
		}
		if err != nil {
			return err
		}
	}
	if err := bead.InWorkingTree(d.repo).Committable(ctx); err != nil {
		d.fail(Broken, err)
	}
	if d.cfg, err = config.Load(d.repo.Root, d.UserFile); err != nil {
		return err
	}
	for _, warning := range d.cfg.Warnings {
		d.say(Warning, "correct or remove the key, which has no effect", "%s", warning)
	}
	if err := d.findIdlePaths(ctx); err != nil {
		return err
	}
	advice, err := d.adviseOnChecks(ctx)
	if err != nil {
		return err
	}
	if len(d.cfg.Checks) == 0 {
		d.say(Warning, advice, "there are no checks, so a change can land without its tests being run")
		return nil
	}
	if !slices.ContainsFunc(d.findings, func(f Finding) bool { return f.Check == d.check }) {
		d.say(OK, advice, "%s, review: %s, land: %s", count(len(d.cfg.Checks), "check"), d.cfg.Review, d.cfg.Land)
	}
	return nil
}

// findIdlePaths warns of patterns that match no file, since a mistyped one keeps its check from ever running.
func (d *doctor) findIdlePaths(ctx context.Context) error {
	files, err := gitstore.ListFiles(ctx, d.repo.Root)
	for _, command := range slices.Concat(d.cfg.Setup, d.cfg.Checks) {
		for _, pattern := range command.Paths {
			if err == nil && !config.CoversAny([]string{pattern}, files) {
				d.say(Warning, "correct it; 'paths' start at the top of the repository, whatever 'dir' is",
					"'%s' in the paths of '%s' matches no file", pattern, command.Run)
			}
		}
	}
	return err
}

// adviseOnChecks suggests the settings that 'init' would write today and the config lacks, or returns "".
func (d *doctor) adviseOnChecks(ctx context.Context) (string, error) {
	if len(d.cfg.Checks) > 0 && d.cfg.Preflight {
		return "", nil
	}
	if len(d.cfg.Checks) > 0 {
		return fmt.Sprintf("add 'preflight: true' to %s, so that a broken branch costs no agent run; 'git ddx check' makes that test now", config.File), nil
	}
	proposal, err := propose(ctx, d.repo)
	if err != nil || len(proposal.Checks) == 0 {
		return fmt.Sprintf(`add your tests to %s, as in 'checks: ["make test"]'`, config.File), err
	}
	lines := proposal.Beyond(d.cfg).Lines()
	if !d.cfg.Preflight {
		lines = append(lines, "preflight: true")
	}
	return fmt.Sprintf("add '%s' to %s, then run 'git ddx check'", strings.Join(lines, "', '"), config.File), nil
}

func (d *doctor) plugins(ctx context.Context) error {
	installed, err := plugin.Installed(d.repo.Root)
	if err != nil {
		return err
	}
	names := []string{}
	for _, p := range installed {
		names = append(names, p.Name)
		update := fmt.Sprintf("run 'git ddx update %s'", p.Name)
		if p.Interrupted {
			d.say(Broken, update, "the installation of %s was interrupted", p.Name)
			continue
		}
		// No clone gets an ignored file. Any other may yet be committed, and a copy here would block that pull.
		wanted := p.Missing
		if !d.Fix {
			wanted, _ = d.repo.Ignored(ctx, p.Missing)
		}
		var restored []string
		if len(wanted) > 0 {
			if restored, err = plugin.Restore(ctx, d.repo, p.Name, wanted); err != nil {
				return err
			}
		}
		if len(restored) > 0 {
			d.say(Fixed, "", "restored %s of %s, such as %s", count(len(restored), "missing file"), p.Name, restored[0])
		}
		missing := slices.DeleteFunc(p.Missing, func(name string) bool { return slices.Contains(restored, name) })
		if len(missing) > 0 {
			if !d.Fix && !strings.HasPrefix(missing[0], config.Dir+"/") {
				update = "commit them in the clone that has them, or " + runFix
			}
			d.say(Warning, update, "%s lacks %s, such as %s", p.Name, count(len(missing), "file"), missing[0])
		}
	}
	if len(names) == 0 {
		names = append(names, "none; the built-in personas serve")
	}
	d.fine("%s", strings.Join(names, ", "))
	return nil
}

func (d *doctor) personas(context.Context) (err error) {
	d.library, err = personas.Open(d.repo.Root, d.LibraryPath)
	if err != nil || d.cfg == nil {
		return err
	}
	var needed, performers []string
	for _, b := range Bindings(d.cfg, d.library) {
		essential := b.Role == config.Implementer || b.Role == config.Reviewer
		switch {
		case b.Err != nil && (essential || b.Bound):
			d.fail(Broken, b.Err)
			needed = append(needed, b.Err.Error())
		case essential:
			performers = append(performers, fmt.Sprintf("%s: %s", b.Role, b.Persona))
		}
	}
	_, broken := d.library.Personas()
	for _, err := range broken {
		if !slices.Contains(needed, err.Error()) {
			d.fail(Warning, err)
		}
	}
	d.fine("%s", strings.Join(performers, ", "))
	return nil
}

func (d *doctor) agents(context.Context) error {
	if d.cfg == nil {
		return nil
	}
	tiers := Tiers(d.cfg)
	if len(tiers) == 0 {
		d.say(Broken, "install Claude Code, Codex, Gemini CLI or OpenCode, or add 'tiers' to "+config.File, "no coding agent is installed or configured")
	}
	var ready []string
	for _, tier := range tiers {
		settings := d.cfg.Harnesses[tier.Harness]
		if _, err := harness.Open(d.cfg, tier); err != nil {
			d.fail(Broken, err)
		} else if program := d.missingProgram(settings.Command + settings.ACP); program != "" {
			d.say(Broken, "install it or make it executable, or correct the harness in "+config.File,
				"harness '%s' runs '%s', which is not a program here", tier.Harness, program)
		}
		ready = append(ready, Describe(tier))
	}
	d.fine("%s", strings.Join(ready, ", "))
	return nil
}

// plainProgram matches a shell command's first word, if the shell would take it as it is.
var plainProgram = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*([\w./+-]+)(?:\s|$)`) })

// missingProgram returns the program that a shell command begins with, if it is certainly missing.
func (d *doctor) missingProgram(command string) string {
	builtin := strings.Fields(". case cd command echo eval exec exit export for if printf read set source test trap ulimit umask unset until while")
	match := plainProgram().FindStringSubmatch(command)
	if match == nil || slices.Contains(builtin, match[1]) {
		return ""
	}
	program := match[1]
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		if len(d.cfg.Setup) > 0 { // which may make it
			return ""
		}
		program = filepath.Join(d.repo.Root, program)
	}
	if _, err := exec.LookPath(program); err != nil {
		return match[1]
	}
	return ""
}
