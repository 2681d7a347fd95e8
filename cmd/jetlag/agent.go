package main

import (
	"cmp"
	"errors"
	"maps"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/link"
	"jetlag/internal/onboard/agent"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline/events"
	"jetlag/profiles"
)

type agentFlags struct {
	config string
	check  bool
	board  profiles.Controller
	to     link.Link
	name   string // to send under
	labels map[string]string
}

func agentCommand() *cobra.Command {
	var f agentFlags
	c := &cobra.Command{
		Use:   "agent",
		Short: "Record without end, as a service",
		Long: `Record the board's sensors without end, and the frames of each program that has
jetlag's preload or runs under jetlag watch, in a bounded spool that survives a
power cut. Unless its configuration says so, the agent puts no work on the GPU
and sends nothing anywhere. SIGHUP has it read its budgets file again.`,
		Example: `  sudo systemctl enable --now jetlag-agent
  sudo jetlag agent --to serial:/dev/ttyTHS1
  jetlag agent --config agent.toml --check
  jetlag remote agent status`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("agent takes no argument: " +
					"give --config FILE, or ask a running one with jetlag remote agent status")
			}
			return nil
		},
		RunE: func(c *cobra.Command, _ []string) error {
			if c.Flags().Changed("config") && f.config == "" {
				return errors.New("--config is empty: give it a file")
			}
			return f.run()
		},
	}
	c.Flags().SortFlags = false
	c.Flags().StringVar(&f.config, "config", "", "the TOML `FILE` (default "+agent.DefaultConfig+")")
	c.Flags().BoolVar(&f.check, "check", false, "say what the configuration means, and start nothing")
	linkFlags(c.Flags(), &f.to, &f.name, "send all that is recorded")
	labelFlag(c.Flags(), &f.labels)
	boardFlags(c.Flags(), &f.board, "the `DIR` of the spool and the clock journal")
	return c
}

func (f *agentFlags) run() error {
	config, err := agent.LoadConfig(f.config, f.board.Root, checkRunFlags)
	if err != nil {
		return err
	}
	config.To = cmp.Or(f.to, config.To)
	config.Board = cmp.Or(f.name, config.Board)
	maps.Copy(config.Labels, f.labels)
	if err := record.CheckLabels(config.Labels); err != nil {
		return err
	}
	if f.check && config.Budgets.Err != nil {
		return config.Budgets.Err
	}
	if f.check {
		return config.Text(os.Stdout)
	}
	return agent.Serve(agent.Options{
		Config:  config,
		Clocks:  f.board,
		Version: cli.Version(),
		Log:     termtext.Standard().Say,
	})
}

// checkRunFlags refuses at the agent's start what would otherwise fail at each restart of its pipeline.
func checkRunFlags(args []string) error {
	f := newRunFlags()
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	f.addPipelineFlags(flags)
	f.addSourceFlag(flags)
	if err := flags.Parse(args); err != nil {
		return err
	}
	if err := f.settle(flags); err != nil {
		return err
	}
	if f.Events == events.Stdin {
		return errors.New("events: the agent has no standard input, so give the path of a FIFO")
	}
	if f.Events != "" {
		return nil // a recording may be on a disk that is mounted later
	}
	return f.ReadInput()
}
