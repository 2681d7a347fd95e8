package main

import (
	"errors"

	"github.com/spf13/cobra"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/onboard/clocks"
	"jetlag/internal/sys/termtext"
)

type clocksFlags struct {
	setting clocks.Setting
	printer termtext.Printer
}

func clocksCommand() *cobra.Command {
	f := &clocksFlags{printer: termtext.Standard()}
	show := &cobra.Command{
		Use:   "show",
		Short: "Show the board's clocks and sensors",
		Args:  cobra.NoArgs,
		RunE:  f.show,
	}
	list := &cobra.Command{
		Use:   "list",
		Short: "List the profiles, and each clock's steps",
		Args:  cobra.NoArgs,
		RunE:  f.list,
	}
	apply := &cobra.Command{
		Use:   "apply [PROFILE]",
		Short: "Set clocks until they are restored",
		Long: `Set clocks until jetlag clocks restore, or a reboot. PROFILE is a name that
jetlag clocks list shows, or a TOML file. Clocks that it does not name stay.
With --persist, each boot sets them again, unless a boot crashes soon after.`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.apply,
	}
	restore := &cobra.Command{
		Use:   "restore",
		Short: "Return to the clocks before the first apply",
		Args:  cobra.NoArgs,
		RunE:  f.restore,
	}
	boot := &cobra.Command{
		Use:   "boot",
		Short: "Apply the persisted profile; jetlag-clocks.service runs this",
		Args:  cobra.NoArgs,
		RunE:  f.boot,
	}
	c := &cobra.Command{
		Use:   "clocks",
		Short: "Read and set the board's clocks",
		Example: `  jetlag clocks show
  jetlag clocks apply max --dry-run
  sudo jetlag clocks apply --gpu 852MHz
  sudo jetlag clocks apply mode:15W --persist
  sudo jetlag clocks restore`,
		Args: cobra.NoArgs,
		RunE: f.show,
	}
	frequencyFlags(apply.Flags(), &f.setting)
	apply.Flags().BoolVar(&f.setting.Persist, "persist", false, "also set them at each boot")
	dryRunFlag(restore.Flags(), &f.setting)
	boardFlags(c.PersistentFlags(), &f.setting.Controller, journalDir)
	c.PersistentFlags().BoolVar(&f.printer.JSON, "json", false, "print JSON")
	c.AddCommand(show, list, apply, restore, boot)
	return c
}

func (f *clocksFlags) show(*cobra.Command, []string) error {
	return clocks.Show(f.printer, f.setting.Controller, cli.Version())
}

func (f *clocksFlags) list(*cobra.Command, []string) error {
	return clocks.List(f.printer, f.setting.Controller, cli.Version())
}

func (f *clocksFlags) apply(_ *cobra.Command, args []string) error {
	f.setting.Grid.Profiles = args
	if f.setting.Grid.IsEmpty() {
		return errors.New("give a profile or a clock, such as max or --gpu 852MHz; " +
			"jetlag clocks list shows the choices")
	}
	return clocks.Apply(f.printer, f.setting)
}

func (f *clocksFlags) restore(*cobra.Command, []string) error {
	return clocks.Restore(f.printer, f.setting)
}

func (f *clocksFlags) boot(*cobra.Command, []string) error {
	return clocks.Boot(f.printer, f.setting)
}
