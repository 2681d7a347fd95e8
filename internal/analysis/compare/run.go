package compare

import (
	"errors"
	"fmt"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// blocksPerRun is fixed, so blocks grow with the run, as does the slowest disturbance that it meets.
const blocksPerRun = 10

// shortestRun makes each of the longer blocks last 0.1 s, as a slow spell may.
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

// Read reads a run file, and refuses one that is not a single series of frames.
// Of a watched program it reads the named pipeline, or with no name the only one.
func Read(path, pipeline string) (*Run, error) {
	run, err := From(path, pipeline, func(add func(*record.Batch)) error { return record.ReadFile(path, add) })
	if errors.Is(err, record.ErrNotRunFile) {
		return nil, fmt.Errorf("%w: give a file that jetlag run --out wrote", err)
	}
	return run, err
}

// From is like [Read], for a run that is in no file. The name stands for its path.
func From(name, pipeline string, batches func(add func(*record.Batch)) error) (*Run, error) {
	r := reader{pipeline: pipeline}
	if err := batches(r.add); err != nil {
		return nil, err
	}
	return r.finish(name)
}

type reader struct {
	analyzer    analysis.Analyzer
	series      [record.FigureCount]series
	id          string
	unit        time.Duration
	first, last time.Duration // when frames were due
	hasCases    bool
	pipeline    string
	pipelineID  int
}

func (r *reader) add(b *record.Batch) {
	r.analyzer.Add(b)
	if b.Series != nil && b.Series.Name == r.pipeline {
		r.pipelineID = b.Series.ID
	}
	r.id = b.Run
	if b.Frames == nil || b.Frames.Warmup || r.pipeline != "" && b.Frames.Series != r.pipelineID {
		return
	}
	r.unit = time.Duration(b.Frames.UnitNS)
	r.hasCases = r.hasCases || b.Frames.Case > 0
	for f := range b.Frames.All() {
		r.last = f.Due
		if r.series[record.EndToEnd].count == 0 {
			r.first = f.Due
		}
		for figure, value := range f.Figures() {
			if value >= 0 {
				r.series[figure].add(value, r.unit)
			}
		}
	}
}

func (r *reader) finish(path string) (*Run, error) {
	frames := r.series[record.EndToEnd].count
	summary, err := r.analyzer.Summary().Only(r.pipeline)
	switch m := r.analyzer.Manifest; {
	case m != nil && m.Command == "sweep":
		return nil, fmt.Errorf("%s is a sweep, whose own report compares its profiles: see jetlag report, or give files from jetlag run --profile", path)
	case m != nil && m.Probe != nil || r.hasCases:
		return nil, fmt.Errorf("%s is a probe, which has many cases and no one latency: see jetlag report, or give files from jetlag run", path)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	case summary.Watched != nil && len(summary.Series) > 1:
		return nil, fmt.Errorf("%s has several pipelines: give --pipeline one of %s", path, summary.SeriesNames())
	case frames == 0:
		return nil, fmt.Errorf("%s has no frames beyond warm-up: jetlag report says how it ended; record it again", path)
	}
	run := &Run{Path: path, Summary: summary, id: r.id, unit: r.unit}
	if step := (r.last - r.first) / time.Duration(max(frames-1, 1)); step > 0 {
		run.fewestFrames = int64(shortestRun.Round(step) / step)
	}
	for figure := range r.series {
		run.blocks[figure] = r.series[figure].blocks()
	}
	return run, nil
}

// Block is one figure over a stretch of a run.
type Block struct {
	Frames   int64
	P50, P99 time.Duration
}

// Blocks returns a figure's blocks in order, or none if it was not measured.
func (r *Run) Blocks(figure record.Figure) (blocks []Block) {
	for _, h := range r.blocks[figure] {
		p := newPool([]histogram{h})
		blocks = append(blocks, Block{p.count(), p.percentile(p50), p.percentile(p99)})
	}
	return blocks
}

// Latencies counts the frames by their end_to_end, which is at most 0.1% high.
func (r *Run) Latencies() map[time.Duration]int64 { return merge(r.blocks[record.EndToEnd]) }
