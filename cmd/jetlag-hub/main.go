// Command jetlag-hub collects a fleet's runs, and serves a page and metrics.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/hub/service"
	"jetlag/internal/sys/termtext"
)

const exitError = 2

func main() {
	root := serveCommand()
	cli.Prepare(root)
	root.PersistentFlags().String("data", "", "the `DIR` for batches and members (default ~/.local/state/jetlag-hub)")
	root.AddCommand(enrolCommand(), revokeCommand(), membersCommand())
	if err := root.Execute(); err != nil {
		cli.Complain("jetlag-hub", err)
		os.Exit(exitError)
	}
}

func dataDir(c *cobra.Command) (string, error) { return service.DataDir(c.Flag("data").Value.String()) }

func say(text string) { fmt.Fprintln(os.Stderr, termtext.Message(text)) }
