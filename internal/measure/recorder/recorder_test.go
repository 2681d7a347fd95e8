package recorder

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/measure/telemetry"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// written notes each batch in a word, and the last one whole.
type written struct {
	words []string
	last  record.Batch
}

func (w *written) write(b *record.Batch) error {
	word := b.Kind
	if b.Frames != nil {
		word = fmt.Sprintf("frames(%d+%d at %v)", b.Frames.First, b.Frames.Len(), b.Frames.FirstDue())
	}
	w.words = append(w.words, word)
	w.last = *b
	return nil
}

func TestARunIsWrittenInOrderAndFromItsOrigin(t *testing.T) {
	var got written
	r := New(Options{Resolution: time.Microsecond}, time.Hour, Output{Write: got.write})
	manifest := &record.Manifest{}
	r.Begin(manifest)
	track := r.NewTrack(func() { r.Write(record.Batch{Kind: record.KindSeries}) })
	for _, index := range []int64{0, 1, 5} {
		track.Add(&record.Frame{Index: index, Due: time.Hour + time.Duration(index+1)*time.Millisecond}, 0)
	}
	track.Flush()
	track.Flush()
	r.FlushReadings()
	r.Note("hello")
	r.Tally(&record.Tally{Served: 6})
	if err := r.End(record.End{}, &record.Tally{Served: 6}, nil); err != nil {
		t.Fatal(err)
	}
	const want = "manifest pipeline frames(0+2 at 1ms) frames(5+1 at 6ms) note tally end"
	if words := strings.Join(got.words, " "); words != want {
		t.Errorf("got %s", words)
	}
	if got.last.Manifest != manifest || got.last.Tally.Served != 6 || got.last.End.Error != "" || got.last.Seq != 6 {
		t.Errorf("the end mark is %+v", got.last)
	}
}

func TestANearlyFullDiskEndsTheRunWhole(t *testing.T) {
	var got written
	var full error
	r := New(Options{}, 0, Output{Write: got.write, Room: func() error { return full }})
	r.Begin(&record.Manifest{})
	r.CheckRoom()
	if err := r.Err(); err != nil {
		t.Fatal(err)
	}
	full = errors.New("only 3 kB left")
	r.CheckRoom()
	if !errors.Is(r.Err(), full) {
		t.Errorf("it goes on: %v", r.Err())
	}
	if err := r.End(record.End{}, &record.Tally{}, nil); !errors.Is(err, full) || got.last.End.Error != full.Error() {
		t.Errorf("it ends with %v, and the file with %+v", err, got.last.End)
	}
}

func TestTheFailureOfARunComesBeforeThatOfItsOutput(t *testing.T) {
	broken := errors.New("the disk broke")
	hung := errors.New("the GPU hung")
	for failure, want := range map[error]error{nil: broken, hung: hung} {
		r := New(Options{}, 0, Output{Write: func(*record.Batch) error { return broken }})
		r.Begin(&record.Manifest{})
		if err := r.End(record.End{}, &record.Tally{}, failure); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestReadingsThatWereGatheredApartAreWrittenTogether(t *testing.T) {
	var got written
	r := New(Options{Telemetry: telemetry.Options{Interval: time.Hour}}, mono.Now(), Output{Write: got.write})
	r.Observe(os.Getpid())
	// The sampler reads once at its start, and once when it is stopped.
	isMemory := func(readings record.Readings) bool { return readings.Name == "host.memory_available" }
	for !slices.ContainsFunc(r.Gather(), isMemory) {
		time.Sleep(time.Millisecond)
	}
	r.StopObserving()
	r.FlushReadings()
	i := slices.IndexFunc(got.last.Telemetry, isMemory)
	if len(got.words) != 1 || i < 0 || len(got.last.Telemetry[i].Values) != 2 {
		t.Errorf("got %v, ending with %+v", got.words, got.last.Telemetry)
	}
}

func TestTheOriginHasADateWhichTalliesAndTheEndMarkRenew(t *testing.T) {
	origin := mono.Now() - time.Hour
	manifest := NewManifest(record.PlainRun, Options{}, origin)
	isAnHourAgo := func() bool {
		return time.Since(time.Unix(0, manifest.OriginUnixNS)).Round(time.Minute) == time.Hour
	}
	if !isAnHourAgo() {
		t.Errorf("it begins with %d", manifest.OriginUnixNS)
	}
	manifest.OriginUnixNS = 1 // The board began in 1970.
	var got written
	r := New(Options{}, origin, Output{Write: got.write})
	r.Begin(manifest)
	r.Tally(&record.Tally{})
	if since := time.Since(time.Unix(0, got.last.OriginUnixNS)); since.Round(time.Minute) != time.Hour {
		t.Errorf("after the step, a tally puts the origin %v ago", since)
	}
	if err := r.End(record.End{}, &record.Tally{}, nil); err != nil || !isAnHourAgo() {
		t.Errorf("it ends with %d, %v", manifest.OriginUnixNS, err)
	}
}
