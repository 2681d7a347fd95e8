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
)

const lastWords = 8 * time.Second

// Client is the station's end.
type Client struct {
	Caller link.Caller
	// Patience is how long a command that has begun outlasts a broken link.
	Patience time.Duration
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

// insist is for the requests that do no harm if they come twice.
func (c Client) insist(ctx context.Context, r request) (reply, error) {
	for deadline, said := time.Now().Add(c.Patience), false; ; said = true {
		answer, err := c.ask(ctx, r)
		if _, refused := errors.AsType[refusal](err); err == nil || refused || ctx.Err() != nil || time.Now().After(deadline) {
			return answer, err
		} else if !said {
			c.Say(err.Error() + "; trying again")
		}
		time.Sleep(time.Second / 2)
	}
}

// Status returns what the agent says of itself, as JSON.
func (c Client) Status(ctx context.Context) (json.RawMessage, error) {
	answer, err := c.ask(ctx, request{Command: askStatus})
	return answer.Status, err
}

// Runs returns the board's name too.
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
		page, err := c.insist(ctx, r)
		if err != nil || len(page.batches) == 0 {
			return err
		} else if time.Since(asked) < time.Second { // a longer page would only be more to lose
			r.Bytes = min(2*r.Bytes, record.MaxBatchSize)
		}
		if r.From, err = storePage(page.batches, r, board, to); err != nil || !page.More {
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
// When the context ends, the command is interrupted as by Ctrl-C, and has a while for its last words.
func (c Client) Do(ctx context.Context, name string, options map[string]string, output [2]io.Writer) (exit int, _ error) {
	lasting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWords, giveUp) })()
	var held [2][]byte
	answer, err := c.ask(lasting, request{Command: name, Options: options})
	for next := (request{Command: askPoll, Job: answer.Job}); err == nil; answer, err = c.insist(lasting, next) {
		for i, text := range answer.Output {
			if held[i], err = passOn(output[i], append(held[i], text...), answer.Exit != nil); err != nil {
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
	}
	return 0, err
}

// Check reports a command that no board would take.
func Check(name string, options map[string]string) error {
	_, err := findCommand(name, options)
	return err
}
