package remote

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"jetlag/internal/sys/selfexec"
)

const (
	mostOutput = 4 << 20  // of each stream; a sweep of 200 profiles prints far less
	outputPage = 16 << 10 // two seconds of a slow line
	longPoll   = time.Second
)

// A job is a command in a process of its own, so that the agent stays small and survives it.
type job struct {
	id        string
	asker     asker
	command   Command
	interrupt context.CancelFunc
	done      chan struct{}

	mu     sync.Mutex
	output [2][]byte
	exit   int
}

// startJob runs the command in the background. If it measures, the agent's own work is paused meanwhile.
func startJob(c Command, args []string, pause func() (resume func())) *job {
	ctx, interrupt := context.WithCancel(context.Background())
	j := &job{id: rand.Text()[:10], command: c, interrupt: interrupt, done: make(chan struct{})}
	go func() {
		defer close(j.done)
		defer interrupt()
		if c.Measures {
			resume := pause()
			defer resume()
		}
		var err error
		j.exit, err = selfexec.Run(ctx, args, stream{j, stdout}, stream{j, stderr})
		if j.exit < 0 {
			fmt.Fprintf(stream{j, stderr}, "jetlag: %s on the board: %v\n", c.Name, err)
			j.exit = 2
		}
	}()
	return j
}

// A stream collects the standard output or error of a job.
type stream struct {
	*job
	number int
}

func (s stream) Write(data []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.output[s.number]) > mostOutput {
		return len(data), nil
	}
	s.output[s.number] = append(s.output[s.number], data...)
	if len(s.output[s.number]) > mostOutput {
		s.output[stderr] = append(s.output[stderr], "\nwarning: the rest of the output is too long for a link\n"...)
	}
	return len(data), nil
}

func (j *job) hasEnded() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

func (j *job) isMeasuring() bool { return j.command.Measures && !j.hasEnded() }

// poll gives the output beyond what has been seen, so it may be repeated.
func (j *job) poll(ctx context.Context, seen [2]int) reply {
	select {
	case <-j.done:
	case <-ctx.Done():
	case <-time.After(longPoll):
	}
	r := reply{Job: j.id}
	last := j.hasEnded()
	j.mu.Lock()
	defer j.mu.Unlock()
	for i, output := range j.output {
		rest := output[min(seen[i], len(output)):]
		r.Output[i] = rest[:min(len(rest), outputPage)]
		last = last && len(rest) <= outputPage
	}
	if last {
		r.Exit = &j.exit
	}
	return r
}
