package pipeline

import (
	"errors"
	"fmt"
	"io"
	"time"

	"jetlag/pipeline/events"
)

// Recording is an event-camera file that has been read through once, and can be played.
type Recording struct {
	Summary events.Summary
	path    string
	options events.Options
}

// ScanRecording reads a whole file, so that its size and length are known, and any fault in it
// is found, before a run begins.
func ScanRecording(path string, options events.Options) (*Recording, error) {
	if events.IsStream(path) {
		return nil, fmt.Errorf("%s is a pipe or device, which cannot be read twice; save it to a file first", path)
	}
	summary, err := events.Summarize(path, options)
	if err != nil {
		return nil, err
	}
	return &Recording{Summary: summary, path: path, options: options}, nil
}

// Sensor returns the size of the camera.
func (r *Recording) Sensor() events.Size {
	return events.Size{Width: r.Summary.Width, Height: r.Summary.Height}
}

// Frames returns how many frames of the given length one pass through the recording has.
func (r *Recording) Frames(window time.Duration) int64 {
	return (r.Summary.MaxT-r.Summary.FirstT)/windowLength(window) + 1
}

func windowLength(window time.Duration) int64 { return max(window.Microseconds(), 1) }

// Play returns a source of so many frames, which starts the recording again as often as needed.
// Frame k holds the events in [first + k·window, first + (k+1)·window), and its Start counts from
// the first event. An event that the file holds out of order joins the frame being read.
func (r *Recording) Play(window time.Duration, frames int64) *Player {
	return &Player{
		recording: r,
		window:    windowLength(window),
		perPass:   r.Frames(window),
		frames:    frames,
		buffer:    make([]events.Event, 4096),
		list:      make([]Event, 0, MaxEvents),
	}
}

// Player is a [Source] that decodes a recording as it goes.
type Player struct {
	recording       *Recording
	window          int64 // µs
	perPass, frames int64
	index           int64

	reader  *events.Reader
	unread  int64 // events of this pass; a file that has grown since the scan is not followed
	buffer  []events.Event
	pending []events.Event
	list    []Event
}

// Next returns the next frame.
func (p *Player) Next() (Input, error) {
	if p.index >= p.frames {
		return Input{}, io.EOF
	}
	place := p.index % p.perPass
	if place == 0 {
		if err := p.rewind(); err != nil {
			return Input{}, err
		}
	}
	in := Input{Start: p.index * p.window, Events: p.list}
	start := p.recording.Summary.FirstT + place*p.window
	for {
		for len(p.pending) == 0 && p.unread > 0 {
			if err := p.refill(); err != nil {
				return Input{}, err
			}
		}
		if len(p.pending) == 0 || p.pending[0].T-start >= p.window {
			break
		}
		e := p.pending[0]
		p.pending = p.pending[1:]
		if len(in.Events) < MaxEvents {
			in.Events = append(in.Events, NewEvent(e.X, e.Y, e.On, e.T-start))
		} else {
			in.Excess++
		}
	}
	p.index++
	return in, nil
}

func (p *Player) rewind() (err error) {
	if err := p.Close(); err != nil {
		return err
	}
	p.reader, err = events.Open(p.recording.path, p.recording.options)
	p.unread = p.recording.Summary.Events
	p.pending = nil
	return err
}

func (p *Player) refill() error {
	n, err := p.reader.Read(p.buffer[:min(int64(len(p.buffer)), p.unread)])
	p.pending = p.buffer[:n]
	p.unread -= int64(n)
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case p.unread > 0:
		return fmt.Errorf("%s became shorter while it played: leave it unchanged during a run", p.recording.path)
	}
	return nil
}

// Close closes the file.
func (p *Player) Close() error {
	if p.reader == nil {
		return nil
	}
	reader := p.reader
	p.reader = nil
	return reader.Close()
}
