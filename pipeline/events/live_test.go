package events

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
)

var errWouldWait = errors.New("the stream has nothing more for now")

// lumps delivers data in pieces of random length, and then fails where a pipe would wait.
type lumps struct {
	data    []byte
	longest int
	rng     *rand.Rand
	waited  bool
}

func (l *lumps) Read(p []byte) (int, error) {
	if len(l.data) == 0 {
		l.waited = true
		return 0, errWouldWait
	}
	n := copy(p[:min(len(p), 1+l.rng.IntN(l.longest))], l.data)
	l.data = l.data[n:]
	return n, nil
}

// wantWithoutWaiting checks that all events come out before the reader asks for a byte that is not there.
func wantWithoutWaiting(t *testing.T, data []byte, opts Options, want ...Event) *Reader {
	t.Helper()
	var r *Reader
	for _, longest := range []int{1, 13, 100_000} {
		stream := &lumps{data: data, longest: longest, rng: rand.New(rand.NewPCG(8, 8))}
		var err error
		r, err = NewReader(stream, opts)
		check(t, err)
		var got []Event
		batch := make([]Event, 1000)
		for len(got) < len(want) {
			n, err := r.Read(batch)
			check(t, err)
			got = append(got, batch[:n]...)
		}
		if stream.waited || !slices.Equal(got, want) {
			t.Fatalf("lumps of up to %d bytes: waited %v, events (-want +got):\n%s",
				longest, stream.waited, cmp.Diff(want, got))
		}
	}
	return r
}

func TestStreamGivesEventsAsTheyArrive(t *testing.T) {
	for _, f := range formats {
		t.Run(f.name, func(t *testing.T) {
			for _, count := range []int{12, 700} {
				want := randomEvents(rand.New(rand.NewPCG(9, 9)), count, 1e6, 200, false)
				wantWithoutWaiting(t, f.encode(want), Options{}, want...)
			}
		})
	}
}

func TestStreamOfTextNeedsOneRowIfAllIsStated(t *testing.T) {
	want := Event{T: 5, X: 1, Y: 2, On: true}
	wantWithoutWaiting(t, []byte("t [us],x,y,p\r\n5,1,2,1\r"), Options{}, want)
	wantWithoutWaiting(t, []byte("1 2 1 5\n"), Options{Columns: "x,y,p,t", TimeUnit: "us"}, want)
}

func TestStreamOfTextInDoubtAsksForTheFlag(t *testing.T) {
	for row, flag := range map[string]string{"1,1,1,1\n": "--columns", "7000.0,9,9,1\n": "--time-unit"} {
		stream := &lumps{data: bytes.Repeat([]byte(row), 100), longest: 9, rng: rand.New(rand.NewPCG(8, 8))}
		_, err := NewReader(stream, Options{})
		wantMessage(t, err, flag)
	}
}

func TestStreamOfTextEqualsTheFile(t *testing.T) {
	for name, text := range spellings {
		r, err := NewReader(iotest.OneByteReader(strings.NewReader(text)), Options{})
		check(t, err)
		want, _, err := decodeBytes([]byte(text), Options{})
		check(t, err)
		if got := readAll(t, r, 5); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", name, got, want)
		}
	}
}

func TestFormatNamesBareWords(t *testing.T) {
	want := randomEvents(rand.New(rand.NewPCG(10, 10)), 50, 1e6, 200, false)
	for format, data := range map[string][]byte{
		"evt2":   encodeEVT2(want)[len(evt2Header):],
		"EVT2.1": encodeEVT21(want)[len(evt21Header):],
		"evt3":   encodeEVT3(want)[len(evt3Header):],
		"dat":    encodeDAT(want)[len(datHeader):],
	} {
		wantError(t, data, Options{}, "--format")
		_, err := wantWithoutWaiting(t, data, Options{Format: format}, want...).Size()
		wantMessage(t, err, "--size")
		opts := Options{Format: format, Size: Size{640, 480}}
		if size := must(wantWithoutWaiting(t, data, opts, want...).Size()); size != opts.Size {
			t.Errorf("%s: the size is %v", format, size)
		}
	}
	swapped := littleEndian[uint32]("", 0x80000001, 0, 0x10000802, 1)
	wantEvents(t, swapped, Options{Format: "evt21-legacy"}, Event{T: 64, X: 1, Y: 2, On: true})

	wantWarning(t, wantEvents(t, encodeEVT3(want), Options{Format: "evt3"}, want...), "")
	mislabelled := append([]byte(evt3Header), encodeEVT2(want)[len(evt2Header):]...)
	wantWarning(t, wantEvents(t, mislabelled, Options{Format: "evt2"}, want...), "overrides")
	wantError(t, encodeAEDAT4(0)(want), Options{Format: "evt3"}, "is aedat4", "--format")
	wantError(t, encodeEVT2(want), Options{Format: "evt4"}, "evt4", "evt21")
}

func TestAEDAT4FromASocket(t *testing.T) {
	want := randomEvents(rand.New(rand.NewPCG(11, 11)), 700, 1e6, 200, false)
	for compression := range int32(5) {
		data := encodeAEDAT4(compression)(want)[len(aedat4Magic):]
		if size := must(wantWithoutWaiting(t, data, Options{}, want...).Size()); size != (Size{346, 260}) {
			t.Errorf("the size is %v", size)
		}
		wantWarning(t, wantEvents(t, data, Options{}, want...), "")
	}
}

func TestFIFOIsSummarizedLikeItsFile(t *testing.T) {
	data := encodeEVT3(randomEvents(rand.New(rand.NewPCG(12, 12)), 50_000, 1e6, 20, false))
	file := writeFile(t, data)
	fifo := filepath.Join(t.TempDir(), "fifo")
	check(t, syscall.Mkfifo(fifo, 0o600))
	if !IsStream(fifo) || !IsStream(Stdin) || IsStream(file) {
		t.Error("IsStream does not tell pipes from files")
	}
	written := make(chan error, 1)
	go func() { written <- os.WriteFile(fifo, data, 0o600) }()
	if diff := cmp.Diff(must(Summarize(file, Options{})), must(Summarize(fifo, Options{}))); diff != "" {
		t.Errorf("(-file +fifo):\n%s", diff)
	}
	check(t, <-written)
}

func TestStreamThatIsCutWarns(t *testing.T) {
	data := encodeEVT2([]Event{{X: 1}, {X: 2}})
	r := must(NewReader(io.LimitReader(bytes.NewReader(data), int64(len(data)-1)), Options{}))
	if got := readAll(t, r, 5); len(got) != 1 {
		t.Errorf("got %v, want the first event", got)
	}
	wantWarning(t, Summary{Warnings: r.Warnings()}, "cut short")
}
