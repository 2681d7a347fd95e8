package events

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"
)

// Summary says what a recording holds. Times are as in [Event].
type Summary struct {
	// Format is "evt2", "evt21", "evt3", "dat", "aedat2", "aedat4", "npy", "npz", "text" or "csv".
	Format string `json:"format"`
	// Compression is "gzip", "zstd" or empty.
	Compression string `json:"compression,omitempty"`
	Width       int    `json:"width"`
	Height      int    `json:"height"`
	// GeometryInFile is set if the file states a size, even one that Options overrides.
	GeometryInFile bool `json:"geometry_in_file"`

	Events   int64 `json:"events"`
	OnEvents int64 `json:"on_events"`
	// FirstT and LastT are the times of the first and last events in file order.
	FirstT int64 `json:"first_t_us"`
	LastT  int64 `json:"last_t_us"`
	// MaxT is the latest time of any event.
	MaxT int64 `json:"-"`
	SumX int64 `json:"sum_x"`
	SumY int64 `json:"sum_y"`
	// MaxEventsPerMS counts the fullest of the 1 ms windows laid end to end from FirstT.
	// It can fall short if time steps back by more than four seconds.
	MaxEventsPerMS int `json:"max_events_per_ms"`
	MaxX           int `json:"max_x"`
	MaxY           int `json:"max_y"`
	// BackwardSteps counts the events that are earlier than the one before.
	BackwardSteps int64   `json:"backward_steps"`
	Skipped       Skipped `json:"skipped,omitzero"`

	// Bytes and SHA256 are of the whole file, as it is stored.
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`

	// SizeFrom says where Width and Height come from: "--size", "file header", "camera model" or
	// "largest coordinates".
	SizeFrom string `json:"-"`
	// Cut is what [Reader.IsCut] reports at the end.
	Cut bool `json:"-"`
	// Warnings holds what the user should be told, such as that the file is cut short.
	Warnings []string `json:"-"`
}

var errNoEvents = errors.New("the recording holds no events")

// Summarize reads a whole recording in one pass, or a pipe until its end. It fails if the recording
// holds no events, or any outside the size that opts, the header or the camera model gives.
func Summarize(path string, opts Options) (Summary, error) {
	in, err := openInput(path)
	if err != nil {
		return Summary{}, err
	}
	defer in.close()
	summary, err := summarize(in, opts)
	if err != nil {
		return Summary{}, in.blame(err)
	}
	return summary, nil
}

// digest hashes and counts the bytes written to it.
type digest struct {
	hash.Hash
	length int64
}

func (d *digest) Write(data []byte) (int, error) {
	d.length += int64(len(data))
	return d.Hash.Write(data)
}

// summarize looks as far ahead in a pipe as in a file, so that both give the same answer.
func summarize(in input, opts Options) (Summary, error) {
	seen := &digest{Hash: sha256.New()}
	stream := io.TeeReader(in.Reader, seen)
	r, err := newReader(input{Reader: stream, content: in.content}, opts)
	if err != nil {
		return Summary{}, err
	}
	var t tally
	for r.fill() {
		t.add(r.unread)
		r.unread = nil
	}
	if !isEnd(r.err) {
		return Summary{}, r.err
	}
	if cut, ok := errors.AsType[cutError](r.err); ok && t.Events == 0 {
		return Summary{}, fmt.Errorf("%w: %w", errNoEvents, cut)
	}
	if skipped := r.rec.skipped.Warnings(); t.Events == 0 && len(skipped) > 0 {
		return Summary{}, fmt.Errorf("%w: %s", errNoEvents, strings.Join(skipped, "; "))
	}
	if t.Events == 0 {
		return Summary{}, errNoEvents
	}
	// The hash also covers whatever follows the last event.
	if _, err := io.Copy(io.Discard, stream); err != nil {
		return Summary{}, err
	}

	size := r.sensor.Size
	if r.sensor.from == fromCoordinates {
		size = smallestSensor(uint16(t.MaxX), uint16(t.MaxY))
	}
	s := t.Summary
	s.Format = r.rec.format
	s.Compression = r.rec.compression
	s.Skipped = r.rec.skipped
	s.GeometryInFile = r.rec.hints.stated != ""
	s.Width = size.Width
	s.Height = size.Height
	s.SizeFrom = r.sensor.from
	s.Bytes = seen.length
	s.SHA256 = hex.EncodeToString(seen.Sum(nil))
	s.Cut = r.IsCut()
	s.Warnings = append(r.Warnings(), t.warnings()...)
	return s, nil
}
