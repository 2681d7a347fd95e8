package doctor

import (
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis/recent"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/onboard/top"
	"jetlag/internal/record"
)

// storedRun begins and ends at so many minutes into the boot.
func storedRun(id string, from, to time.Duration, s record.Standing) spool.Run {
	s.AtUS = ((to - from) * time.Minute).Microseconds()
	return spool.Run{ID: id, Kind: record.WatchRun, OriginNS: int64(from * time.Minute), Standing: &s, Ended: true}
}

func TestTheWorstOfAllThatRunIsNamed(t *testing.T) {
	clean := storedRun("clean", 10, 60, record.Standing{Frames: 90_000})
	bad := storedRun("bad", 5, 60, record.Standing{Frames: 1000, Misses: 500})
	oneOfMany := storedRun("many", 5, 60, record.Standing{
		Frames: 1e6, Misses: 9, Worst: &record.SeriesStanding{Name: "/mapper", Frames: 10, Misses: 9},
	})
	ofLate := storedRun("late", 5, 60, record.Standing{
		Frames: 1e6, Misses: 9, Worst: &record.SeriesStanding{Name: "/arm", Frames: 900, Misses: 9, Minutes: 5},
	})
	failing := recent.Row{
		Name: "/grip", Run: "clean", State: recent.Failing, Cause: "blocked",
		Minute: recent.Counts{Frames: 60, Misses: 30}, FiveMinutes: recent.Counts{Frames: 300, Misses: 30},
	}
	silent := recent.Row{Name: "/depth", Run: "clean", State: recent.Silent, QuietS: 9}
	for name, c := range map[string]struct {
		runs       []spool.Run
		now        []recent.Row
		want, dump string
	}{
		"beside a clean one": {[]spool.Run{bad, clean}, nil, "WARN 70 The run bad missed 500 of 1,000 frames.", "bad"},
		"over before":        {[]spool.Run{storedRun("old", 1, 9, *bad.Standing), clean}, nil, "code 0", ""},
		"one of many":        {[]spool.Run{oneOfMany, bad}, nil, "At worst, /mapper missed 9 of 10 frames.", "many"},
		"of late":            {[]spool.Run{ofLate, bad}, nil, "9 of 900 frames of its last 5 minutes", "late"},
		"now": {
			[]spool.Run{bad, clean}, []recent.Row{failing},
			"WARN 70 /grip missed 30 of 60 frames in the last minute; last cause: blocked.", "clean",
		},
		"silent": {[]spool.Run{clean}, []recent.Row{silent}, "FAIL 72 /depth has had no frame for 9 s.", "clean"},
	} {
		r := diagnosed(func(r *Report) {
			r.Recorded.setRuns(latestRuns(c.runs))
			r.Recorded.with(AgentSays{Now: top.NewFrames(c.now, nil)})
		})
		got := strings.Join(strings.Fields(screen(t, r)), " ")
		if !strings.Contains(got, c.want) || c.dump != "" && !strings.Contains(got, "dump --run "+c.dump+" --max") {
			t.Errorf("%s: %s", name, got)
		}
	}
}
