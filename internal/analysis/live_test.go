package analysis

import (
	"slices"
	"testing"
	"time"

	"jetlag/internal/record"
)

// liveRun is 3,000 frames of a source whose deliveries arrives describes: how many periods' events a frame got.
func liveRun(arrives func(index int64) (periods int64), change func(*record.Frame)) *Summary {
	batches := run(3000, record.End{}, func(f *record.Frame) {
		periods := arrives(f.Index)
		f.Flags = record.Live
		f.Events = 10 * periods
		f.InputAge = time.Duration(periods) * time.Millisecond
		f.InputLump = f.InputAge
		if periods > 0 {
			f.Flags |= record.Aged
		}
		if periods > 21 {
			f.Flags |= record.LateInput
		}
		change(f)
	})
	batches[0].Manifest.PeriodUS = 1000
	batches[0].Manifest.BudgetUS = 1000
	batches[0].Manifest.Input.Stream = true
	s := summarize(batches)
	s.Judge(1)
	return s
}

// pause has no events arrive in so many frames from the 1,000th on. The next then gets so many periods' events.
func pause(frames, then int64) func(int64) int64 {
	return func(index int64) int64 {
		switch {
		case index == 1000+frames:
			return then
		case index >= 1000 && index < 1000+frames:
			return 0
		}
		return 1
	}
}

func everyFourth(periods int64) func(int64) int64 {
	return func(index int64) int64 {
		if index%4 == 0 {
			return periods
		}
		return 0
	}
}

func TestALiveSourceIsJudgedByHowItsEventsArrive(t *testing.T) {
	for name, c := range map[string]struct {
		arrives func(int64) int64
		excess  int64
		doubt   string
		missing int64
		lumpUS  float64
	}{
		"steady":          {arrives: pause(0, 1)},
		"a still scene":   {arrives: pause(500, 1)},
		"a sparse scene":  {arrives: everyFourth(1)},
		"lumps":           {arrives: everyFourth(4), lumpUS: 4000},
		"a stall":         {arrives: pause(200, 201), doubt: "late-input", missing: 201},
		"silent for good": {arrives: pause(2000, 0), doubt: "silent-input", missing: 2000},
		"too fast":        {arrives: pause(0, 1), excess: 1, doubt: "lost-events"},
	} {
		s := liveRun(c.arrives, func(f *record.Frame) { f.Excess = c.excess })
		var doubt string
		if len(s.Doubts) == 1 {
			doubt = s.Doubts[0].ID
		}
		var missing int64
		if len(s.Causes) == 1 && s.Causes[0].Cause == "late-input" && len(s.Diagnosis.Incidents) == 1 {
			missing = s.Causes[0].Missing
		}
		passed := s.Verdict == Pass
		if doubt != c.doubt || missing != c.missing || s.Live.LumpUS != c.lumpUS || passed != (doubt == "") {
			t.Errorf("%s: %s with %+v, %+v and %+v", name, s.Verdict, s.Doubts, s.Causes, s.Live)
		}
	}
}

func TestALumpIsBlamedOnlyForTheMissesThatItExplains(t *testing.T) {
	for work, blamed := range map[time.Duration]bool{2000 * us: true, 4500 * us: false} {
		s := liveRun(everyFourth(4), func(f *record.Frame) {
			if f.Events > 0 {
				f.Work = work
			}
		})
		var causes []string
		for _, c := range s.Causes {
			causes = append(causes, c.Cause)
		}
		if s.Misses == 0 || slices.Contains(causes, "late-input") != blamed {
			t.Errorf("lumps that take %v: %v", work, causes)
		}
	}
}
