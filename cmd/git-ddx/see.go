package main

import "github.com/spf13/cobra"

// seeCommands are those that show what workers are doing and have done.
func seeCommands(*app) []*cobra.Command { return nil }
