// Package ask puts one question to a board's agent, and prints the answer. It lies apart from package remote, which
// the agent imports, because it reads the agent's status.
package ask

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/link/inbox"
	"jetlag/internal/onboard/agent"
	"jetlag/internal/onboard/remote"
	"jetlag/internal/onboard/top"
	"jetlag/internal/report/live"
	"jetlag/internal/sys/exitcode"
	"jetlag/internal/sys/termtext"
)

// Flags are those of the board's command, by name.
type Flags map[string]string

// Add makes a list of a flag that is repeated.
func (f Flags) Add(name, value string) {
	f[name] = strings.TrimPrefix(f[name]+","+strings.ReplaceAll(value, " ", ""), ",")
}

// Options is what the command line says besides the question's words.
type Options struct {
	Flags   Flags
	Out     string        // the folder for the files of get
	Timeout time.Duration // of silence
	Printer termtext.Printer
}

// A Question has been checked as far as that can be done without the board.
type Question struct {
	options Options
	name    string
	runs    []string // for get, the start of each id
}

// New takes a command and the words that follow it.
func New(name string, args []string, o Options) (*Question, error) {
	isQuery := slices.Contains([]string{"top", "status", "runs", "get"}, name) // the agent answers these itself
	switch {
	case isQuery && len(o.Flags) > 0 || name == "get" && o.Printer.JSON:
		return nil, fmt.Errorf("%s does not take these flags; see jetlag remote --help", name)
	case name == "get" && len(args) == 0:
		return nil, errors.New("give a run's id, or the start of it, as jetlag remote URL runs shows")
	case name == "get" || isQuery && len(args) == 0:
		return &Question{options: o, name: name, runs: args}, nil
	case name == "clocks" && len(args) == 0:
		name = "clocks show"
	case name == "clocks":
		name += " " + args[0]
		args = args[1:]
	}
	flags := Flags{}
	maps.Copy(flags, o.Flags)
	if name == remote.ClocksApply && len(args) == 1 {
		flags.Add("profile", args[0])
	} else if len(args) > 0 {
		return nil, fmt.Errorf("%.40s takes no %.40q: over a link, nothing can name a program or a file", name, args[0])
	}
	if o.Printer.JSON {
		flags["json"] = "true"
	}
	if err := remote.Check(name, flags); err != nil {
		return nil, err
	}
	o.Flags = flags
	return &Question{options: o, name: name}, nil
}

// Ask opens the link and prints the answer. If the board's command fails, the error is its exit code.
func (q *Question) Ask(ctx context.Context, to link.Link) error {
	caller, err := to.Dial(ctx)
	if err != nil {
		return err
	}
	defer caller.Close()
	err = q.askOf(ctx, remote.Client{
		Caller:   caller,
		RetryFor: q.options.Timeout,
		Say:      func(text string) { q.options.Printer.Warn(text) },
	})
	if errors.Is(err, context.Canceled) {
		return errors.New("interrupted")
	}
	return err
}

func (q *Question) askOf(ctx context.Context, board remote.Client) error {
	switch q.name {
	case "top":
		return top.Show(ctx, top.Remote(board), q.options.Printer)
	case "status":
		return q.showStatus(ctx, board)
	case "runs":
		return q.showRuns(ctx, board)
	case "get":
		return q.getRuns(ctx, board)
	}
	printer := q.options.Printer
	code, err := board.Do(ctx, q.name, q.options.Flags, [2]io.Writer{printer.Out, printer.Err})
	if err != nil {
		return err
	}
	return exitcode.Of(code)
}

// showStatus prints the board's own JSON, which may have keys that this version does not know.
func (q *Question) showStatus(ctx context.Context, board remote.Client) error {
	status, err := board.Status(ctx)
	if err != nil {
		return err
	}
	var known agent.Status
	if err := json.Unmarshal(status, &known); err != nil {
		return fmt.Errorf("the board's status cannot be read (%w): use the same version of jetlag at both ends", err)
	}
	return q.options.Printer.Result(status, known.Text)
}

func (q *Question) showRuns(ctx context.Context, board remote.Client) error {
	_, runs, err := board.Runs(ctx)
	if err != nil {
		return err
	}
	return q.options.Printer.Result(runs, runs.WriteText)
}

func (q *Question) getRuns(ctx context.Context, board remote.Client) (err error) {
	boardName, runs, err := board.Runs(ctx)
	if err != nil {
		return err
	}
	status := live.NewStatus(q.options.Printer)
	defer status.Close()
	box, err := inbox.Open(q.options.Out, func(a inbox.Arrival) {
		status.Show(fmt.Sprintf("%s: batch %d", a.Path, a.Batch.Seq))
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Close()) }()
	for _, start := range q.runs {
		id, err := runs.Find(start)
		if err != nil {
			return err
		}
		if err := board.Get(ctx, boardName, id, box); err != nil {
			return err
		}
		status.Result("received " + box.Path(boardName, id))
	}
	return nil
}
