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
	"jetlag/internal/sys/termtext"
	"jetlag/pipeline"
)

// Strategies runs some frames in each way, and checks every one against the CPU.
// It calls progress before each way begins.
func Strategies(ctx context.Context, frames int64, progress func(done, all int)) (checks []Check) {
	every := Check{Area: areaStrategy, Name: "every strategy"}
	all := pipeline.Strategies()
	for i, s := range all {
		progress(i, len(all))
		summary, err := runOnce(ctx, s, frames)
		c := Check{Area: areaStrategy, Name: convert.Strategy(s).Flags()}
		switch {
		case ctx.Err() != nil:
			return checks
		case errors.Is(err, cudaops.ErrNoDriver):
			return []Check{every.with(Skipped, cudaops.ErrNoDriver.Error())}
		case errors.Is(err, errors.ErrUnsupported):
			c = c.with(Skipped, whatIsLacking(err))
		case err != nil && i == 0 && summary.Manifest == nil: // the rest would fail alike, perhaps slowly
			return []Check{every.with(Failed, err.Error())}
		case err != nil:
			c = c.with(Failed, err.Error())
		case summary.Checked != frames || summary.Wrong > 0:
			c = c.with(Failed, fmt.Sprintf("%d of %d frames were checked, and %d were wrong",
				summary.Checked, frames, summary.Wrong))
		default:
			work := summary.Latency[record.Work.String()]
			c = c.with(Passed, fmt.Sprintf("%d frames, work p50 %s", frames, termtext.Span(work.P50)))
		}
		checks = append(checks, c)
	}
	return checks
}

// whatIsLacking shortens the message of an unsupported strategy to its reason, so that like ones are listed together.
func whatIsLacking(err error) string {
	if _, reason, found := strings.Cut(err.Error(), errors.ErrUnsupported.Error()+": "); found {
		return reason
	}
	return err.Error()
}

func runOnce(ctx context.Context, s pipeline.Strategy, frames int64) (*analysis.Summary, error) {
	var analyzer analysis.Analyzer
	input, err := run.SceneInput(pipeline.SceneConfig{Seed: 1})
	if err != nil {
		return analyzer.Summary(), err
	}
	options := run.Options{
		Options:     recorder.Options{Resolution: 100 * time.Nanosecond},
		Pipeline:    pipeline.Config{Backend: pipeline.CUDA, Strategy: s},
		Input:       input,
		Frames:      frames,
		VerifyAll:   true,
		HangTimeout: 5 * time.Second,
	}
	err = run.Run(ctx, options, recorder.Output{Write: func(b *record.Batch) error {
		analyzer.Add(b)
		return nil
	}})
	return analyzer.Summary(), err
}
