package perfetto_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/report/perfetto"
)

// arrows says of each end of each arrow in which group, and in which innermost slice, it lies.
func arrows(events []event) (all []string) {
	groups := map[int]any{}
	for _, e := range events {
		switch e.Ph {
		case "M":
			if e.TID == 0 {
				groups[e.PID] = e.Args["name"]
			}
		case "s", "f":
			var around event
			for _, s := range events {
				if s.Ph == "X" && s.TID == e.TID && s.TS <= e.TS && e.TS < s.TS+s.Dur {
					around = s
				}
			}
			place := fmt.Sprintf("%.9s: %s at %.1f ms", groups[e.PID], around.Name, around.TS/1e3)
			all = append(all, fmt.Sprintf("%d%s %s", e.ID, e.Ph, place))
		}
	}
	return all
}

func TestArrowsJoinTheFramesOfTheHopsWhicheverComesFirstInTheFile(t *testing.T) {
	inOrder := run(recordtest.Stack{Messages: 1}.Batches())
	at := slices.IndexFunc(inOrder, func(b *record.Batch) bool { return b.Chain != nil })
	messagesFirst := slices.Concat(inOrder[:1], inOrder[at:at+2], inOrder[1:at], inOrder[at+2:])
	for _, r := range []run{inOrder, messagesFirst} {
		_, events := r.tracks(t, inOrder.summary(), perfetto.Whole)
		want := []string{
			"1s chain cam: queue and transport at 40.0 ms", "1f /detector: work at 41.0 ms",
			"2s /detector: work at 41.0 ms", "2f /planner : work at 59.2 ms",
			"3s /planner : work at 59.2 ms", "3f /controll: work at 69.2 ms",
		}
		if diff := cmp.Diff(want, arrows(events)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestWithNoPipelinesArrowsJoinTheChainsOwnRows(t *testing.T) {
	r := run(recordtest.Stack{Messages: 1}.Batches())
	r = slices.DeleteFunc(r, func(b *record.Batch) bool { return b.Frames != nil || b.Series != nil })
	_, events := r.tracks(t, r.summary(), perfetto.Whole)
	want := []string{
		"1s chain cam: work at 41.0 ms", "1f chain cam: work at 59.2 ms",
		"2s chain cam: work at 59.2 ms", "2f chain cam: work at 69.2 ms",
	}
	if diff := cmp.Diff(want, arrows(events)); diff != "" {
		t.Error(diff)
	}
}

func TestTheWorstMissMayBeAChains(t *testing.T) {
	r := run(recordtest.Stack{Extra: func(message, hop int) (extra record.Passage) {
		if message == 200 && hop == recordtest.Planner {
			extra.Host = 55 * time.Millisecond
		}
		return extra
	}}.Batches())
	s := r.summary()
	subject, err := perfetto.Miss(s, 1)
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range r {
		subject.Add(b)
	}
	window, err := subject.Window()
	_, events := r.tracks(t, s, window)
	counts := map[string]int{}
	for _, e := range events {
		counts[e.Name]++
	}
	if err != nil || counts["missed message"] != 1 || counts["message"] != 100 {
		t.Errorf("%v, with %v", err, counts)
	}
}
