// Command jetlag-hub collects a fleet's runs, and serves a page and metrics.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"jetlag/cmd/internal/cli"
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

// dataDir makes the folder if need be. By default it is the same wherever a command is given, so that enrol finds its hub.
func dataDir(c *cobra.Command) (string, error) {
	dir := c.Flag("data").Value.String()
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil && os.Getenv("XDG_STATE_HOME") == "" {
			return "", errors.New("there is no home folder: give --data DIR")
		}
		dir = filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "jetlag-hub")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("%w: give --data a folder that you may write to", err)
	}
	return dir, nil
}

func say(text string) { fmt.Fprintln(os.Stderr, termtext.Printable(text)) }
