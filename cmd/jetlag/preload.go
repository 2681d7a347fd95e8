package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"jetlag/internal/onboard/recipe"
)

func preloadCommand() *cobra.Command {
	var systemd, compose bool
	c := &cobra.Command{
		Use:   "preload",
		Short: "Print what a service or a container needs to be recorded",
		Long: `Print the path of the library that a program needs in LD_PRELOAD, so that the
agent or jetlag watch --pid can record it. The library sleeps until one of them
is there. JETLAG_OFF=1, or the file /etc/jetlag/off, switches it off.`,
		Example: `  LD_PRELOAD=$(jetlag preload) ./robot
  jetlag preload --systemd    # paste it into: sudo systemctl edit robot
  jetlag preload --compose    # paste it into a service of compose.yaml`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			r, err := recipe.Find()
			switch {
			case err != nil:
			case systemd:
				_, err = fmt.Print(r.Systemd())
			case compose:
				_, err = fmt.Print(r.Compose())
			default:
				_, err = fmt.Println(r.Library)
			}
			return err
		},
	}
	c.Flags().BoolVar(&systemd, "systemd", false, "print a drop-in for a systemd unit")
	c.Flags().BoolVar(&compose, "compose", false, "print the lines for a service of docker compose")
	c.MarkFlagsMutuallyExclusive("systemd", "compose")
	return c
}
