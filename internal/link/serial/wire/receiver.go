package wire

import (
	"context"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const (
	storeAgainAfter = time.Second
	// stuckAfter is how long the inbox may take for one thing, before the board is told that nothing is taken.
	stuckAfter = 5 * time.Second
)

// Receive stores what a board sends.
func (l Line) Receive(ctx context.Context, r link.Receiver) error {
	e := newEnd(l, partReceiver, r.Say)
	return e.run(ctx, &receiver{end: e, Receiver: r})
}

// A job is a batch to store, or else a run to look up.
type job struct {
	batch []byte
	run   string
}

// A receiver does one job at a time, in the background, so that a slow disk does not look like a dead line.
type receiver struct {
	*end
	link.Receiver
	workingSince time.Time // or zero

	// These are of the session.
	board   string
	jobs    []job  // the first is being done
	failure string // why that could not be stored
}

func (r *receiver) forget() {
	r.board = ""
	r.jobs = nil
	r.failure = ""
}

func (r *receiver) nextBatch() []byte { return nil }
func (r *receiver) alive(bool)        {}

func (r *receiver) taking() bool {
	return r.failure == "" && (r.workingSince.IsZero() || time.Since(r.workingSince) < stuckAfter)
}

func (r *receiver) take(urgent bool, message []byte) error {
	size := 0
	for _, j := range r.jobs {
		size += len(j.batch)
	}
	kind := message[0]
	body := message[1:]
	switch {
	case len(r.jobs) > mostUnstored || !urgent && size >= mostUnstoredBytes:
		return errTooMuch
	case !urgent:
		r.jobs = append(r.jobs, job{batch: message})
	case kind == msgName && len(body) <= longestName:
		r.board = string(body)
	case kind == msgAsk && record.IsRunID(string(body)):
		r.jobs = append(r.jobs, job{run: string(body)})
	default:
		return errMalformed
	}
	r.work()
	return nil
}

func (r *receiver) work() {
	if !r.workingSince.IsZero() || len(r.jobs) == 0 {
		return
	}
	r.workingSince = time.Now()
	j := r.jobs[0]
	board := r.board
	session := r.own
	again := r.failure != ""
	r.inBackground(func() func() {
		if again {
			mono.Sleep(r.ctx, storeAgainAfter)
		}
		kind, body := r.do(board, j)
		return func() {
			r.workingSince = time.Time{}
			if r.own == session {
				r.report(kind, body)
			}
			r.work()
		}
	})
}

func (r *receiver) do(board string, j job) (kind byte, body []byte) {
	if j.batch == nil {
		return msgHeld, encodeSpans(r.Inbox.Held(board, j.run))
	}
	switch err := r.Inbox.Store(board, j.batch); {
	case err == nil:
		return msgStored, nil
	case link.IsRefusal(err):
		return msgRefused, []byte(logText([]byte(err.Error())))
	default:
		return msgLater, []byte(logText([]byte(err.Error())))
	}
}

func (r *receiver) report(kind byte, body []byte) {
	switch {
	case kind == msgLater && r.failure != "":
		return
	case kind == msgLater:
		r.failure = "cannot store batches now: " + string(body)
		r.Say(r.failure)
	default:
		if r.failure != "" {
			r.Say("storing batches again")
		}
		r.jobs[0] = job{}
		r.failure = ""
		r.jobs = r.jobs[1:]
	}
	r.outgoing.post(kind, body)
}
