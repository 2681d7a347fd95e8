package selftest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"jetlag/cudaops"
	"jetlag/internal/analysis"
	"jetlag/internal/measure/recorder"
	"jetlag/internal/measure/run"
	"jetlag/internal/measure/run/convert"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

// Strategies runs some frames in each way, and checks every one against the CPU. It tells progress of each before it begins.
func Strategies(ctx context.Context, frames int64, progress func(done, all int)) (checks []Check) {
	all := pipeline.Strategies()
	for i, s := range all {
		progress(i, len(all))
		summary, err := runOnce(ctx, s, frames)
		c := Check{Area: areaStrategy, Name: convert.Strategy(s).Flags(), Result: Failed}
		// The worker's errors cross a pipe, and so are only text.
		_, lacking, unsupported := strings.Cut(fmt.Sprint(err), errors.ErrUnsupported.Error()+": ")
		switch {
		case ctx.Err() != nil:
			return checks
		case err != nil && strings.Contains(err.Error(), cudaops.ErrNoDriver.Error()):
			return []Check{{areaStrategy, "every strategy", Skipped, cudaops.ErrNoDriver.Error()}}
		case unsupported:
			c.Result = Skipped
			c.Detail = lacking
		case err != nil && i == 0 && summary.Manifest == nil: // the rest would fail alike, perhaps slowly
			return []Check{{areaStrategy, "every strategy", Failed, err.Error()}}
		case err != nil:
			c.Detail = err.Error()
		case summary.Checked != frames || summary.Wrong > 0:
			c.Detail = fmt.Sprintf("%d of %d frames were checked, and %d were wrong", summary.Checked, frames, summary.Wrong)
		default:
			c.Result, c.Detail = Passed, fmt.Sprintf("%d frames, work p50 %g us", frames, summary.Latency[record.Work.String()].P50)
		}
		checks = append(checks, c)
	}
	return checks
}

func runOnce(ctx context.Context, s pipeline.Strategy, frames int64) (*analysis.Summary, error) {
	var analyzer analysis.Analyzer
	input, err := run.SceneInput(pipeline.SceneConfig{Seed: 1})
	if err == nil {
		err = run.Run(ctx, run.Options{
			Pipeline: pipeline.Config{Backend: pipeline.CUDA, Strategy: s}, Input: input, Frames: frames,
			VerifyAll: true, Options: recorder.Options{Resolution: 100 * time.Nanosecond}, HangTimeout: 5 * time.Second,
		}, recorder.Output{Write: func(b *record.Batch) error {
			analyzer.Add(b)
			return nil
		}})
	}
	return analyzer.Summary(), err
}
