package test

import (
	"cmp"
	"flag"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"sort"
	"testing"
	"text/tabwriter"
	"time"

	"jetlag/internal/analysis/causes"
)

// The tests named TestScore… inject faults, and hold jetlag why against what they did.
// docs/reference/why.md has the method.

var scoreSeed = flag.Uint64("score", 0, "score jetlag why on faults drawn from this seed")

func skipUnlessScoring(t *testing.T) {
	if *scoreSeed == 0 {
		t.Skip("runs on request: make score")
	}
}

// seededRandom skips a test that was not asked for, and otherwise gives it random numbers of its own.
func seededRandom(t *testing.T) *rand.Rand {
	skipUnlessScoring(t)
	name := fnv.New64()
	_, _ = name.Write([]byte(t.Name()))
	return rand.New(rand.NewPCG(*scoreSeed, name.Sum64()))
}

// between draws as often from each doubling, so that short times are as common as long ones.
func between(random *rand.Rand, least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), random.Float64()))
}

// A fault is the truth: what was done, and when on the monotonic clock.
type fault struct {
	cause    string
	from, to time.Duration
}

// A timedFrame is on the monotonic clock too.
type timedFrame struct {
	index    int64
	events   int
	due, end time.Duration
	missed   bool
}

func (u *user) timedFrames(file string) (frames []timedFrame) {
	origin := decode[struct {
		Manifest struct {
			Origin time.Duration `json:"origin_ns"`
		}
	}](u.start("report --json", file).exits(0)).Manifest.Origin
	columns := table(&u.start("report --format csv", file).exits(0).stdout)
	index := numbers(columns["frame"])
	due := numbers(columns["due_us"])
	latency := numbers(columns["end_to_end_us"])
	events := numbers(columns["events"])
	for i := range index {
		if columns["warmup"][i] != "0" {
			continue
		}
		at := origin + time.Duration(1e3*due[i])
		frames = append(frames, timedFrame{
			index:  int64(index[i]),
			events: int(events[i]),
			due:    at,
			end:    at + time.Duration(1e3*latency[i]),
			missed: columns["miss"][i] == "1",
		})
	}
	return frames
}

// A scorecard has a row for each injected cause.
type scorecard map[string]*scoreRow

type scoreRow struct {
	faults            int
	misses, incidents marks
}

type marks struct{ right, wrong, unexplained int }

func (m *marks) add(truth, answer string) {
	switch answer {
	case truth:
		m.right++
	case "unexplained":
		m.unexplained++
	default:
		m.wrong++
	}
}

func (m marks) total() int { return m.right + m.wrong + m.unexplained }

func (m marks) plus(o marks) marks {
	return marks{m.right + o.right, m.wrong + o.wrong, m.unexplained + o.unexplained}
}

func (m marks) String() string {
	percent := func(n int) float64 { return 100 * float64(n) / float64(max(m.total(), 1)) }
	return fmt.Sprintf("%d\t%.1f%%\t%.1f%%\t%.1f%%",
		m.total(), percent(m.right), percent(m.wrong), percent(m.unexplained))
}

// mark scores the file r. A miss belongs to a fault if it was due or under way during it, or queued behind a frame that
// belongs to it.
func (s scorecard) mark(u *user, faults []fault) {
	for _, f := range faults {
		s[f.cause] = cmp.Or(s[f.cause], new(scoreRow))
		s[f.cause].faults++
	}
	u.asJetPack6("r")
	incidents := decode[causes.Diagnosis](u.start("why r --json --worst 1000").exits(0)).Incidents
	incidents = slices.DeleteFunc(incidents, func(i causes.Incident) bool { return i.Misses == 0 })
	slices.SortFunc(incidents, func(a, b causes.Incident) int { return cmp.Compare(a.Frame, b.Frame) })
	type pair struct {
		*fault
		*causes.Incident
	}
	var owner *fault
	var before timedFrame
	counted := map[pair]bool{}
	outside := map[string]int{}
	for _, frame := range u.timedFrames("r") {
		if i := slices.IndexFunc(faults, func(f fault) bool { return frame.due < f.to && frame.end > f.from }); i >= 0 {
			owner = &faults[i]
		} else if frame.due >= before.end {
			owner = nil
		}
		before = frame
		if !frame.missed {
			continue
		}
		answer := takeAnswer(incidents, frame.index)
		if owner == nil {
			outside[answer.Cause]++
			continue
		}
		row := s[owner.cause]
		row.misses.add(owner.cause, answer.Cause)
		if !counted[pair{owner, answer}] {
			counted[pair{owner, answer}] = true
			row.incidents.add(owner.cause, answer.Cause)
			if answer.Cause != owner.cause {
				u.t.Logf("%s of %v: frame %d took %.0f us, %s grew: %s: %s",
					owner.cause, owner.to-owner.from, answer.Frame, answer.LatencyUS,
					answer.Grew, answer.Cause, answer.Evidence)
			}
		}
	}
	fmt.Printf("%s, misses outside any fault: %v\n", u.t.Name(), outside)
}

// takeAnswer uses up one miss of the incident that a missed frame is in.
func takeAnswer(incidents []causes.Incident, frame int64) *causes.Incident {
	i := sort.Search(len(incidents), func(i int) bool { return incidents[i].Frame > frame }) - 1
	if i < 0 || incidents[i].Misses == 0 {
		return &causes.Incident{Frame: frame, Cause: "unexplained", Evidence: "it is not among the incidents listed"}
	}
	incidents[i].Misses--
	return &incidents[i]
}

// judge prints the table, and fails the test if too few misses got the right cause.
func (s scorecard) judge(t *testing.T) {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	all := scoreRow{}
	fmt.Fprintf(out, "\n%s, seed %d\n"+
		"injected\tfaults\tmisses\tright\twrong\tunexplained\tincidents\tright\twrong\tunexplained\n",
		t.Name(), *scoreSeed)
	for _, cause := range slices.Sorted(maps.Keys(s)) {
		row := s[cause]
		fmt.Fprintf(out, "%s\t%d\t%v\t%v\n", cause, row.faults, row.misses, row.incidents)
		all = scoreRow{all.faults + row.faults, all.misses.plus(row.misses), all.incidents.plus(row.incidents)}
	}
	fmt.Fprintf(out, "all\t%d\t%v\t%v\n\n", all.faults, all.misses, all.incidents)
	_ = out.Flush()
	m := all.misses
	if m.total() == 0 && len(s) > 0 {
		t.Error("no fault made a frame miss")
	} else if 100*m.right < 90*m.total() || 100*m.wrong > 2*m.total() {
		t.Error("the targets are 90% of misses right, and at most 2% wrong")
	}
}
