package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/internal/link/agentsock"
	"jetlag/internal/onboard/agent"
	"jetlag/internal/record"
	"jetlag/internal/sys/termtext"
	"jetlag/profiles"
)

type agentFlags struct {
	config string
	check  bool
	board  boardFlags
	link   linkFlags
	labels map[string]string
}

func agentCommand() *cobra.Command {
	var f agentFlags
	c := &cobra.Command{
		Use:   "agent",
		Short: "Record without end, as a service",
		Long: `Record the board's sensors without end, and the frames of any jetlag watch on
it, in a bounded spool that survives a power cut. Unless its configuration says
so, the agent puts no work on the GPU and sends nothing anywhere.`,
		Example: `  sudo systemctl enable --now jetlag-agent
  sudo jetlag agent --to serial:/dev/ttyTHS1
  jetlag agent --config agent.toml --check
  jetlag remote agent status`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New("agent takes no argument: give --config FILE, or ask a running one with jetlag remote agent status")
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
	f.link.addFlags(c.Flags(), "send all that is recorded")
	labelFlag(c.Flags(), &f.labels)
	f.board.addPlaceFlags(c.Flags())
	c.Flags().Lookup("state-dir").Usage = "the `DIR` of the spool and the clock journal (default " + profiles.DefaultStateDir + ")"
	return c
}

func (f *agentFlags) run() error {
	config, err := f.readConfig()
	if err != nil {
		return err
	}
	config.To = cmp.Or(f.link.to, config.To)
	config.Board = cmp.Or(f.link.board, config.Board)
	maps.Copy(config.Labels, f.labels)
	socket, err := agentsock.Parse("")
	if err = cmp.Or(err, record.CheckLabels(config.Labels)); err != nil {
		return err
	} else if f.check {
		return config.Text(os.Stdout)
	}
	// With more, most of its time goes to threads that wake only to look for work.
	runtime.GOMAXPROCS(1)
	// A log that has gone away must not end the recording.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := whileNoSignal()
	defer stop()
	return agent.Run(ctx, agent.Options{
		Config: config, Clocks: f.board.Controller, Socket: socket, Version: version(),
		Log: func(text string) { fmt.Fprintln(os.Stderr, termtext.Printable(text)) },
	})
}

// readConfig takes a missing default file for an empty one.
func (f *agentFlags) readConfig() (agent.Config, error) {
	path := cmp.Or(f.config, filepath.Join(f.board.Root, agent.DefaultConfig))
	file, err := os.Open(path)
	if f.config == "" && errors.Is(err, fs.ErrNotExist) {
		return agent.Defaults(), nil
	} else if err != nil {
		return agent.Config{}, fmt.Errorf("reading the configuration: %w", err)
	}
	defer file.Close()
	config, err := agent.ReadConfig(file)
	if err != nil {
		return config, fmt.Errorf("%s: %w", path, err)
	} else if err := checkRunFlags(config.Pipeline.Args()); err != nil {
		return config, fmt.Errorf("%s: pipeline, whose settings are flags of jetlag run: %w", path, err)
	}
	return config, nil
}

// checkRunFlags refuses at the start what would otherwise fail at each restart.
func checkRunFlags(args []string) error {
	f := newRunFlags()
	flags := pflag.NewFlagSet("run", pflag.ContinueOnError)
	f.addPipelineFlags(flags)
	if err := flags.Parse(args); err != nil {
		return err
	} else if err := f.check(flags); err != nil || f.events != "" {
		return err // a recording may be on a disk that comes later
	}
	return f.readInput(nil)
}
