package stream

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/measure/run/worker"
	"jetlag/pipeline"
	"jetlag/pipeline/events"
)

const us, ms = time.Microsecond, time.Millisecond

// A bench is a live cutter, and a host whose clock the test sets.
type bench struct {
	cutter
	notes []string
}

// boot is the host's time at which the camera's is zero.
const boot = 77 * time.Hour

func newBench() *bench {
	b := &bench{cutter: cutter{kind: Live, window: 1000}}
	b.note = func(text string) { b.notes = append(b.notes, text) }
	return b
}

// lumpOf has ten events, from one time of the camera's to another.
func lumpOf(from, to, arrival time.Duration) *delivery {
	d := &delivery{arrival: boot + arrival}
	for i := range time.Duration(10) {
		d.events = append(d.events, events.Event{T: (from + (to-from)*i/9).Microseconds()})
	}
	return d
}

// ageOf delivers a lump, and returns the age of its oldest event.
func (b *bench) ageOf(from, to, arrival time.Duration) time.Duration {
	return b.cut(lumpOf(from, to, arrival))[0].Age
}

// steady delivers lumps of 4 ms, with the camera's clock ahead of the host's by so much. It returns the last age.
func (b *bench) steady(from, until, ahead time.Duration) (age time.Duration) {
	for at := from; at < until; at += 4 * ms {
		age = b.ageOf(at+ahead, at+ahead+4*ms, at+4*ms)
	}
	return age
}

func isNear(got, want, within time.Duration) bool { return (got - want).Abs() <= within }

func TestDriftOverHoursAddsNothingToTheAge(t *testing.T) {
	const lump = 200 * ms
	for _, ppm := range []time.Duration{-400, 0, 400} {
		b := newBench()
		random := rand.New(rand.NewPCG(1, 2))
		for at := time.Duration(0); at < 3*time.Hour; at += lump {
			jitter := time.Duration(random.ExpFloat64() * float64(50*us))
			end := at + lump
			age := b.ageOf(at, end, end+end/1e6*ppm+3*ms+jitter)
			if at > 0 && !isNear(age, lump+jitter, 600*us) {
				t.Fatalf("at %d ppm, the age after %v is %v", ppm, at, age)
			}
		}
		if b.kind != Live || len(b.notes) > 0 {
			t.Errorf("at %d ppm it is %s: %q", ppm, b.kind, b.notes)
		}
	}
}

func TestAStallAgesItsEventsAndAStillSceneDoesNot(t *testing.T) {
	b := newBench()
	b.steady(0, time.Second, 0)
	if age := b.ageOf(time.Second, 1300*ms, 1300*ms); !isNear(age, 300*ms, 200*us) {
		t.Errorf("after a stall of 300 ms the age is %v", age)
	}
	// The camera's clock gains a third of a second in this hour.
	if age := b.steady(time.Hour, time.Hour+8*ms, 330*ms); age != 4*ms || len(b.notes) > 0 {
		t.Errorf("after a still hour the age is %v: %q", age, b.notes)
	}
}

func TestABacklogThatGrowsIsNoDrift(t *testing.T) {
	b := newBench()
	var last worker.Timing
	for at := time.Duration(0); at < time.Minute; at += 4 * ms {
		last = b.cut(lumpOf(at, at+4*ms, (at+4*ms)*101/100))[0].Timing
	}
	if !isNear(last.Age, 604*ms, 40*ms) || last.Lump != 4040*us {
		t.Errorf("a source that is 1%% slow has %+v after a minute", last)
	}
}

func TestEventsFromACamerasBuffersHaveNoAge(t *testing.T) {
	b := newBench()
	b.settledAt = boot + 250*ms
	for i := range time.Duration(20) {
		if age := b.ageOf(i*100*ms, (i+1)*100*ms, i*ms); age >= 0 {
			t.Errorf("part %d of the burst has the age %v", i, age)
		}
	}
	if age := b.steady(19*ms, time.Second, 1981*ms); age != 4*ms || b.kind != Live {
		t.Errorf("after the burst it is %s, with the age %v", b.kind, age)
	}
}

func TestAStepOfTheCamerasClockIsNoAge(t *testing.T) {
	for step, says := range map[time.Duration]string{
		time.Hour: "forward by about 3", 300 * ms: "forward", -50 * ms: "back", -time.Hour: "back by about 3",
	} {
		b := newBench()
		b.steady(0, time.Second, 2*time.Hour)
		before := b.start
		for at := time.Second; at < 2*time.Second; at += 4 * ms {
			if age := b.steady(at, at+4*ms, 2*time.Hour+step); age > 4*ms+10*us {
				t.Fatalf("%v after a step of %v, the age is %v", at-time.Second, step, age)
			}
		}
		if b.kind != Live || len(b.notes) != 1 || !strings.Contains(b.notes[0], says) || b.start < before+990_000 {
			t.Errorf("after a step of %v it is %s, at %d µs: %q", step, b.kind, b.start, b.notes)
		}
	}
}

func TestASourceThatRunsAheadLaterIsPacedFromThen(t *testing.T) {
	b := newBench()
	b.steady(0, time.Second, 0)
	var last worker.Piece
	for i := range time.Duration(100) {
		last = b.cut(lumpOf(time.Second+i*10*ms, time.Second+(i+1)*10*ms, time.Second+i*ms))[0]
	}
	if last.Kind != worker.Recorded || len(b.notes) != 1 {
		t.Errorf("got %+v, and %q", last.Timing, b.notes)
	}
}

// However they are delivered, events go into the period in which the latest so far lies, and keep their times.
func FuzzCut(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed, int64(0))
	}
	f.Add(uint64(1), int64(9e17))
	f.Fuzz(func(t *testing.T, seed uint64, jump int64) {
		random := rand.New(rand.NewPCG(seed, 0))
		list := make([]events.Event, 1+random.IntN(30_000))
		at := random.Int64N(1e15)
		spread := 1 + random.Int64N(1<<random.IntN(12))
		for i := range list {
			at += random.Int64N(2*spread) - spread/2
			list[i] = events.Event{T: at, X: uint16(i), On: i%3 == 0}
		}
		list[len(list)/2].T += jump % 9e17
		for _, kind := range []Kind{Recorded, Live} {
			b := newBench()
			b.kind = kind
			var pieces []worker.Piece
			for part := range slices.Chunk(list, 1+random.IntN(len(list))) {
				pieces = append(pieces, b.cut(&delivery{events: part, arrival: boot})...)
			}
			checkPieces(t, list, pieces, kind == Recorded)
		}
	})
}

func checkPieces(t *testing.T, list []events.Event, pieces []worker.Piece, keepsTimes bool) {
	latest := int64(math.MinInt64)
	i := 0
	for _, p := range pieces {
		for _, got := range p.Events {
			e := list[i]
			latest = max(latest, e.T)
			start := (latest - list[0].T) / 1000 * 1000
			want := pipeline.NewEvent(e.X, e.Y, e.On, e.T-list[0].T-start)
			if got.X != e.X || keepsTimes && (got != want || p.Start != start) {
				t.Fatalf("event %d is %v in the period at %d, want %v at %d", i, got, p.Start, want, start)
			}
			i++
		}
	}
	if i != len(list) {
		t.Errorf("%d of %d events are in pieces", i, len(list))
	}
}

func TestALumpIsAsLongAsTheSourceGathered(t *testing.T) {
	// The events come each so often, and span so much.
	for c, want := range map[[2]time.Duration]time.Duration{{4 * ms, 3 * ms}: 4 * ms, {50 * ms, 500 * us}: 500 * us} {
		b := newBench()
		b.cut(lumpOf(0, c[1], c[1]))
		if got := b.cut(lumpOf(c[0], c[0]+c[1], c[0]+c[1]))[0].Lump; got != want {
			t.Errorf("%v: a lump of %v, want %v", c, got, want)
		}
	}
}
