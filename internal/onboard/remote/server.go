package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"jetlag/profiles"
)

// mostJobs bounds each asker's jobs that run, and those whose output is kept.
const mostJobs = 4

// An asker is the link, or the id of one of the board's own users.
type asker int64

const theLink asker = -1

// Board is what a server needs of the agent.
type Board struct {
	Name   string
	Clocks profiles.Controller // its Root and StateDir go to each command
	Agent  string              // the URL at which it takes runs

	AllowControl bool
	// Timeout is the silence after which all that the link began is undone.
	Timeout time.Duration

	Status func() any
	Top    func(skip, rows int) any
	Note   func(string)
	// Pause keeps the agent's own work off the GPU until resume is called.
	Pause func() (resume func())
}

// Server is the board's end. It must be closed.
type Server struct {
	board Board

	mu      sync.Mutex
	jobs    []*job
	held    *profiles.Session // while a profile is applied
	heardAt time.Time
	silence *time.Timer
	closed  bool
}

// NewServer returns a server that is idle until it is given a request.
func NewServer(b Board) *Server { return &Server{board: b} }

// Answer serves a request that came over the link.
func (s *Server) Answer(ctx context.Context, data []byte) []byte { return s.answer(ctx, theLink, data) }

// AnswerLocal serves a request from one of the board's own users. They get no control, since the agent would then do
// for them what otherwise needs sudo.
func (s *Server) AnswerLocal(ctx context.Context, user uint32, data []byte) []byte {
	return s.answer(ctx, asker(user), data)
}

func (s *Server) answer(ctx context.Context, from asker, data []byte) []byte {
	r, err := parseRequest(data)
	if err != nil {
		return reply{Error: err.Error()}.encode()
	}
	if from == theLink {
		s.resetTimeout()
	}
	answer, err := s.serve(ctx, from, r)
	if err != nil {
		return reply{Error: err.Error()}.encode()
	}
	answer.Board = s.board.Name
	return answer.encode()
}

func (s *Server) serve(ctx context.Context, from asker, r request) (reply, error) {
	switch r.Command {
	case askStatus:
		status, err := json.Marshal(s.board.Status())
		return reply{Status: status}, err
	case askTop:
		return deflated(s.board.Top(r.Skip, r.Rows))
	case askRuns:
		return s.runs()
	case askGet:
		return s.get(r)
	case askPoll, askCancel:
		j := s.findJob(r.Job)
		if j == nil {
			return reply{}, errors.New("the command is gone, as after a restart of the agent: give it again")
		}
		if r.Command == askCancel {
			j.interrupt()
		}
		return j.poll(ctx, r.Seen), nil
	}
	c, err := findCommand(r.Command, r.Options)
	switch {
	case err != nil:
		return reply{}, err
	case c.Control && from != theLink:
		return reply{}, fmt.Errorf("on the board itself, run jetlag %s directly", c.Name)
	case c.Control && !s.board.AllowControl:
		return reply{}, fmt.Errorf("%s is not allowed over a link: "+
			"set allow_control = true in the agent's configuration, and restart that", c.Name)
	}
	if err := checkProfiles(s.board.Clocks.Root, r.Options); err != nil {
		return reply{}, err
	}
	return s.begin(from, c, r.Options)
}

func (s *Server) findJob(id string) *job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.jobs, func(j *job) bool { return j.id == id }); i >= 0 {
		return s.jobs[i]
	}
	return nil
}

func (s *Server) begin(from asker, c Command, options map[string]string) (reply, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	measuring := slices.ContainsFunc(s.jobs, (*job).isMeasuring)
	switch {
	case s.closed:
		return reply{}, errors.New("the agent is stopping")
	case measuring && (c.Measures || c.Name == ClocksApply || c.Name == ClocksRestore):
		return reply{}, errors.New("a probe or a sweep is still running: wait for it to end")
	case c.Name == ClocksApply:
		return s.apply(options)
	case c.Name == ClocksRestore && s.held != nil:
		return s.restore("as asked")
	case c.Name == "sweep" && s.held != nil:
		return reply{}, errors.New("a profile is applied over this link: give clocks restore first")
	}
	if err := s.makeRoom(from); err != nil {
		return reply{}, err
	}
	args := c.args(options)
	if c.Measures || c.Name == ClocksRestore {
		s.board.Note("over the link: " + strings.Join(args, " "))
	}
	if c.Measures {
		args = append(args, "--out", os.DevNull, "--to", s.board.Agent)
	}
	args = append(args, "--sysroot", s.board.Clocks.Root, "--state-dir", s.board.Clocks.StateDir)
	j := startJob(c, args, s.board.Pause)
	j.asker = from
	s.jobs = append(s.jobs, j)
	return reply{Job: j.id}, nil
}

// makeRoom forgets an asker's oldest job that has ended, if that asker may have no more.
func (s *Server) makeRoom(from asker) error {
	own := slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool { return j.asker != from })
	if len(own) < mostJobs {
		return nil
	}
	oldest := slices.IndexFunc(own, (*job).hasEnded)
	if oldest < 0 {
		return errors.New("too many commands are running: try again when they have ended")
	}
	s.jobs = slices.DeleteFunc(s.jobs, func(j *job) bool { return j == own[oldest] })
	return nil
}

// resetTimeout starts anew the silence after which all is undone.
func (s *Server) resetTimeout() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heardAt = time.Now()
	if s.silence != nil {
		s.silence.Reset(s.board.Timeout)
		return
	}
	s.silence = time.AfterFunc(s.board.Timeout, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if time.Since(s.heardAt) >= s.board.Timeout { // or else a request came while this waited for the lock
			s.undo(fmt.Sprintf("after %v with no request", s.board.Timeout))
		}
	})
}

func (s *Server) undo(why string) {
	for _, j := range s.jobs {
		if j.isMeasuring() {
			s.board.Note(fmt.Sprintf("interrupted the link's %s, %s", j.command.Name, why))
			j.interrupt()
		}
	}
	if s.held != nil {
		_, _ = s.restore(why) // restore notes any error
	}
}

// Close returns once the clocks are restored, and every job has ended.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.undo("as the agent stops")
	for _, j := range s.jobs {
		j.interrupt()
		<-j.done
	}
}
