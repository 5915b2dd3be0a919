package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec/setup"
	"github.com/git-ddx/git-ddx/gitstore"
	"github.com/git-ddx/git-ddx/gitstore/config"
	"github.com/git-ddx/git-ddx/gitstore/hint"
	"github.com/git-ddx/git-ddx/personas"
	"github.com/git-ddx/git-ddx/personas/plugin"
)

func newInstallCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "install SOURCE",
		GroupID: groupProject,
		Short:   "Add a plugin of personas, patterns and skills to the project",
		Long: `Add a plugin to the project. SOURCE is a git URL with an optional @branch, @tag
or @commit, a folder, or a name: 'helix', or 'ddx' for the default library.

The files are copied under .ddx/, .agents/ and .claude/, and the commit is pinned
in .ddx/plugins.lock. None of the plugin's code is run, and no file that you wrote
or changed is overwritten. Commit the result, and every clone has the plugin.`,
		Example: `  git ddx install helix
  git ddx install https://example.com/team/personas.git@v1.2
  git ddx install ../my-plugin`,
		Args: needs("SOURCE"),
		RunE: func(cmd *cobra.Command, args []string) error {
			repo, err := c.initialised(cmd.Context())
			if err != nil {
				return err
			}
			source, err := plugin.ParseSource(repo.Root, args[0])
			if err != nil {
				return err
			}
			done, err := plugin.Install(cmd.Context(), repo, source)
			if err != nil {
				return err
			}
			c.reportInstall(done)
			c.afterPluginChange(repo, done)
			return nil
		},
	}
}

func newUpdatePluginsCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "update [PLUGIN...]",
		GroupID: groupProject,
		Short:   "Bring plugins up to date, and keep your changes to them",
		Long: `Install the named plugins, or all of them, again from their sources. One that was
installed at a branch follows it; one at a tag or commit stays there until you
install it at another. Missing files come back, and files that you changed stay.`,
		RunE: func(cmd *cobra.Command, names []string) error {
			repo, err := c.initialised(cmd.Context())
			if err != nil {
				return err
			}
			if len(names) == 0 {
				installed, err := plugin.Installed(repo.Root)
				if err != nil {
					return err
				}
				for _, p := range installed {
					names = append(names, p.Name)
				}
			}
			if len(names) == 0 {
				c.notef("No plugins are installed.")
			}
			var updated []plugin.Outcome
			var failure error
			for _, name := range names {
				done, err := plugin.Update(cmd.Context(), repo, name)
				switch {
				case cmd.Context().Err() != nil:
					return cmd.Context().Err()
				case err != nil:
					c.fail(err)
					failure = exitError
				default:
					c.reportInstall(done)
					updated = append(updated, done)
				}
			}
			c.afterPluginChange(repo, updated...)
			return failure
		},
	}
}

func newUninstallCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "uninstall PLUGIN",
		GroupID: groupProject,
		Short:   "Remove a plugin, except for the files that you changed",
		Args:    needs("PLUGIN"),
		RunE: func(cmd *cobra.Command, args []string) error {
			repo, err := c.initialised(cmd.Context())
			if err != nil {
				return err
			}
			done, err := plugin.Uninstall(cmd.Context(), repo, args[0])
			if err != nil {
				return err
			}
			c.notef("Removed %s (%s).", done.Name, ui.Count(len(done.Removed), "file"))
			c.reportLeftOut(done)
			c.afterPluginChange(repo, done)
			return nil
		},
	}
}

func newInstalledCmd(c *cli) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "installed",
		GroupID: groupProject,
		Short:   "List the project's plugins",
		Args:    needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			repo, err := c.initialised(cmd.Context())
			if err != nil {
				return err
			}
			installed, err := plugin.Installed(repo.Root)
			switch {
			case err != nil:
				return err
			case asJSON:
				return c.out.JSON(installed)
			case len(installed) == 0:
				c.notef("No plugins are installed.")
				return nil
			}
			var rows [][]string
			for _, p := range installed {
				rows = append(rows, []string{
					c.out.Paint(ui.Bold, ui.Line(p.Name)), cmp.Or(ui.Line(p.Version), "-"), cmp.Or(ui.Line(p.Commit.Short()), "-"),
					pluginFiles(p), ui.Line(p.Origin()),
				})
			}
			c.titledTable([]string{"PLUGIN", "VERSION", "COMMIT", "FILES", "SOURCE"}, rows)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, which names the changed and missing files")
	return cmd
}

func pluginFiles(p plugin.Status) string {
	var states []string
	if len(p.Changed) > 0 {
		states = append(states, fmt.Sprintf("%d changed", len(p.Changed)))
	}
	if len(p.Missing) > 0 {
		states = append(states, fmt.Sprintf("%d missing", len(p.Missing)))
	}
	return cmp.Or(strings.Join(states, ", "), "intact")
}

func pluginRelease(p plugin.Plugin) string {
	release := ui.Line(p.Name + " " + p.Version)
	if p.Commit != "" {
		release += " at " + p.Commit.Short()
	}
	return release
}

func pluginChanged(done plugin.Outcome) bool {
	return done.Before == nil || *done.Before != done.Plugin || len(done.Written)+len(done.Removed) > 0
}

func (c *cli) reportInstall(done plugin.Outcome) {
	switch {
	case done.Before == nil:
		c.notef("Installed %s (%s).", pluginRelease(done.Plugin), ui.Count(len(done.Written), "file"))
	case pluginChanged(done):
		c.notef("Updated to %s (%s written, %d removed).", pluginRelease(done.Plugin), ui.Count(len(done.Written), "file"), len(done.Removed))
		if done.Before.Location != done.Location {
			c.Warn(fmt.Sprintf("this replaced the plugin of the same name from %s", done.Before.Origin()))
		}
	default:
		c.notef("%s is up to date.", pluginRelease(done.Plugin))
	}
	c.reportLeftOut(done)
}

func (c *cli) reportLeftOut(done plugin.Outcome) {
	for _, file := range done.Kept {
		c.Warn(fmt.Sprintf("kept your version of %s", file))
	}
	for _, note := range done.Notes {
		c.Warn(note)
	}
}

// afterPluginChange says what to commit, and what the change has left without a persona.
func (c *cli) afterPluginChange(repo *gitstore.Repo, outcomes ...plugin.Outcome) {
	if !slices.ContainsFunc(outcomes, pluginChanged) {
		return
	}
	if library, err := personas.Open(repo.Root, c.settings.LibraryPath); err != nil {
		c.Warn(err.Error())
	} else if cfg, err := config.Load(repo.Root, c.settings.ConfigFile); err == nil {
		for _, b := range setup.Bindings(cfg, library) {
			if b.Err != nil {
				c.Warn(b.Err.Error())
				c.hintf("%s", hint.Of(b.Err))
			}
		}
	}
	var files []string
	for _, done := range outcomes {
		files = slices.Concat(files, done.Written, done.Removed)
	}
	c.hintCommit(files)
}

// hintCommit asks for the changed files outside .ddx/ to be committed, since 'work' commits only that folder.
func (c *cli) hintCommit(files []string) {
	var folders []string
	for _, file := range files {
		if parts := strings.Split(file, "/"); parts[0] != config.Dir {
			folders = append(folders, parts[0]+"/"+parts[1]+"/")
		}
	}
	slices.Sort(folders)
	if len(folders) > 0 {
		c.hintf("commit %s yourself; 'git ddx work' commits only .ddx/", strings.Join(slices.Compact(folders), " and "))
	}
}
