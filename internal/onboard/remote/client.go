package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const (
	// cancelTimeout is how long an interrupted command is given to end, and to send the rest of its output.
	cancelTimeout = 8 * time.Second
	retryEvery    = time.Second / 2
)

// Client is the station's end.
type Client struct {
	Caller link.Caller
	// RetryFor is how long a command that has begun outlasts a broken link.
	RetryFor time.Duration
	Say      func(string)
}

func (c Client) ask(ctx context.Context, r request) (reply, error) {
	r.Version = version
	data, _ := json.Marshal(r) // its types all have a form in JSON
	data, err := c.Caller.Call(ctx, data)
	if err != nil {
		return reply{}, err
	}
	return parseReply(data)
}

// askWithRetries is for the requests that do no harm if they come twice.
func (c Client) askWithRetries(ctx context.Context, r request) (reply, error) {
	deadline := time.Now().Add(c.RetryFor)
	for try := 0; ; try++ {
		answer, err := c.ask(ctx, r)
		_, refused := errors.AsType[refusal](err)
		if err == nil || refused || ctx.Err() != nil || time.Now().After(deadline) {
			return answer, err
		}
		if try == 0 {
			c.Say(err.Error() + "; trying again")
		}
		mono.Sleep(ctx, retryEvery) // if the context ends, the next try returns the error
	}
}

// Status returns what the agent says of itself, as JSON.
func (c Client) Status(ctx context.Context) (json.RawMessage, error) {
	answer, err := c.ask(ctx, request{Command: askStatus})
	return answer.Status, err
}

// Runs returns the board's name, and the latest runs in its spool.
func (c Client) Runs(ctx context.Context) (board string, _ *Runs, _ error) {
	answer, err := c.ask(ctx, request{Command: askRuns})
	if err == nil && answer.Runs == nil {
		err = errors.New("the board's reply has no runs")
	}
	return answer.Board, answer.Runs, err
}

// Get stores what the board has of a run, and the inbox lacks.
func (c Client) Get(ctx context.Context, board, run string, to link.Inbox) error {
	r := request{Command: askGet, Run: run, Bytes: 16 << 10}
	for {
		for _, span := range to.Held(board, run) {
			if span.From <= r.From {
				r.From = max(r.From, span.To)
			}
		}
		asked := time.Now()
		page, err := c.askWithRetries(ctx, r)
		if err != nil || len(page.rest) == 0 {
			return err
		}
		// Pages grow only while they are quick, since a page that breaks off is lost whole.
		if time.Since(asked) < time.Second {
			r.Bytes = min(2*r.Bytes, record.MaxBatchSize)
		}
		if r.From, err = storePage(page.rest, r, board, to); err != nil || !page.More {
			return err
		}
	}
}

// storePage returns the batch to ask for next.
func storePage(batches []byte, r request, board string, to link.Inbox) (next uint64, err error) {
	next = r.From
	err = record.Each(record.NewScanner(bytes.NewReader(batches)), func(b *record.Batch, data []byte) error {
		if b.Run != r.Run || b.Seq < next || b.Seq+1 == 0 {
			return errors.New("the board sent other batches than were asked for")
		}
		next = b.Seq + 1
		return to.Store(board, data)
	})
	if err != nil {
		return 0, fmt.Errorf("fetching run %s: %w", r.Run, err)
	}
	return next, nil
}

// Do has the board run a command, passes its standard output and error on, and returns its exit code.
// When the context ends, the command is interrupted as by Ctrl-C, and has a while to end.
func (c Client) Do(ctx context.Context, name string, options map[string]string, output [2]io.Writer) (int, error) {
	linkCtx, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cancelTimeout, giveUp) })
	defer stop()

	answer, err := c.ask(linkCtx, request{Command: name, Options: options})
	if err != nil {
		return 0, err
	}
	next := request{Command: askPoll, Job: answer.Job}
	var unwritten [2][]byte
	for {
		for i, text := range answer.Output {
			unwritten[i], err = passOn(output[i], append(unwritten[i], text...), answer.Exit != nil)
			if err != nil {
				return 0, err
			}
			next.Seen[i] += len(text)
		}
		if answer.Exit != nil {
			return *answer.Exit, nil
		}
		if ctx.Err() != nil {
			next.Command = askCancel
		}
		answer, err = c.askWithRetries(linkCtx, next)
		if err != nil {
			return 0, err
		}
	}
}

// Check reports a command that no board would take.
func Check(name string, options map[string]string) error {
	_, err := findCommand(name, options)
	return err
}
