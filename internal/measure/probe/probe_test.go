package probe

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/cudaops"
	"jetlag/internal/record"
	"jetlag/pipeline"
)

func soundSettings() (Plan, pipeline.Config) {
	config := pipeline.Config{Backend: pipeline.CPU, Work: pipeline.Flow, Pace: pipeline.Sleep}
	config.Period = time.Millisecond
	return Plan{Rounds: 1, Rate: 100}, config
}

func TestCheckNamesTheBadSetting(t *testing.T) {
	plan, config := soundSettings()
	if err := plan.Check(config); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(*Plan, *pipeline.Config){
		`section "copies"`: func(p *Plan, _ *pipeline.Config) { p.Sections = []string{"copy", "copies"} },
		"rounds 0":         func(p *Plan, _ *pipeline.Config) { p.Rounds = 0 },
		"rounds 51":        func(p *Plan, _ *pipeline.Config) { p.Rounds = 51 },
		"rate 131073":      func(p *Plan, _ *pipeline.Config) { p.Rate = 131073 },
		"period 0s":        func(_ *Plan, c *pipeline.Config) { c.Period = 0 },
		"period 2s":        func(_ *Plan, c *pipeline.Config) { c.Period = 2 * time.Second },
		"flow or surface":  func(_ *Plan, c *pipeline.Config) { c.Work = pipeline.Empty },
		"sleep or busy":    func(_ *Plan, c *pipeline.Config) { c.Pace = pipeline.Hybrid },
	} {
		plan, config := soundSettings()
		spoil(&plan, &config)
		if err := plan.Check(config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestALongerPeriodTakesFewerSamples(t *testing.T) {
	for period, want := range map[time.Duration][]int{
		100 * time.Microsecond: {20, 20, 1},
		time.Millisecond:       {20, 20, 1},
		4 * time.Millisecond:   {10, 1},
		time.Second:            {2, 1},
	} {
		p := Probe{config: pipeline.Config{Period: period}, trials: []*trial{{samples: 40, perVisit: 20}, {samples: 1}}}
		var got []int
		for _, v := range p.round() {
			got = append(got, v.samples)
		}
		if !slices.Equal(got, want) {
			t.Errorf("at %v, the visits take %v samples, want %v", period, got, want)
		}
	}
}

func TestOnlyWhatTheMachineLacksIsSkipped(t *testing.T) {
	for err, want := range map[error]bool{
		nil: false,
		fmt.Errorf("%w: no graphs", errors.ErrUnsupported): true,
		fmt.Errorf("pinning: %w", &cudaops.Error{Code: 2}): true,
		&cudaops.Error{Code: 700}:                          false,
	} {
		if isBeyondMachine(err) != want {
			t.Errorf("%v: want %t", err, want)
		}
	}
}

func openOnCPU(t *testing.T, plan Plan, config pipeline.Config) *Probe {
	t.Helper()
	p, err := Open(config, plan)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := p.Close(); err != nil {
			t.Error(err)
		}
	})
	return p
}

func TestWhatCannotBeMeasuredIsListed(t *testing.T) {
	plan, config := soundSettings()
	plan.Sections = []string{"batch", "copy"}
	plan.Rate = 30_000 // five periods of it are more than a frame holds
	cases := openOnCPU(t, plan, config).Cases()
	want := []record.Skipped{
		{Section: "copy", Reason: "it needs an NVIDIA GPU"},
		{Section: "batch", Name: "5 ms", Reason: "a frame would hold more than 131072 events"},
	}
	if !slices.Equal(cases.Skipped, want) || len(cases.Cases) != 2 || cases.Cases[1].Events != 60_000 {
		t.Errorf("got %+v", cases)
	}
}

func TestSamplesAreNumberedApartFromWarmup(t *testing.T) {
	plan, config := soundSettings()
	plan.Sections = []string{"strategy"}
	p := openOnCPU(t, plan, config)
	var measured, warmups int64
	served, err := p.Run(t.Context(), func(f *record.Frame) {
		count := &measured
		if f.Warmup {
			count = &warmups
		}
		if f.Case != 1 || f.Index != *count || f.Events != 100 || f.Has(record.Wrong) {
			t.Errorf("got %+v", *f)
		}
		*count++
	})
	if err != nil || served != 100 || measured != 100 || warmups != 15 {
		t.Errorf("served %d, saw %d and %d of warm-up: %v", served, measured, warmups, err)
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	plan, config := soundSettings()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	served, err := openOnCPU(t, plan, config).Run(ctx, func(*record.Frame) { cancel() })
	if !errors.Is(err, context.Canceled) || served != 0 {
		t.Errorf("served %d: %v", served, err)
	}
}
