package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
)

// Cobra's scripts complete 'git-ddx'. These additions serve the alias, and git's own completion.
const (
	bashBridge = `
complete -o default -F __start_git-ddx ddx

# Git's completion calls this for 'git ddx', with words, cword and cur set for the whole line.
_git_ddx() {
    local at=${__git_cmd_idx:-1} program out directive
    printf -v program '%q ' git ${__git_C_args:+"${__git_C_args[@]}"} ddx
    local words=("$program" "${words[@]:at+1:cword-at}")
    COMPREPLY=()
    compopt +o nospace +o bashdefault 2>/dev/null
    __git-ddx_get_completion_results
    __git-ddx_process_completion_results
}
`
	zshHeader = "#compdef git-ddx ddx\n#description work through tasks with coding agents\ncompdef _git-ddx git-ddx ddx\n"
	// Fish 3.6.0 fails to add the last line itself, so scripts/install.sh has it read at start-up.
	fishBridge = `
complete -c ddx --wraps git-ddx
complete -c git -f -n '__fish_git_using_command ddx' -a '(__fish_git_complete_custom_command ddx)'
`
)

func newCompletionCmd(c *cli) *cobra.Command {
	return &cobra.Command{
		Use:     "completion SHELL",
		GroupID: groupProject,
		Short:   "Print the completion script for bash, zsh or fish",
		Long: `Print the script that completes commands, flags, beads and personas in bash, zsh
or fish. 'make install' and the packages already put it where the shell looks.`,
		Example:   "  source <(git ddx completion bash)",
		Args:      needs("SHELL"),
		ValidArgs: []string{"bash", "zsh", "fish"},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var script strings.Builder
			switch args[0] {
			case "bash":
				err = cmd.Root().GenBashCompletionV2(&script, true)
				c.out.Printf("%s%s", script.String(), bashBridge)
			case "zsh":
				err = cmd.Root().GenZshCompletion(&script)
				// Under zsh's completion of git the first word is 'ddx', which need not be a program of ours.
				c.out.Printf("%s", strings.NewReplacer(
					"#compdef git-ddx\ncompdef _git-ddx git-ddx\n", zshHeader, "${words[1]} __complete", "git-ddx __complete",
				).Replace(script.String()))
			case "fish":
				err = cmd.Root().GenFishCompletion(&script, true)
				c.out.Printf("%s%s", script.String(), fishBridge)
			default:
				err = app.Usagef("SHELL must be bash, zsh or fish, not '%s'", args[0])
			}
			return err
		},
	}
}
