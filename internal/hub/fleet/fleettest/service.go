package fleettest

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"

	"jetlag/internal/record"
)

// A Service is a watched program's run, with loops whose latencies scatter as real ones do.
type Service struct {
	// Manifest may have labels, a host, a board, a profile and an origin. The rest is filled in.
	Manifest record.Manifest
	Began    time.Time // by the board's date; zero for 1970
	// It has Syncs summaries, each after a batch of each loop. They are Every apart, or one second.
	Syncs int
	Every time.Duration
	Loops []Loop
	Seed  uint64
	// Watts and Celsius are read at each sync, unless they are zero. A service that GoesOn has no end mark.
	Watts, Celsius float64
	GoesOn         bool
}

// A Loop is one pipeline of a [Service].
type Loop struct {
	Name           string
	Median, Budget time.Duration
	// Frames is how many it has in each batch, or 30.
	Frames int
	// Each SlowEvery-th frame takes twice its budget, and each GapEvery-th follows a missing one.
	SlowEvery, GapEvery int
	Cause               string // of those
}

// Play yields each batch with the time of the run at which it was made. It returns each loop's latencies.
func (s Service) Play(yield func(b *record.Batch, at time.Duration)) (latencies [][]time.Duration) {
	p := player{Service: s, random: rand.New(rand.NewPCG(s.Seed, 0)), latencies: make([][]time.Duration, len(s.Loops))}
	p.Every = cmp.Or(s.Every, time.Second)
	p.stream = record.NewStream(func(b *record.Batch) error {
		yield(b, p.at)
		return nil
	})
	p.begin()
	for sync := range s.Syncs {
		from := p.at
		p.at += p.Every
		for i := range s.Loops {
			p.stream.Send(record.Batch{Kind: record.KindFrames, Frames: p.frames(i, from)})
		}
		p.sense(from)
		p.summarize(sync == s.Syncs-1 && !s.GoesOn)
	}
	return p.latencies
}

type player struct {
	Service
	random    *rand.Rand
	stream    *record.Stream
	at        time.Duration
	standing  record.Standing
	latencies [][]time.Duration
}

func (p *player) begin() {
	m := &p.Manifest
	m.Command = record.WatchRun.Command()
	m.ResolutionUS = 1
	m.OriginUnixNS = 1
	if !p.Began.IsZero() {
		m.OriginUnixNS = p.Began.UnixNano()
	}
	m.Watch = &record.Watch{Frame: record.AutoRule, Definition: record.FrameDefinition, Budgets: new(record.Budgets)}
	p.stream.Send(record.Batch{Kind: record.KindManifest, Manifest: m})
	for i, loop := range p.Loops {
		described := &record.Series{ID: i + 1, Name: loop.Name, BudgetUS: record.Microseconds(loop.Budget)}
		p.stream.Send(record.Batch{Kind: record.KindSeries, Series: described})
	}
}

func (p *player) frames(i int, from time.Duration) *record.Columns {
	loop := p.Loops[i]
	count := cmp.Or(loop.Frames, 30)
	columns := record.NewColumns(time.Microsecond)
	for n := range count {
		index := len(p.latencies[i])
		f := record.Frame{Series: i + 1, Index: int64(index), Due: from + p.Every/time.Duration(count)*time.Duration(n)}
		f.SetDevice(record.NotMeasured)
		scatter := 0.05 * p.random.NormFloat64()
		if p.random.IntN(50) == 0 {
			scatter += 0.5 * p.random.Float64()
		}
		f.Work = time.Duration(float64(loop.Median) * math.Exp(scatter)).Round(time.Microsecond)
		if loop.SlowEvery > 0 && index%loop.SlowEvery == loop.SlowEvery-1 {
			f.Work = 2 * loop.Budget
		}
		if loop.GapEvery > 0 && index%loop.GapEvery == loop.GapEvery-1 {
			f.Missing = 1
		}
		if loop.Budget > 0 && f.Work > loop.Budget {
			f.Flags = record.Miss | record.Slow
			p.standing.Misses++
		}
		p.standing.Frames++
		p.standing.Missing += f.Missing
		p.latencies[i] = append(p.latencies[i], f.Work)
		columns.Append(&f)
	}
	return columns
}

func (p *player) sense(at time.Duration) {
	var readings []record.Readings
	for _, r := range []record.Readings{
		{Name: "power.total", Unit: "W", Values: []float64{p.Watts}},
		{Name: "temp.gpu", Unit: "C", Values: []float64{p.Celsius}},
	} {
		if r.Values[0] != 0 {
			r.AtUS = []int64{at.Microseconds()}
			readings = append(readings, r)
		}
	}
	if readings != nil {
		p.stream.Send(record.Batch{Kind: record.KindTelemetry, Telemetry: readings})
	}
}

func (p *player) summarize(isLast bool) {
	standing := p.standing
	standing.AtUS = p.at.Microseconds()
	for i, loop := range p.Loops {
		standing.BudgetUS = max(standing.BudgetUS, record.Microseconds(loop.Budget))
		if loop.Cause != "" {
			standing.Cause = loop.Cause
			standing.LastCauses = append(standing.LastCauses, record.LastCause{Series: i + 1, Cause: loop.Cause})
		}
	}
	b := record.Batch{Kind: record.KindTally, Tally: &record.Tally{Served: standing.Frames}, Standing: &standing}
	if isLast {
		b.Kind = record.KindEnd
		b.End = &record.End{Program: &record.Program{ExitCode: new(0)}}
		b.Manifest = &p.Manifest
	}
	p.stream.Send(b)
}
