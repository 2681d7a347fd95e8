package main

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"jetlag/cmd/internal/cli"
	"jetlag/internal/link/linkurl"
	"jetlag/internal/onboard/remote"
	"jetlag/internal/onboard/remote/ask"
	"jetlag/internal/report/block"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/interrupt"
	"jetlag/internal/sys/termtext"
)

func remoteCommand() *cobra.Command {
	o := ask.Options{Flags: ask.Flags{}, Timeout: 30 * time.Second, Printer: termtext.Standard()}
	c := &cobra.Command{
		Use:   "remote URL COMMAND",
		Short: "Ask a board's agent, over a serial line or a hub",
		Long:  remoteHelp(),
		Example: `  jetlag remote serial:/dev/ttyUSB0 doctor
  jetlag remote serial:/dev/ttyUSB0 get 3f1b --out runs
  jetlag remote nats://hub:4222/bot-7 sweep --budget 500us
  jetlag remote agent status`,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("give a link and a command, as in jetlag remote serial:/dev/ttyUSB0 doctor")
			}
			to, err := linkurl.Parse(args[0])
			if err != nil {
				return err
			}
			if c.Flags().Changed("out") && args[1] != "get" {
				return errors.New("only get takes --out: " +
					"the run of a probe or a sweep goes to the board's spool, where get finds it")
			}
			question, err := ask.New(args[1], args[2:], o)
			if err != nil {
				return err
			}
			return question.Ask(interrupt.Catch(), to)
		},
	}
	flags := c.Flags()
	flags.BoolVar(&o.Printer.JSON, "json", false, "print JSON")
	flags.StringVar(&o.Out, "out", ".", "the `DIR` for the files of get")
	durationFlag(flags, &o.Timeout, "timeout", time.Second, "give up after this much silence (default 30s)")
	for _, command := range remote.Commands {
		for _, name := range command.Options {
			if flags.Lookup(name) == nil {
				forwardedFlag(flags, o.Flags, name)
			}
		}
	}
	return c
}

// forwardedFlag is one of the board's command. It is hidden, because the help lists it with that command.
func forwardedFlag(flags *pflag.FlagSet, forwarded ask.Flags, name string) {
	isList := slices.Contains([]string{"sections", "profile", "profiles", "gpu", "emc", "cpu-clock"}, name)
	flag := flags.VarPF(parsed{"VALUE", func(value string) error {
		if !isList {
			delete(forwarded, name)
		}
		forwarded.Add(name, value)
		return nil
	}}, name, "", "")
	flag.Hidden = true
	if isList {
		cli.MarkList(flags, name)
	}
	if name == "dry-run" {
		flag.NoOptDefVal = "true"
	}
}

func remoteHelp() string {
	commands := []block.Block{
		block.Field{Label: "doctor", Text: "the board's health"},
		block.Field{Label: "top", Text: "the board now: its pipelines, chains and sensors"},
		block.Field{Label: "status", Text: "the agent's link, spool and pipeline"},
		block.Field{Label: "runs", Text: "the runs in its spool"},
		block.Field{Label: "get RUN", Text: "fetch a run, by the start of its id"},
		block.Gap{},
		block.Paragraph("If the agent's configuration has allow_control = true, also these:"),
		block.Gap{},
		block.Field{Label: "clocks", Text: "show, list, restore, or apply [PROFILE] with --gpu --emc --cpu-clock. " +
			"A profile is undone once the link stays silent."},
	}
	for _, command := range remote.Commands {
		if command.Measures {
			options := "with --" + strings.Join(command.Options, " --")
			commands = append(commands, block.Field{Label: command.Name, Text: options})
		}
	}
	return "Ask the agent at the other end of a link. The commands are:\n\n" + textreport.String(commands...)
}
