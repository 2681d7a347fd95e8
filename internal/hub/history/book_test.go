package history_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"jetlag/internal/analysis"
	"jetlag/internal/analysis/counters"
	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/hub/history"
	"jetlag/internal/hub/ledger"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/sys/stats"
)

func TestAMonthOfBoardsHasThePercentilesOfAllItsFrames(t *testing.T) {
	k := newBook(t)
	var frames []time.Duration
	for i, board := range []string{"a", "b", "c", "d"} {
		s := service("1.4", now.Add(-30*day), 30*24*4, time.Duration(3+4*i)*ms)
		s.Every = 15 * time.Minute
		frames = append(frames, k.live(board, s)[0]...)
	}
	k.save(now)
	slices.Sort(frames)
	got := k.restarted().whole().Pipelines[0]
	for perMille, us := range map[int64]*float64{500: got.P50US, 990: got.P99US, 999: got.P999US, 1000: got.MaxUS} {
		if want := record.Microseconds(stats.Percentile(frames, perMille)); !isNear(us, want, 0.02) {
			t.Errorf("at %d: %s, want %v", perMille, text(us), want)
		}
	}
	if got.Frames != int64(len(frames)) || got.Boards != 4 {
		t.Error(text(got))
	}
	for key, page := range k.store {
		var stored history.Record
		// That is 22 days, 6 days of four, 46 hours, and the last two hours.
		if err := json.Unmarshal(page, &stored); err != nil || len(stored.Cells) > 22+24+46+8+12 {
			t.Errorf("%v has %d cells: %v", key, len(stored.Cells), err)
		}
	}
}

// awkwardRuns have missing periods, a withdrawal, a hang, a silence, an unjudged pipeline, and a lossy chain.
func awkwardRuns() map[string][]*record.Batch {
	loops := []recordtest.Loop{
		{Series: record.Series{Name: "detector", MissingAtEnd: 7}, Frames: 300, SlowEvery: 10, GapEvery: 50},
		{Series: record.Series{Name: "lidar", Hung: true}, Frames: 100},
		{Series: record.Series{Name: "logger", MissingAtEnd: 9}, Frames: 100, GapEvery: 5},
	}
	// The recorder describes a pipeline again after its last frame.
	describedAgain := func(batches []*record.Batch, change func(*record.Series)) []*record.Batch {
		end := batches[len(batches)-1]
		batches = batches[:len(batches)-1]
		for _, b := range slices.Clone(batches) {
			if b.Series != nil {
				again := *b
				again.Series = new(*b.Series)
				change(again.Series)
				batches = append(batches, &again)
			}
		}
		batches = append(batches, end)
		for i, b := range batches {
			b.Seq = uint64(i)
		}
		return batches
	}
	budgets := &record.Budgets{Series: []record.SeriesBudget{
		{Name: "detector", BudgetUS: 5000, Optional: true}, {Name: "lidar", BudgetUS: 5000},
	}}
	same := func(*record.Series) {}
	return map[string][]*record.Batch{
		"one budget":     describedAgain(recordtest.Program(5*ms, nil, loops...), same),
		"a budgets file": describedAgain(recordtest.Program(0, budgets, loops...), same),
		"another rate": describedAgain(recordtest.Program(5*ms, nil, loops...), func(s *record.Series) {
			s.OtherRate = s.Name == "logger"
		}),
		"a chain": recordtest.Stack{
			Drops: func(message, hop int) bool { return message%70 == 9 && hop == recordtest.Planner },
			Extra: func(message, hop int) record.Passage {
				if message%40 == 20 && hop == recordtest.Detector {
					return record.Passage{GPU: 70 * ms}
				}
				return record.Passage{}
			},
		}.Batches(),
	}
}

func TestCountsAreThoseOfTheReportWhateverComesLateOrTwiceAndWheneverTheHubIsKilled(t *testing.T) {
	for name, batches := range awkwardRuns() {
		var analyzer analysis.Analyzer
		for _, b := range batches {
			analyzer.Add(b)
		}
		want := analyzer.Summary()
		for seed := range uint64(20) {
			random := rand.New(rand.NewPCG(seed, 0))
			stream := slices.Concat(batches, batches)
			if seed > 0 {
				random.Shuffle(len(stream), func(i, j int) { stream[i], stream[j] = stream[j], stream[i] })
			}
			k := newBook(t)
			for place, saved := 0, 0; place < len(stream); {
				k.Add("bot", stream[place], now)
				place++
				switch random.IntN(12) {
				case 0, 1:
					k.save(now)
					saved = place
				case 2:
					k.save(now) // It dies before it has stored its place.
					fallthrough
				case 3:
					k = k.restarted()
					place = saved
				}
			}
			got := k.whole()
			if got.Frames != want.Frames || got.Misses != want.Misses || got.Missing != want.Missing {
				t.Fatalf("%s, seed %d: %s, want %d, %d and %d",
					name, seed, text(got), want.Frames, want.Misses, want.Missing)
			}
			for i, c := range want.Chains {
				own := got.Chains[i]
				if own.Name != c.Name || own.Frames != c.Frames || own.Misses != c.Misses || own.Missing != c.Missing {
					t.Fatalf("%s, seed %d: %s, want %+v", name, seed, text(own), c.Standing())
				}
			}
		}
	}
}

func TestBatchesOfManyPagesCountOnce(t *testing.T) {
	k := newBook(t)
	frames := batchesOf(service("", now, 1, ms))[2]
	const from, count = 1<<18 - 9000, 18_000
	for range 2 {
		for _, n := range rand.New(rand.NewPCG(1, 0)).Perm(count) {
			frames.Seq = uint64(from + n)
			k.Add("bot", frames, now)
		}
		k.save(now)
		k = k.restarted()
	}
	if got := k.whole(); got.Frames != 30*count || len(k.store) != 2 || got.Pipelines[0].Received != nil {
		t.Errorf("%d pages with %s", len(k.store), text(got))
	}
}

func TestExperimentsAndExcerptsAreInNoFigure(t *testing.T) {
	for _, m := range []record.Manifest{
		{Sweep: &record.Sweep{}}, {Probe: &record.Probe{}}, {Excerpt: &record.Excerpt{}},
	} {
		k := newBook(t)
		s := service("1.4", now, 3, ms)
		s.Manifest = m
		batches := batchesOf(s)
		slices.Reverse(batches)
		k.send("bot", now, batches[1:]...)
		if groups, _ := k.Groups(all, release); len(groups) > 0 || k.Recent(fleet.ID{Name: "bot"}, now) != nil {
			t.Error(text(groups))
		}
	}
}

func TestFramesThatHaveNotArrivedAreSaidAndCompareWithNothing(t *testing.T) {
	k := newBook(t)
	k.live("bot", service("1.4", now.Add(-time.Hour), 100, 8*ms))
	for i, b := range batchesOf(service("1.5", now.Add(-time.Minute), 100, 20*ms)) {
		if b.Frames == nil || i%10 == 0 {
			k.Add("bot", b, now)
		}
	}
	change := k.Change(all, release, "1.4", "1.5")
	if change.Uncompared != 1 || len(change.Worse) > 0 || !isNear(change.Subjects[0].After.Received, 0.6, 0.05) {
		t.Error(text(change))
	}
}

func agent(label string, began time.Time, originS int64, syncs int) fleettest.Service {
	s := service(label, began, syncs, 0)
	s.Loops = nil
	s.Watts = 7
	s.Celsius = 50
	s.Manifest.Host.BootID = "boot"
	s.Manifest.OriginNS = originS * 1e9
	return s
}

func (k *book) liveAgent(s fleettest.Service) {
	s.Play(func(b *record.Batch, at time.Duration) {
		if b.Manifest != nil {
			b.Manifest.Command = record.AgentRun.Command()
			b.Manifest.Watch = nil
		}
		k.Add("bot", b, s.Began.Add(at))
	})
}

func TestMissesStayUnderTheLabelsOfTheirTime(t *testing.T) {
	k := newBook(t)
	boot := now.Add(-time.Hour)
	run := func(label string, originS int64, slowEvery int) {
		s := service(label, boot.Add(time.Duration(originS)*time.Second), 10, 8*ms)
		s.Manifest.Host.BootID = "boot"
		s.Manifest.OriginNS = originS * 1e9
		s.Loops[0].SlowEvery = slowEvery
		k.live("bot", s)
	}
	run("", 10, 100)
	run("1.4", 30, 10)
	k.liveAgent(agent("1.5", boot.Add(50*time.Second), 50, 100))
	run("", 60, 0)
	run("1.4", 80, 10)
	k.liveAgent(agent("1.6", boot.Add(200*time.Second), 200, 10))

	groups, _ := k.Groups(all, release)
	type row struct {
		Value          string
		Frames, Misses int64
	}
	var got []row
	for _, g := range groups {
		got = append(got, row{g.Value, g.Frames, g.Misses})
	}
	want := []row{{"", 300, 3}, {"1.4", 600, 60}, {"1.5", 300, 0}, {"1.6", 0, 0}}
	if !slices.Equal(got, want) || !isNear(groups[2].Watts, 7, 1e-9) || !isNear(groups[2].MaxCelsius, 50, 1e-9) {
		t.Error(text(groups))
	}
}

func TestARunTakesItsPlaceInTime(t *testing.T) {
	lastYear := now.Add(-365 * day)
	asMade := now.Add
	atOnce := func(time.Duration) time.Time { return now }
	for name, c := range map[string]struct {
		dated  time.Time
		stored func(time.Duration) time.Time
		want   time.Time
	}{
		"an old file":                 {lastYear, atOnce, lastYear},
		"live, with a stale date":     {lastYear, asMade, now},
		"live, in 1970":               {time.Time{}, asMade, now},
		"a backlog of 1970":           {time.Time{}, atOnce, now.Add(-100 * time.Second)},
		"a backlog from the far side": {now.Add(day), atOnce, now.Add(-100 * time.Second)},
	} {
		k := newBook(t)
		service("1.4", c.dated, 100, ms).Play(func(b *record.Batch, at time.Duration) { k.Add("bot", b, c.stored(at)) })
		k.save(now)
		if got := k.restarted().whole().First; got.Sub(c.want).Abs() > time.Second {
			t.Errorf("%s began at %v, want %v", name, got, c.want)
		}
	}
}

func TestALiveRunDatesTheBacklogOfItsBoot(t *testing.T) {
	k := newBook(t)
	old := service("1.4", time.Time{}, 10, ms)
	old.Manifest.Host.BootID = "boot"
	k.send("bot", now, batchesOf(old)...)
	k.liveAgent(agent("1.5", now, 7200, 10))
	if groups, _ := k.Groups(all, release); !groups[0].First.Equal(now.Add(-2 * time.Hour)) {
		t.Error(text(groups))
	}
}

func TestCountersRiseThroughASilenceAndCountItOnce(t *testing.T) {
	k := newBook(t)
	loop := recordtest.Loop{Series: record.Series{Name: "detector"}, Frames: 10, SlowEvery: 5}
	batches := recordtest.Program(5*ms, nil, loop)
	seq := uint64(len(batches))
	next := func(b record.Batch) *record.Batch {
		b.Run = batches[0].Run
		b.Seq = seq
		seq++
		return &b
	}
	silent := func(periods int64) *record.Batch {
		return next(record.Batch{Series: &record.Series{ID: 1, Name: "detector", MissingAtEnd: periods}})
	}
	back := record.NewColumns(time.Microsecond)
	back.Append(&record.Frame{Series: 1, Index: 10, Work: ms, Missing: 45})
	for _, step := range []struct {
		batch           *record.Batch
		frames, missing int64
	}{
		{batches[0], 0, 0},
		{batches[2], 0, 0}, // It has no name yet.
		{batches[1], 10, 0},
		{batches[2], 10, 0},
		{silent(20), 10, 20},
		{silent(40), 10, 40},
		{silent(0), 10, 40}, // It is at work again, and its frame has yet to come.
		{next(record.Batch{Frames: back}), 11, 45},
		{silent(0), 11, 45},
	} {
		k.Add("bot", step.batch, now)
		got := append(k.Counters(fleet.ID{Name: "bot"}), counters.Counter{})[0]
		if got.Latency.Count() != step.frames || got.Missing != step.missing || step.frames > 0 && got.Misses != 2 {
			t.Fatalf("after batch %d: %+v", step.batch.Seq, got)
		}
	}
	if got := k.whole(); got.Missing != 45 {
		t.Error(text(got))
	}
}

func TestCountersLeaveOutWhatCameBeforeTheHubStarted(t *testing.T) {
	k := &book{Book: history.NewBook(now, func(string, *ledger.About) string { return "" }), t: t}
	k.live("bot", service("", now.Add(-6500*ms), 10, 8*ms))
	if got := k.Counters(fleet.ID{Name: "bot"}); len(got) != 1 || got[0].Latency.Count() != 4*30 {
		t.Errorf("%+v", got)
	}
}

func TestNoBatchMakesAPageThatCannotBeStored(t *testing.T) {
	k := newBook(t)
	nan := math.NaN()
	budgets := &record.Budgets{Series: []record.SeriesBudget{{Name: "*", BudgetUS: nan}}}
	k.send("bot", now,
		&record.Batch{Run: "a", Manifest: &record.Manifest{BudgetUS: nan, Watch: &record.Watch{Budgets: budgets}}},
		&record.Batch{Run: "a", Seq: 1, Series: &record.Series{ID: 1, BudgetUS: nan, MissingAtEnd: math.MaxInt64}},
		&record.Batch{Run: "a", Seq: 2, Standing: &record.Standing{AtUS: math.MaxInt64}},
		&record.Batch{Run: "a", Seq: math.MaxUint64, Telemetry: []record.Readings{
			{Name: "temp.gpu", AtUS: []int64{math.MinInt64, math.MaxInt64}, Values: []float64{nan, 1e17}},
		}})
	for i := range 5000 {
		columns := record.NewColumns(time.Microsecond)
		columns.Append(&record.Frame{Series: 1 + i%record.MaxSeries, Due: time.Duration(i) * day, Work: ms})
		k.Add("bot", &record.Batch{Run: "a", Seq: uint64(3 + i), Frames: columns}, now)
	}
	k.save(now)
	for key, page := range k.store {
		if len(page) > 1<<20 {
			t.Errorf("%v has %d bytes", key, len(page))
		}
	}
	if _, err := json.Marshal(k.restarted().whole()); err != nil || k.whole().Frames != 5000 {
		t.Error(err, k.whole().Frames)
	}
}

// The file holds 300 frames of a detector of 8 ms, of which each tenth took 80 ms, and each 100th followed a gap.
func TestAStoredPageOfVersion2Opens(t *testing.T) {
	page, err := os.ReadFile("testdata/page2.json")
	if err != nil {
		t.Fatal(err)
	}
	k := newBook(t)
	k.store[history.Key{Board: "bot", Run: "0123456789abcdef"}] = page
	groups, _ := k.restarted().Groups(all, release)
	g := groups[0]
	p := g.Pipelines[0]
	if g.Value != "1.4" || !g.First.Equal(now) || !isNear(g.Watts, 9, 0) || p.Subject != detector || p.Frames != 300 ||
		p.Misses != 30 || p.Missing != 3 || !isNear(p.P50US, 8000, 0.03) || p.Causes[0].Cause != "gpu-clock" {
		t.Error(text(groups))
	}
}

func TestOfVeryManyValuesTheLatestAreShown(t *testing.T) {
	k := newBook(t)
	for i := range 130 {
		k.live("bot", service(fmt.Sprint(i), now.Add(time.Duration(i)*time.Minute), 1, ms))
	}
	groups, omitted := k.Groups(all, release)
	if omitted != 30 || len(groups) != 100 || groups[0].Value != "30" || groups[0].Frames != 30 {
		t.Errorf("%d groups from %s, and %d omitted", len(groups), text(groups[0]), omitted)
	}
}
