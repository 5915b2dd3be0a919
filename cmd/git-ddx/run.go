package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/app"
	"github.com/git-ddx/git-ddx/cmd/git-ddx/internal/ui"
	"github.com/git-ddx/git-ddx/exec"
	"github.com/git-ddx/git-ddx/exec/worker"
)

const maxPrompt = 4 << 20

func newRunCmd(c *cli) *cobra.Command {
	f := newRunFlags()
	var call exec.Call
	var file string
	cmd := &cobra.Command{
		Use:     "run",
		GroupID: groupWork,
		Short:   "Call an agent once, with no bead",
		Long: `Call an agent once and print its answer. It works in your own checkout, with no
worktree, claim, check or review. The prompt is --text, --prompt or standard input.`,
		Example: `  git ddx run --read-only --text "Explain how the config is loaded"
  git diff | git ddx run --read-only --persona code-reviewer`,
		Args: needs(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			p, err := f.open(c, cmd)
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("text") {
				if call.Prompt, err = readPrompt(file); err != nil {
					return err
				}
			}
			if strings.TrimSpace(call.Prompt) == "" {
				return app.Usagef("the prompt is empty")
			}
			call.Dir = p.Repo.Root
			reply, err := exec.Run(cmd.Context(), p, call, f.options, c.notices())
			if err != nil {
				return err
			}
			return c.printReply(reply, f.json)
		},
	}
	f.bindAgent(cmd)
	flags := cmd.Flags()
	flags.StringVar(&call.Prompt, "text", "", "the prompt")
	flags.StringVar(&file, "prompt", "", "read the prompt from `file`")
	flags.StringVar(&call.Persona, "persona", "", "put this persona before the prompt, and use its power")
	flags.BoolVar(&call.ReadOnly, "read-only", false, "deny the agent the tools that change files")
	cmd.MarkFlagsMutuallyExclusive("text", "prompt")
	return cmd
}

func readPrompt(file string) (string, error) {
	in := os.Stdin
	if file != "" && file != "-" {
		var err error
		if in, err = os.Open(file); err != nil {
			return "", fmt.Errorf("cannot read the prompt: %w", err)
		}
		defer func() { _ = in.Close() }()
	} else if ui.NewStream(in).TTY && file == "" {
		return "", app.Usagef("give a prompt with --text, --prompt or standard input")
	}
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(in, maxPrompt+1), unicode.BOMOverride(transform.Nop)))
	if len(text) > maxPrompt {
		return "", errors.New("the prompt is longer than the limit of 4 MiB")
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n"), err
}

func (c *cli) printReply(reply exec.Reply, asJSON bool) error {
	if asJSON {
		if err := c.out.JSON(reply); err != nil {
			return err
		}
	} else {
		c.printText(reply.Answer)
		c.notef("%s, %s", tierName(reply.Harness, reply.Model, reply.Power), describeCost(reply.CostUSD, reply.UnbilledUSD, reply.CostUnknown))
	}
	if reply.Err != nil {
		return c.stopped(worker.StopReason(reply.Fault), reply.Err)
	}
	return nil
}
