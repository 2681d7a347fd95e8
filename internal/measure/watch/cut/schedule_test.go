package cut_test

import (
	"testing"
	"time"

	"jetlag/internal/measure/watch/cut"
)

const typed = 33300 * us

// camera runs frames as they arrive from a 30 Hz camera whose clock drifts. It skips those with a negative delay.
func camera(p *program, frames int, delay func(i int) time.Duration) {
	period := float64(time.Second) / 30 * (0.995 + 0.01*p.Float64())
	for i := range frames {
		if d := delay(i); d >= 0 {
			p.sleepUntil(time.Hour + time.Duration(float64(i)*period) + time.Duration(p.IntN(2000))*us + d)
			p.frame(func() { p.launch(1); p.sync(10 * ms) })
		}
	}
}

func (r *result) lateAndMissing() (late, missing int64) {
	for _, f := range r.frames {
		if missing += f.Missing; f.Late > 0 {
			late++
		}
	}
	return late, missing
}

func TestLateAndMissing(t *testing.T) {
	for name, c := range map[string]struct {
		delays        map[int]time.Duration
		late, missing int64
	}{
		"on time":              {},
		"single frames lost":   {map[int]time.Duration{5: -1, 500: -1, 502: -1, 4998: -1}, 0, 4},
		"three lost in a row":  {map[int]time.Duration{700: -1, 701: -1, 702: -1}, 0, 3},
		"late, twice in a row": {map[int]time.Duration{700: 20 * ms, 701: 20 * ms}, 2, 0},
		// Each frame of the backlog gains 23.3 ms, so they are 210, 187 … 23 ms late.
		"a backlog that catches up": {map[int]time.Duration{700: 210 * ms}, 9, 0},
		"a long backlog":            {map[int]time.Duration{700: 14 * time.Second}, 600, 0},
	} {
		for seed := range seeds() {
			p := newProgram(seed)
			camera(p, 5000, func(i int) time.Duration { return c.delays[i] })
			r := watch(cut.Options{Period: typed}, p)
			if late, missing := r.lateAndMissing(); max(late-c.late, c.late-late) > c.late/50 || missing != c.missing ||
				len(r.frames) != len(p.frames) {
				t.Errorf("%s, seed %d: %d frames, %d late, %d missing", name, seed, len(r.frames), late, missing)
				break
			}
		}
	}
}

func TestHostCodeAfterAFrameLeavesTheSlotsAlone(t *testing.T) {
	for _, chore := range []time.Duration{10 * ms, 18 * ms, 28 * ms} {
		p := newProgram(1)
		p.loop(1000, typed, func(p *program, i int) {
			if tensorRT(p, i); i%20 == 10 {
				p.work(chore)
			}
		})
		if late, missing := watch(cut.Options{Period: typed}, p).lateAndMissing(); late+missing > 0 {
			t.Errorf("%v: %d late, %d missing", chore, late, missing)
		}
	}
}

func TestOtherRatesAreNotJudged(t *testing.T) {
	for _, period := range []time.Duration{5 * ms, typed / 2, 40 * ms, 3 * typed} {
		p := newProgram(1)
		p.loop(200, period, tensorRT)
		r := watch(cut.Options{Period: typed}, p)
		late, missing := r.lateAndMissing()
		if got := r.Pipelines()[0]; late+missing > 0 || got.OffPeriod != 200 ||
			(got.Interval-period).Abs() > period/50 {
			t.Errorf("period %v: %d late, %d missing, %+v", period, late, missing, got)
		}
	}
}

func TestAnotherThreadsTurnIsNotMissing(t *testing.T) {
	a, b := newProgram(1), newProgram(1)
	b.thread.TID++
	camera(a, 1000, func(i int) time.Duration { return -time.Duration(i / 100 % 2) })
	camera(b, 1000, func(i int) time.Duration { return time.Duration(i/100%2 - 1) })
	r := watch(cut.Options{Period: typed}, a, b)
	list := r.Pipelines()
	if _, missing := r.lateAndMissing(); missing > 0 || len(r.frames) != 1000 || !list[0].Shared ||
		list[0].Name == list[1].Name {
		t.Errorf("%d frames, %d missing, %+v", len(r.frames), missing, list[0])
	}
}
