package live_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"jetlag/internal/record"
	"jetlag/internal/report/live"
)

func TestArrivalsShowTheSendersFiguresAndNotThoseOfWhatCame(t *testing.T) {
	var view live.Arrivals
	standing := func(seq uint64, frames int64) {
		view.Add("bot", &record.Batch{Seq: seq, Kind: record.KindTally, Standing: &record.Standing{
			Frames: frames, Misses: 1, P50US: new(40.0), P99US: new(90.0), MaxUS: new(2000.0), Cause: "late-wake",
		}}, 5)
	}
	frame := func(seq uint64, f record.Frame) {
		columns := record.NewColumns(time.Microsecond)
		columns.Append(&f)
		view.Add("bot", &record.Batch{Seq: seq, Kind: record.KindFrames, Frames: columns}, 4)
	}
	view.Add("bot", &record.Batch{Kind: record.KindManifest, Manifest: &record.Manifest{BudgetUS: 1000}}, 0)
	standing(10, 5000)
	standing(2, 1000)
	frame(9, record.Frame{Work: 2 * time.Millisecond, Flags: record.Miss})
	frame(1, record.Frame{Work: time.Microsecond})
	var got []string
	for _, line := range view.Picture().Lines(79, 12, live.Style{}) {
		got = append(got, strings.Join(strings.Fields(line), " "))
		if strings.Contains(line, "a second") {
			got = got[:len(got)-1]
		}
	}
	want := []string{
		"bot, 4 batches behind", "5,000 frames, 1 missed the 1 ms budget", "end_to_end p50 p99 max missed",
		"whole run 40 us 90 us 2000 us 1", "last 1 2 ms 2 ms 2 ms 1", "missed !", "top cause late-wake",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestArrivalsShowARunThatHasOnlyAChain(t *testing.T) {
	var view live.Arrivals
	chains := []record.ChainStanding{{Name: "to-wheels", BudgetUS: 80_000, Frames: 900, Misses: 4}}
	view.Add("bot", &record.Batch{Kind: record.KindTally, Standing: &record.Standing{Chains: chains}}, 0)
	expect(t, view.Picture().Lines(79, 12, live.Style{}), `
bot
chain        to-wheels missed 80 ms in 4 of 900 messages`)
}
