// Package remote lets a station ask things of a board's agent, over any link. A request names one of a few
// commands and its options, never a program or a path. docs/reference/remote.md describes it.
package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// version is the protocol's. Keys and commands are added without changing it.
const version = 1

// The requests that are part of the protocol itself. Any other names a [Command].
const (
	askStatus = "status"
	askTop    = "top"
	askRuns   = "runs"
	askGet    = "get"
	askPoll   = "poll"
	askCancel = "cancel"
)

const longestRequest = 4096

// These index a job's two streams of output.
const (
	stdout = 0
	stderr = 1
)

// A request is what a station sends, as JSON.
type request struct {
	Version int               `json:"remote"`
	Command string            `json:"command"`
	Options map[string]string `json:"options,omitempty"`

	// get asks for about so many bytes of a run, from a batch on.
	Run   string `json:"run,omitempty"`
	From  uint64 `json:"from,omitempty"`
	Bytes int    `json:"bytes,omitempty"`

	// top asks for no more than so many rows, the worst first, after skipping some. Zero is all.
	Rows int `json:"rows,omitempty"`
	Skip int `json:"skip,omitempty"`

	// poll asks for a job's standard output and error, from so many bytes on.
	Job  string `json:"job,omitempty"`
	Seen [2]int `json:"seen,omitzero"`
}

// A reply is a line of JSON, and then for get the batches themselves, and for top its deflated JSON.
type reply struct {
	Version int    `json:"remote"`
	Error   string `json:"error,omitempty"`
	Board   string `json:"board,omitempty"`

	Status json.RawMessage `json:"status,omitempty"`
	Runs   *Runs           `json:"runs,omitempty"`
	More   bool            `json:"more,omitempty"` // the run has batches after these

	Job    string    `json:"job,omitempty"`
	Output [2][]byte `json:"output,omitzero"`
	Exit   *int      `json:"exit,omitempty"` // once the job has ended, and this is the last of its output

	rest []byte // what follows the line
}

func parseRequest(data []byte) (r request, err error) {
	if len(data) > longestRequest {
		return r, fmt.Errorf("the request has over %d bytes", longestRequest)
	}
	err = json.Unmarshal(data, &r)
	switch {
	case err != nil || r.Version < 1 || min(r.Bytes, r.Rows, r.Skip, r.Seen[stdout], r.Seen[stderr]) < 0:
		return r, errors.New("the request is malformed")
	case r.Version > version:
		return r, fmt.Errorf("the request has version %d, and the board's jetlag knows up to %d: upgrade that",
			r.Version, version)
	}
	return r, nil
}

func (r reply) encode() []byte {
	r.Version = version
	line, _ := json.Marshal(r) // its types all have a form in JSON
	return append(append(line, '\n'), r.rest...)
}

func parseReply(data []byte) (r reply, err error) {
	line, rest, _ := bytes.Cut(data, []byte("\n"))
	err = json.Unmarshal(line, &r)
	switch {
	case err != nil || r.Version < 1:
		return reply{}, errors.New("the other end takes no requests, or is not jetlag agent")
	case r.Version > version:
		return reply{}, fmt.Errorf("the reply has version %d, and this jetlag knows up to %d: upgrade it",
			r.Version, version)
	case r.Error != "":
		return reply{}, refusal(r.Error)
	}
	r.rest = rest
	return r, nil
}

// A refusal is an error that the board gave, and would give again.
type refusal string

func (r refusal) Error() string { return "the board says: " + string(r) }
