package recordtest

import (
	"time"

	"jetlag/internal/record"
)

// A Robot is a watched program with one pipeline, detector, and one chain. Each has a frame or a message due every
// 100 ms, which takes 20 ms of a budget of 50.
type Robot struct {
	Length time.Duration
	Origin time.Duration // on the monotonic clock
	// Date is that of the origin. If DateSetAt is not zero, the machine is in 1970 until then.
	Date      time.Time
	DateSetAt time.Duration
	// These may be nil. A slow frame takes 80 ms, and a skipped one never comes.
	IsSlow, IsSkipped func(due time.Duration) bool
	Warmup            time.Duration
	Killed            bool // It has no end mark.
	Unattended        bool // The agent has recorded it.
}

// RobotPeriod is the time between a [Robot]'s frames.
const RobotPeriod = 100 * time.Millisecond

type robotRecorder struct {
	Robot
	send     func(record.Batch)
	standing record.Standing
	warmups  int64
	missing  int64
}

// Record passes on its batches, each with the time since the origin at which it is written.
func (r Robot) Record(write func(at time.Duration, b *record.Batch)) {
	var now time.Duration
	out := record.NewStream(func(b *record.Batch) error {
		write(now, b)
		return nil
	})
	manifest := r.manifest()
	out.Send(record.Batch{Kind: record.KindManifest, Manifest: manifest})
	recorder := &robotRecorder{Robot: r, send: out.Send}
	for now < r.Length {
		if now%(10*time.Minute) == 0 {
			recorder.describe()
		}
		now += time.Second
		recorder.second(now - time.Second)
		standing := recorder.standing
		standing.AtUS = now.Microseconds()
		last := record.Batch{Kind: record.KindTally, Tally: &record.Tally{Served: standing.Frames}, Standing: &standing}
		if r.DateSetAt > 0 && now >= r.DateSetAt {
			last.OriginUnixNS = r.Date.UnixNano()
		}
		if now >= r.Length && !r.Killed {
			last.Kind = record.KindEnd
			last.End = &record.End{Program: &record.Program{ExitCode: new(0)}}
		}
		out.Send(last)
	}
}

func (r Robot) manifest() *record.Manifest {
	budgets := &record.Budgets{
		Series: []record.SeriesBudget{{Name: "detector", BudgetUS: 50_000}},
		Chains: []record.ChainBudget{{Name: "see-to-act", From: "/in", To: "/out", BudgetUS: 50_000}},
	}
	m := &record.Manifest{
		Command:      record.WatchRun.Command(),
		ResolutionUS: 1,
		OriginNS:     int64(r.Origin),
		OriginUnixNS: int64(r.Origin) + 1,
		Watch:        &record.Watch{Frame: record.AutoRule, Definition: record.FrameDefinition, Budgets: budgets},
	}
	m.Watch.Unattended = r.Unattended
	if r.DateSetAt == 0 && !r.Date.IsZero() {
		m.OriginUnixNS = r.Date.UnixNano()
	}
	return m
}

func (r *robotRecorder) describe() {
	period := record.Microseconds(RobotPeriod)
	r.send(record.Batch{Kind: record.KindSeries, Series: &record.Series{
		ID: 1, Name: "detector", BudgetUS: 50_000, PeriodUS: period,
	}})
	r.send(record.Batch{Kind: record.KindChain, Chain: &record.Chain{
		ID: 1, Name: "see-to-act", From: "/in", To: "/out", Named: true, BudgetUS: 50_000, PeriodUS: period,
		Hops: []record.Hop{{Name: "detector", Input: "/in", Output: "/out", Series: 1}},
	}})
}

// second writes the frames and the messages that are due in one.
func (r *robotRecorder) second(from time.Duration) {
	frames := record.NewColumns(time.Microsecond)
	messages := &record.Messages{Chain: 1, UnitNS: 1000}
	for due := from; due < from+time.Second; due += RobotPeriod {
		if r.IsSkipped != nil && r.IsSkipped(due) {
			r.missing++
			continue
		}
		f := r.frame(due)
		frames.Append(&f)
		passages := []record.Passage{{Host: f.Work}}
		messages.Append(&record.Message{
			Index: f.Index, Warmup: f.Warmup, Start: due, Age: record.NotMeasured,
			Missing: f.Missing, Passages: passages,
		})
	}
	if frames.Len() > 0 {
		r.send(record.Batch{Kind: record.KindFrames, Frames: frames})
		r.send(record.Batch{Kind: record.KindMessages, Messages: messages})
	}
}

func (r *robotRecorder) frame(due time.Duration) record.Frame {
	f := record.Frame{Series: 1, Due: due, Work: 20 * time.Millisecond, Missing: r.missing, Warmup: due < r.Warmup}
	f.SetDevice(record.NotMeasured)
	r.missing = 0
	count := &r.standing.Frames
	if f.Warmup {
		count = &r.warmups
	}
	f.Index = *count
	*count++
	if r.IsSlow != nil && r.IsSlow(due) && !f.Warmup {
		f.Work = 80 * time.Millisecond
		f.Flags = record.Miss | record.Slow
		r.standing.Misses++
	}
	return f
}
