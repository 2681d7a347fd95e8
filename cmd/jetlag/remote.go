package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"jetlag/internal/link/inbox"
	"jetlag/internal/link/linkurl"
	"jetlag/internal/onboard/agent"
	"jetlag/internal/onboard/remote"
	"jetlag/internal/report/textreport"
)

type remoteFlags struct {
	options  map[string]string // for the board's command
	json     bool
	out      string
	patience time.Duration
}

func remoteCommand() *cobra.Command {
	f := remoteFlags{options: map[string]string{}, patience: 30 * time.Second}
	c := &cobra.Command{
		Use:   "remote URL COMMAND",
		Short: "Ask a board's agent, over a serial line or a hub",
		Example: `  jetlag remote serial:/dev/ttyUSB0 doctor
  jetlag remote serial:/dev/ttyUSB0 get 3f1b --out runs
  jetlag remote nats://hub:4222/bot-7 sweep --budget 500us
  jetlag remote agent status`,
		RunE: f.run,
	}
	flags := c.Flags()
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.StringVar(&f.out, "out", ".", "the `DIR` for the files of get")
	durationFlag(flags, &f.patience, "timeout", time.Second, "give up after this much silence (default 30s)")
	commands := []textreport.Block{
		{Label: "doctor", Text: "the board's health"},
		{Label: "status", Text: "the agent's link, spool and pipeline"},
		{Label: "runs", Text: "the runs in its spool"},
		{Label: "get RUN", Text: "fetch a run, by the start of its id"},
		{}, {Text: "If the agent's configuration has allow_control = true, also these:"}, {},
		{Label: "clocks", Text: "show, list, restore, or apply [PROFILE] with --gpu --emc --cpu-clock. A profile is undone once the link stays silent."},
	}
	for _, command := range remote.Commands {
		if command.Measures {
			commands = append(commands, textreport.Block{Label: command.Name, Text: "with --" + strings.Join(command.Options, " --")})
		}
		for _, name := range command.Options {
			if flags.Lookup(name) == nil {
				flag := flags.VarPF(parsed{"VALUE", func(value string) error { return f.setOption(name, value) }}, name, "", "")
				flag.Hidden = true
				if name == "dry-run" {
					flag.NoOptDefVal = "true"
				}
			}
		}
	}
	var help strings.Builder
	_ = textreport.Layout(&help, commands...) // a builder takes all
	c.Long = "Ask the agent at the other end of a link. The commands are:\n\n" + help.String()
	return c
}

// setOption makes a list of a flag that is repeated.
func (f *remoteFlags) setOption(name, value string) error {
	f.options[name] = strings.TrimPrefix(f.options[name]+","+strings.ReplaceAll(value, " ", ""), ",")
	return nil
}

// A question is asked once the link is open.
type question func(context.Context, remote.Client) error

func (f *remoteFlags) run(c *cobra.Command, args []string) error {
	if len(args) < 2 {
		return errors.New("give a link and a command, as in jetlag remote serial:/dev/ttyUSB0 doctor")
	}
	to, err := linkurl.Parse(args[0])
	if err != nil {
		return err
	} else if c.Flags().Changed("out") && args[1] != "get" {
		return errors.New("only get takes --out: the run of a probe or a sweep goes to the board's spool, where get finds it")
	}
	ask, err := f.question(args[1], args[2:])
	if err != nil {
		return err
	}
	ctx := untilSignal()
	caller, err := to.Dial(ctx)
	if err != nil {
		return err
	}
	defer caller.Close()
	if err = ask(ctx, remote.Client{Caller: caller, RetryFor: f.patience, Say: func(text string) { warn(text) }}); errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	}
	return err
}

// question checks a command as far as that can be done without the board.
func (f *remoteFlags) question(name string, args []string) (question, error) {
	own, isOwn := map[string]question{"status": f.status, "runs": f.runs, "get": f.get(args)}[name]
	switch {
	case isOwn && len(f.options) > 0 || name == "get" && f.json:
		return nil, fmt.Errorf("%s does not take these flags; see jetlag remote --help", name)
	case name == "get" && len(args) == 0:
		return nil, errors.New("give a run's id, or the start of it, as jetlag remote URL runs shows")
	case name == "get" || isOwn && len(args) == 0:
		return own, nil
	case name == "clocks" && len(args) == 0:
		name = "clocks show"
	case name == "clocks":
		name = name + " " + args[0]
		args = args[1:]
	}
	if name == remote.ClocksApply && len(args) == 1 {
		_ = f.setOption("profile", args[0]) // it takes any
	} else if len(args) > 0 {
		return nil, fmt.Errorf("%.40s takes no %.40q: over a link, nothing can name a program or a file", name, args[0])
	}
	if f.json {
		f.options["json"] = "true"
	}
	return func(ctx context.Context, board remote.Client) error {
		exit, err := board.Do(ctx, name, f.options, [2]io.Writer{os.Stdout, os.Stderr})
		if err == nil && exit != 0 {
			return exitStatus(exit)
		}
		return err
	}, remote.Check(name, f.options)
}

func (f *remoteFlags) status(ctx context.Context, board remote.Client) error {
	status, err := board.Status(ctx)
	if err != nil {
		return err
	}
	var known agent.Status
	if err := json.Unmarshal(status, &known); err != nil {
		return fmt.Errorf("the board's status cannot be read (%w): use the same version of jetlag at both ends", err)
	}
	return printEither(f.json, status, known.Text)
}

func (f *remoteFlags) runs(ctx context.Context, board remote.Client) error {
	_, runs, err := board.Runs(ctx)
	if err != nil {
		return err
	}
	return printEither(f.json, runs, runs.WriteText)
}

func (f *remoteFlags) get(starts []string) question {
	return func(ctx context.Context, board remote.Client) (err error) {
		name, runs, err := board.Runs(ctx)
		if err != nil {
			return err
		}
		status := newStatusLine()
		defer status.close()
		box, err := inbox.Open(f.out, func(a inbox.Arrival) { status.show(fmt.Sprintf("%s: batch %d", a.Path, a.Batch.Seq)) })
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, box.Close()) }()
		for _, start := range starts {
			id, err := runs.Find(start)
			if err == nil {
				err = board.Get(ctx, name, id, box)
			}
			if err != nil {
				return err
			}
			status.result("received " + box.Path(name, id))
		}
		return nil
	}
}
