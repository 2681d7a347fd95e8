package stream

import (
	"testing"
	"time"
)

func TestARecordingIsToldFromACamera(t *testing.T) {
	for name, c := range map[string]struct {
		burst       time.Duration // of the camera's time, which comes first at 100 times its speed
		lump, every time.Duration
		busy        bool // whether reading takes all the time
		want        Kind
	}{
		"a camera":                      {lump: ms, every: ms, want: Live},
		"a camera with long lumps":      {lump: 5 * time.Second, every: 5 * time.Second, want: Live},
		"a camera with a full buffer":   {burst: 2 * time.Second, lump: 4 * ms, every: 4 * ms, want: Live},
		"a converter at 1.5 times":      {lump: 15 * ms, every: 10 * ms, want: Recorded},
		"a converter with long pauses":  {lump: 2 * time.Second, every: 600 * ms, want: Recorded},
		"a file on a busy host":         {lump: 200 * ms, every: 900 * ms, busy: true, want: Recorded},
		"a file that is slow to decode": {lump: 5 * ms, every: 10 * ms, busy: true, want: Recorded},
	} {
		var l listener
		var eventTime, now, waited time.Duration
		kind := Auto
		for ; kind == Auto; kind = l.kindAt(boot+now, waited) {
			lump, every := c.lump, c.every
			if eventTime < c.burst {
				lump, every = 100*ms, ms
			}
			d := lumpOf(eventTime, eventTime+lump, now)
			d.waited = waited
			l.add(d)
			if !c.busy {
				waited = every
			}
			eventTime += lump
			now += every
		}
		if kind != c.want {
			t.Errorf("%s is %s after %v", name, kind, now)
		}
	}
}

func TestAShortDenseStreamIsToldByWhenItsPartsCame(t *testing.T) {
	for every, want := range map[time.Duration]Kind{4 * ms: Live, ms / 10: Recorded, 40 * ms: Recorded} {
		var l listener
		for i := range time.Duration(3) {
			l.add(lumpOf(i*4*ms, (i+1)*4*ms, i*every))
		}
		if got := l.kindAtEnd(); got != want {
			t.Errorf("parts of 4 ms that come %v apart are %s", every, got)
		}
	}
}
