package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"time"

	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

const (
	sincePipelines = 5
	sinceHz        = 30
	// sinceFilled is long enough for the spool to reach its cap, and to thin its oldest hours.
	sinceFilled = 10 * time.Hour
)

// since times why on the last ten minutes of a full spool of the default size.
func (b *bench) since() error {
	state := filepath.Join(b.dir, "since")
	usage, err := fillSpool(spool.Dir(state))
	if err != nil {
		return err
	}
	fmt.Printf("\nwhy --since 10m, on a spool of %.0f MB that has thinned %d batches\n\n",
		float64(usage.Bytes)/1e6, usage.Dropped)
	fmt.Println("| round | seconds | CPU seconds | frames | misses |\n|---|---|---|---|---|")
	for round := range b.rounds {
		command := exec.Command(b.jetlag, "why", "--since", "10m", "--json", "--state-dir", state)
		began := time.Now()
		output, err := command.Output()
		took := time.Since(began)
		var answer struct{ Frames, Misses int64 }
		if err := errors.Join(err, json.Unmarshal(output, &answer)); err != nil {
			return fmt.Errorf("why --since 10m: %w", err)
		}
		const frames = 600 * (1000 + sincePipelines*sinceHz)
		cpu := command.ProcessState.UserTime() + command.ProcessState.SystemTime()
		isRight := usage.Dropped > 0 && math.Abs(float64(answer.Frames-frames)) <= sincePipelines+1
		fmt.Printf("| %d | %s | %.2f | %s | %d |\n", round+1, b.against(took.Seconds(), 2), cpu.Seconds(),
			b.check(isRight, "%d", answer.Frames), answer.Misses)
	}
	return nil
}

// A filledRun is one of those that go on side by side in the spool.
type filledRun struct {
	*record.Stream
	standing record.Standing
	backlogs [sincePipelines + 1]record.Backlog // by series
	evidence []record.Evidence
}

// fillSpool makes up what an agent stores beside the built-in pipeline at 1 kHz, and five programs at 30 Hz.
func fillSpool(dir string) (spool.Usage, error) {
	// The machine may not have been up for so long, so the record runs ahead of its clock. Its end counts as now.
	origin := mono.Now()
	now := origin
	s, err := spool.Open(dir, spool.Options{BootID: spool.BootID("/"), Now: func() time.Duration { return now }})
	if err != nil {
		return spool.Usage{}, err
	}
	var packer record.Packer
	begin := func(m record.Manifest) *filledRun {
		r := &filledRun{Stream: record.NewStream(func(b *record.Batch) error {
			p, err := packer.Pack(b)
			return errors.Join(err, s.Store(spool.Agent, p.Data))
		})}
		m.OriginNS = int64(origin)
		m.ResolutionUS = 1
		r.Send(record.Batch{Kind: record.KindManifest, Manifest: &m})
		return r
	}
	own := begin(record.Manifest{Command: "agent", TelemetryUS: 250_000})
	loop := begin(record.Manifest{Command: "run", PeriodUS: 1000, BudgetUS: 1000})
	programs := begin(record.Manifest{Command: "watch", BudgetUS: 25_000, Watch: new(record.Watch)})

	random := rand.New(rand.NewPCG(1, 0))
	var free time.Duration
	for second := range int64(sinceFilled / time.Second) {
		from := time.Duration(second) * time.Second
		now = origin + from + time.Second
		loop.addFrames(random, 1000, func(i int64) record.Frame {
			f := madeUpFrame(random, 1000*second+i, free)
			free = f.End()
			return f
		})
		for id := 1; id <= sincePipelines; id++ {
			if second%600 == 0 {
				d := record.Series{ID: id, Name: fmt.Sprint("program ", id), PeriodUS: 1e6 / sinceHz, BudgetUS: 25_000}
				programs.Send(record.Batch{Kind: record.KindSeries, Series: &d})
			}
			programs.addFrames(random, sinceHz, func(i int64) record.Frame {
				return madeUpWatchedFrame(random, id, sinceHz*second+i)
			})
		}
		readings := madeUpTelemetry(random, from)
		for _, r := range []*filledRun{loop, programs, own} {
			r.flush(readings, from+time.Second)
		}
	}
	usage := s.Usage()
	return usage, errors.Join(own.Err(), loop.Err(), programs.Err(), s.Close())
}

func (r *filledRun) addFrames(random *rand.Rand, count int64, frame func(i int64) record.Frame) {
	columns := record.NewColumns(time.Microsecond)
	for i := range count {
		f := frame(i)
		for _, charge := range r.backlogs[f.Series].Take(&f) {
			if charge.Role != record.Follows {
				e := madeUpEvidence(random, charge.To.Index)
				e.Series = f.Series
				r.evidence = append(r.evidence, e)
			}
		}
		r.standing.Frames++
		if f.Has(record.Miss) {
			r.standing.Misses++
		}
		columns.Append(&f)
	}
	r.Send(record.Batch{Kind: record.KindFrames, Frames: columns})
}

func (r *filledRun) flush(readings []record.Readings, at time.Duration) {
	if len(r.evidence) > 0 {
		r.Send(record.Batch{Kind: record.KindEvidence, Evidence: r.evidence})
		r.evidence = nil
	}
	r.Send(record.Batch{Kind: record.KindTelemetry, Telemetry: readings})
	r.standing.AtUS = at.Microseconds()
	r.Send(record.Batch{Kind: record.KindTally, Tally: &record.Tally{Served: r.standing.Frames}, Standing: &r.standing})
}

// madeUpWatchedFrame takes about 15 ms, and misses about every five minutes.
func madeUpWatchedFrame(random *rand.Rand, series int, index int64) record.Frame {
	f := record.Frame{
		Series: series,
		Index:  index,
		Due:    time.Duration(index) * time.Second / sinceHz,
		Launch: time.Duration(1e6 + random.Int64N(3e5)),
		Wait:   time.Duration(10e6 + random.Int64N(2e6)),
	}
	f.SetDevice(record.NotMeasured)
	f.Work = f.Launch + f.Wait + time.Duration(2e6+random.Int64N(1e6))
	if random.IntN(10_000) == 0 {
		f.Work += 15 * time.Millisecond
		f.Flags = record.Miss | record.Slow
	}
	return f
}
