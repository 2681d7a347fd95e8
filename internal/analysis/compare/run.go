package compare

import (
	"fmt"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// blocksPerRun is fixed, so blocks grow with the run, as does the slowest disturbance that it meets.
const blocksPerRun = 10

// shortestRun makes each of the longer blocks last 0.1 s, as a passing disturbance may.
const shortestRun = 500 * time.Millisecond

// mostCounts bounds the entries of all the histograms of a run, to about 100 MB. One series never has so many.
const mostCounts = 3e6

// Run is a run file, cut into blocks of consecutive frames. Its size does not grow with the run's length.
type Run struct {
	Path     string
	Summary  *analysis.Summary
	BudgetUS float64
	// Parts has a run for each chain and series, if there are several. The whole then has no blocks.
	Parts []*Run

	name        string // of its chain or series
	renamedFrom string // See asOneProgram.
	isChain     bool
	// cutAs finds its entry in a budgets file.
	cutAs seriesName

	id           string
	unit         time.Duration // to which times were rounded
	fewestFrames int64         // so many frames like these fill shortestRun
	blocks       [record.FigureCount][]histogram

	rate           rate
	missingPercent *float64 // nil if the file is not whole
	hasNoPeriod    bool     // and so no missing frames
}

// From reads a run, and refuses one that has no frames to compare. The name stands for its path.
// Of a watched program it reads the named series or chain, or with no name all of them.
func From(name, seriesName string, batches func(add func(*record.Batch)) error) (*Run, error) {
	r := newReader(seriesName)
	if err := batches(r.add); err != nil {
		return nil, err
	}
	return r.finish(name)
}

// A subjectID stands for a series or a chain.
type subjectID struct {
	isChain bool
	id      int
}

// times are those of one series or chain.
type times struct {
	figures           [record.FigureCount]timeline
	unit              time.Duration
	firstDue, lastDue time.Duration
	starts            pulse
}

func (s *times) frames() int64 { return s.figures[record.EndToEnd].count }

// add takes a frame's figures, which begin with its end_to_end.
func (s *times) add(due time.Duration, figures ...time.Duration) {
	if s.frames() == 0 {
		s.firstDue = due
	}
	s.lastDue = due
	for figure, value := range figures {
		if value >= 0 {
			s.figures[figure].add(value, s.unit)
		}
	}
}

func (s *times) counts() (sum int) {
	for figure := range s.figures {
		for _, piece := range s.figures[figure].pieces {
			sum += len(piece)
		}
	}
	return sum
}

// A reader gathers the times of a run's series and chains from its batches.
type reader struct {
	wanted string // It is empty to take them all.
	names  map[subjectID]string

	analyzer analysis.Analyzer
	id       string
	times    map[subjectID]*times
	series   int // of those
	counts   int // in those
}

func newReader(wanted string) *reader {
	return &reader{wanted: wanted, names: map[subjectID]string{}, times: map[subjectID]*times{}}
}

func (r *reader) add(b *record.Batch) {
	r.analyzer.Add(b)
	r.id = b.Run
	if d := b.Series; d != nil && d.ID >= 1 && d.ID <= record.MaxSeries {
		r.names[subjectID{id: d.ID}] = d.Name
	}
	if d := b.Chain; d != nil && d.ID >= 1 && d.ID <= record.MaxChains {
		r.names[subjectID{isChain: true, id: d.ID}] = d.Name
	}
	if frames := b.Frames; frames != nil && !frames.Warmup && frames.Kind() != record.ProbeRun {
		r.gather(subjectID{id: frames.Series}, frames.UnitNS, func(s *times) {
			for f := range frames.All() {
				s.starts.add(f.Due + f.Wake)
				figures := f.Figures()
				if r.series > 1 { // The stages of them all would take too much memory.
					s.add(f.Due, figures[record.EndToEnd])
				} else {
					s.add(f.Due, figures[:]...)
				}
			}
		})
	}
	if messages := b.Messages; messages != nil && !messages.Warmup {
		r.gather(subjectID{isChain: true, id: messages.Chain}, messages.UnitNS, func(s *times) {
			for m := range messages.All() {
				s.starts.add(m.Start)
				s.add(m.Start, m.Latency())
			}
		})
	}
}

// gather lets a batch add to the times of its series or chain, if those are wanted and there is room.
func (r *reader) gather(from subjectID, unitNS int64, add func(*times)) {
	if r.counts > mostCounts || r.wanted != "" && r.names[from] != r.wanted {
		return
	}
	s := r.times[from]
	if s == nil {
		s = new(times)
		r.times[from] = s
		if !from.isChain {
			r.series++
		}
	}
	s.unit = time.Duration(unitNS)
	r.counts -= s.counts()
	add(s)
	r.counts += s.counts()
}

// summary returns that of what was read, or says why the file cannot be compared.
func (r *reader) summary(path string) (*analysis.Summary, error) {
	switch r.analyzer.Kind {
	case record.SweepRun:
		return nil, fmt.Errorf("%s is a sweep, whose own report compares its profiles: "+
			"see jetlag report, or give files from jetlag run --profile", path)
	case record.ProbeRun:
		return nil, fmt.Errorf("%s is a probe, which has many cases and no one latency: "+
			"see jetlag report, or give files from jetlag run", path)
	}
	summary, err := r.analyzer.Summary().Only(r.wanted)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if r.counts > mostCounts {
		return nil, fmt.Errorf("%s has too many pipelines to compare at once: give --pipeline one of %s",
			path, summary.SeriesNames())
	}
	return summary, nil
}

func (r *reader) finish(path string) (*Run, error) {
	summary, err := r.summary(path)
	if err != nil {
		return nil, err
	}
	var parts []*Run
	for _, subject := range summary.Subjects() {
		if part := r.runOf(summary, subject); part != nil {
			part.Path = path
			parts = append(parts, part)
		}
	}
	if len(parts) == 0 {
		return nil, fmt.Errorf("%s has no frames beyond warm-up: jetlag report on it says why, and what to do", path)
	}
	if len(summary.Subjects()) == 1 {
		return parts[0], nil
	}
	return &Run{Path: path, Summary: summary, Parts: parts, id: r.id}, nil
}

// runOf returns one series or chain as a run of its own, or nil if it has no times.
func (r *reader) runOf(whole *analysis.Summary, subject analysis.Subject) *Run {
	run := &Run{Summary: whole, BudgetUS: subject.BudgetUS, name: subject.Name, isChain: subject.IsChain(), id: r.id}
	from := subjectID{isChain: run.isChain}
	if run.isChain {
		from.id = subject.Chain.ID
		run.Summary = whole.ChainAsRun(subject.Chain)
	} else {
		from.id = subject.Series.ID
		if whole.HasSeveral() {
			run.Summary = whole.OnlySeries(subject.Series)
		}
	}
	if whole.Watched != nil {
		run.cutAs = firstSeriesOf(whole, subject)
	}
	s := r.times[from]
	if s == nil || s.frames() == 0 || run.Summary.Frames == 0 {
		return nil
	}
	run.unit = s.unit
	// Frames that the file has lost are not frames that the program failed to make.
	if whole.Complete && (whole.Watched == nil || whole.Dropped == 0) {
		run.rate = s.starts.rate()
		run.missingPercent = missingPercent(subject)
		run.hasNoPeriod = whole.Kind == record.WatchRun && !subject.IsChain() && subject.PeriodUS == 0
	}
	if step := (s.lastDue - s.firstDue) / time.Duration(max(s.frames()-1, 1)); step > 0 {
		run.fewestFrames = int64(shortestRun.Round(step) / step)
	}
	for figure := range record.FigureCount {
		if figure == record.EndToEnd || r.series <= 1 {
			run.blocks[figure] = s.figures[figure].blocks()
		}
	}
	return run
}

// A seriesName is what a budgets file knows a series by.
type seriesName struct{ name, owner string }

// firstSeriesOf names the subject's own series, or the one that its chain begins with.
func firstSeriesOf(whole *analysis.Summary, subject analysis.Subject) seriesName {
	if !subject.IsChain() {
		return seriesName{subject.Series.Name, subject.Series.Owner}
	}
	for _, own := range whole.Series {
		if hops := subject.Chain.Hops; len(hops) > 0 && hops[0].SeriesID == own.ID {
			return seriesName{own.Name, own.Owner}
		}
	}
	return seriesName{}
}

func missingPercent(subject analysis.Subject) *float64 {
	missing := subject.Missing()
	return new(100 * float64(missing+subject.Unserved) / float64(missing+subject.Frames))
}

// Latencies counts the frames by their end_to_end, which is at most 0.1% high.
func (r *Run) Latencies() map[time.Duration]int64 { return merge(r.blocks[record.EndToEnd]) }
