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

// Run is a run file, cut into blocks of consecutive frames. Its size does not grow with the run's length.
type Run struct {
	Path    string
	Summary *analysis.Summary

	id           string
	unit         time.Duration // to which times were rounded
	fewestFrames int64         // so many frames like these fill shortestRun
	blocks       [record.FigureCount][]histogram
}

// From reads a run, and refuses one that is not a single series of frames. The name stands for its path.
// Of a watched program it reads the named series, or with no name the only one.
func From(name, seriesName string, batches func(add func(*record.Batch)) error) (*Run, error) {
	r := reader{seriesName: seriesName}
	if err := batches(r.add); err != nil {
		return nil, err
	}
	return r.finish(name)
}

// A reader gathers the frames of one series from a run's batches.
type reader struct {
	seriesName string // It is empty to take every frame.
	seriesID   int    // of that name, once it has been described

	analyzer          analysis.Analyzer
	figures           [record.FigureCount]timeline
	id                string
	unit              time.Duration
	firstDue, lastDue time.Duration
}

func (r *reader) add(b *record.Batch) {
	r.analyzer.Add(b)
	if b.Series != nil && b.Series.Name == r.seriesName {
		r.seriesID = b.Series.ID
	}
	r.id = b.Run
	if b.Frames == nil || b.Frames.Warmup || b.Frames.Kind() == record.ProbeRun {
		return
	}
	if r.seriesName != "" && b.Frames.Series != r.seriesID {
		return
	}
	r.unit = time.Duration(b.Frames.UnitNS)
	for f := range b.Frames.All() {
		if r.frames() == 0 {
			r.firstDue = f.Due
		}
		r.lastDue = f.Due
		for figure, value := range f.Figures() {
			if value >= 0 {
				r.figures[figure].add(value, r.unit)
			}
		}
	}
}

func (r *reader) frames() int64 { return r.figures[record.EndToEnd].count }

// summary returns that of the series that was read, or says why the file cannot be compared.
func (r *reader) summary(path string) (*analysis.Summary, error) {
	switch r.analyzer.Kind {
	case record.SweepRun:
		return nil, fmt.Errorf("%s is a sweep, whose own report compares its profiles: "+
			"see jetlag report, or give files from jetlag run --profile", path)
	case record.ProbeRun:
		return nil, fmt.Errorf("%s is a probe, which has many cases and no one latency: "+
			"see jetlag report, or give files from jetlag run", path)
	}
	summary, err := r.analyzer.Summary().Only(r.seriesName)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(summary.AllSeries()) > 1 {
		return nil, fmt.Errorf("%s has several pipelines: give --pipeline one of %s", path, summary.SeriesNames())
	}
	if r.frames() == 0 {
		return nil, fmt.Errorf("%s has no frames beyond warm-up: "+
			"jetlag report says how it ended; record it again", path)
	}
	return summary, nil
}

func (r *reader) finish(path string) (*Run, error) {
	summary, err := r.summary(path)
	if err != nil {
		return nil, err
	}
	run := &Run{Path: path, Summary: summary, id: r.id, unit: r.unit}
	if step := (r.lastDue - r.firstDue) / time.Duration(max(r.frames()-1, 1)); step > 0 {
		run.fewestFrames = int64(shortestRun.Round(step) / step)
	}
	for figure := range r.figures {
		run.blocks[figure] = r.figures[figure].blocks()
	}
	return run, nil
}

// Latencies counts the frames by their end_to_end, which is at most 0.1% high.
func (r *Run) Latencies() map[time.Duration]int64 { return merge(r.blocks[record.EndToEnd]) }
