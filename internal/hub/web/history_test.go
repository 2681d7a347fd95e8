package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/record"
	"jetlag/internal/testkit/browsertest"
)

const ms = time.Millisecond

// released returns a run of two pipelines with 1,200 frames each, which began so many hours ago.
func released(release string, hours int) fleettest.Service {
	return fleettest.Service{
		Manifest: record.Manifest{Labels: map[string]string{"release": release}},
		Began:    time.Now().Truncate(time.Hour).Add(-time.Duration(hours) * time.Hour),
		Syncs:    4,
		Loops: []fleettest.Loop{
			{Name: "detector", Median: 8 * ms, Budget: 40 * ms, Frames: 300},
			{Name: "planner", Median: 2 * ms, Budget: 20 * ms, Frames: 300},
		},
	}
}

// play gives a board a run, without the batches that are lost.
func (h *hub) play(board string, s fleettest.Service, lost ...uint64) {
	b := heard(board, 0, 0, 0)
	b.Labels = s.Manifest.Labels
	h.Put(b)
	s.Play(func(b *record.Batch, at time.Duration) {
		if !slices.Contains(lost, b.Seq) {
			h.Book().Add(board, b, s.Began.Add(at))
		}
	})
}

func TestAChangeIsNoWorseOnlyIfAllCouldBeCompared(t *testing.T) {
	t.Parallel()
	type run struct {
		fleettest.Service
		board string
		lost  []uint64
	}
	for _, c := range []struct {
		name, verdict, says string
		boards              int
		update              func(board int, s *run)
	}{
		{"unchanged", noWorse, `"gaps":[]`, 6, func(int, *run) {}},
		{"one board", cannotTell, "detector has no interval", 1, func(int, *run) {}},
		{"faster", noWorse, `"verdict":"faster"`, 6, func(_ int, s *run) {
			s.Loops[0].Median /= 2
		}},
		{"all a little slower", gotWorse, "The median of detector is 1", 6, func(_ int, s *run) {
			s.Loops[0].Median += 1100 * time.Microsecond
		}},
		{"scattered", cannotTell, "detector may be up to", 3, func(i int, s *run) {
			s.Loops[0].Median += time.Duration(i-1) * ms
		}},
		{"two far apart", cannotTell, "detector varies too much", 2, func(i int, s *run) {
			s.Loops[0].Median /= time.Duration(1 + 3*i)
		}},
		{"gone", cannotTell, "planner ran only before", 6, func(_ int, s *run) {
			s.Loops = s.Loops[:1]
		}},
		{"gone on one", cannotTell, "not after on 1 board", 6, func(i int, s *run) {
			s.Loops = s.Loops[:min(i+1, 2)]
		}},
		{"only sensors on one", cannotTell, "not after on 1 board", 6, func(i int, s *run) {
			s.Watts = 5
			s.Loops = s.Loops[:min(2*i, 2)]
		}},
		{"short on one", cannotTell, "on only 5 of 6 boards", 6, func(i int, s *run) {
			s.Loops[1].Frames = min(1+300*i, 300)
		}},
		{"no tail", cannotTell, "p99 of planner has no interval", 6, func(_ int, s *run) {
			s.Loops[1].Frames = 30
		}},
		{"a batch lost", cannotTell, "have not arrived", 6, func(_ int, s *run) { s.lost = []uint64{6} }},
		{"others drop frames", gotWorse, "detector rose from 0% to 20%", 6, func(i int, s *run) {
			s.Loops[0].GapEvery = 4
			s.board = fmt.Sprint("other-", i)
		}},
		{"a few misses", cannotTell, "detector now misses 0.167%", 6, func(_ int, s *run) {
			s.Loops[0].SlowEvery = 600
		}},
	} {
		h := newHub(t)
		for i := range c.boards {
			h.play(fmt.Sprint("bot-", i), released("1.4", 2))
			later := run{Service: released("1.5", 1), board: fmt.Sprint("bot-", i)}
			c.update(i, &later)
			h.play(later.board, later.Service, later.lost...)
		}
		body, _ := h.get("/api/history/change?group=label:release&before=1.4&after=1.5", http.StatusOK)
		if !strings.HasPrefix(body, `{"verdict":"`+c.verdict+`"`) || !strings.Contains(body, c.says) {
			t.Errorf("%s: want %s and %q: %.500s", c.name, c.verdict, c.says, body)
		}
	}
}

func TestABoardThatFailsAfterAChangeKeepsItFromPassing(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	for _, board := range []string{"a", "b", "c"} {
		h.play(board, released("1.4", 2))
		h.play(board, released("1.5", 1))
	}
	const path = "/api/history/change?group=label:release&before=1.4&after=1.5"
	h.get(path, http.StatusOK, noWorse)
	failed := must(h.Board(fleet.ID{Name: "b"}))
	failed.Latest = &fleet.Run{Doubt: "detector crashed"}
	h.Put(failed)
	h.get(path, http.StatusOK, `{"verdict":"inconclusive"`, "a run is in doubt")
	failed.Latest = nil
	failed.LastContact = time.Now().Add(-time.Hour)
	h.Put(failed)
	h.get(path, http.StatusOK, `{"verdict":"inconclusive"`, "fell silent")
}

func TestBoardsAreSortedByTheP99ThatIsShown(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	h.play("busy", released("1.4", 1)) // Its latest run claims a p99 of zero.
	h.Put(heard("another", 100, 0, 500))
	h.get("/api/boards?sort=p99&limit=1", http.StatusOK, `"id":"busy"`, `"worst":{"kind":"pipeline","name":"detector"`)
}

func TestBadQuestionsToHistoryNameTheFix(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	h.play("bot", released("1.4", 2))
	h.get("/api/history?board=bot", http.StatusOK, `"frames":2400`)
	h.get("/api/history?board=other", http.StatusNotFound, "no such board")
	h.get("/api/history/change?group=model&before=a&after=b", http.StatusOK, cannotTell, `value \"a\"`, `value \"b\"`)
	h.get("/api/history/change?group=label:release&before=1.4&after=l.5", http.StatusOK, cannotTell,
		`"gaps":["No frames have come with the value \"l.5\": check its spelling`)
	for path, says := range map[string]string{
		"?since=5":                   "such as 90m",
		"?group=colour":              "group must be",
		"/change?before=a&after=b":   "group must be",
		"/change?group=model":        "two different values",
		"/trend":                     "either a pipeline or a chain",
		"/trend?pipeline=a&chain=b":  "either a pipeline or a chain",
		"/trend?pipeline=a&since=-1": "such as 90m",
	} {
		h.get("/api/history"+path, http.StatusBadRequest, says)
	}
}

func TestAnyTwoValuesCanBeComparedInABrowser(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	hostile := fleettest.HostileNames[0]
	for i := range 3 {
		board := fmt.Sprint("bot-", i)
		short := released(hostile, 4)
		short.Loops[0].Frames = 1
		short.Loops = short.Loops[:1]
		short.Loops[0].Name = hostile
		h.play(board, short)
		bad := released("1.3", 3)
		bad.Loops[0].SlowEvery = 10
		bad.Loops[0].Cause = "gpu-clock"
		h.play(board, bad)
		h.play(board, released("1.4", 2))
		h.play(board, released("1.5", 1))
	}
	b := browsertest.New(t)
	b.Visit(h.URL + "/")
	b.Click("#to-change")
	b.Awaits("#change.good h1", "No: release 1.5 is no worse than release 1.4.")
	b.Shows(`#shifts [data-key="pipeline:detector"]`, "1.00× same", "3 boards")
	b.Shows(`#values [data-key="1.3"]`, "10% 360 of 3,600 gpu-clock")
	b.Portray("change-good")
	b.Choose("#after", "1.3")
	b.Awaits("#change.bad h1", "Yes: release 1.3 is worse than release 1.4")
	b.Shows("#worse tbody tr:first-child", "bot-0 detector", "0% → 10% gpu-clock")
	b.Portray("change-bad")
	b.Choose("#before", hostile)
	b.Awaits("#change h1", "cannot tell whether release 1.3 is worse than release "+hostile)
	b.Shows("#gaps", hostile+" ran only before", "planner ran only after")
	b.Shows("#shifts tbody", "not compared")
	b.FitsAPhone("html, .scroll")
	b.Portray("change-unclear")
	b.Choose("#before", "1.3")
	b.Awaits("#change", "Pick two different values")
	b.Choose("#group", "profile")
	b.Awaits("#change", "nothing to compare by profile", "All frames in this span have no profile.")
}

func TestATrendInABrowser(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	const board = "hall 2/a&b"
	for hours := 30; hours > 2; hours-- {
		s := released("1.4", hours)
		s.Watts = 6
		if hours <= 12 {
			s = released("1.5", hours)
			s.Loops[0].Median = 16 * ms
			s.Loops[0].SlowEvery = 200
			s.Watts = 9
		}
		if hours <= 6 {
			s.Manifest.Profile = &record.Profile{Name: "eco"}
		}
		s.Seed = uint64(hours)
		if hours != 20 {
			h.play(board, s)
		}
	}
	b := browsertest.New(t)
	b.Visit(h.URL + "/")
	b.Click(firstRow + " a")
	b.Awaits("#trend .marks", "release 1.5", "profile eco")
	b.Shows("#trend svg .label", "release 1.5 profile eco")
	b.Shows("#trend .legend", "budget 40 ms", "missed or missing 0.5%", "9 W", "Heat not known")
	b.Shows("#readout", "1 hour from", "1,200 frames")
	line := browsertest.Evaluate[string](b, `document.querySelector('[data-key="p50_us"] path').getAttribute("d")`)
	if strings.Count(line, "M") != 2 || strings.Count(line, "L") != 25 {
		t.Errorf("want 27 points, with one gap: %s", line)
	}
	// The axis starts at zero, and the budget is five times the first median.
	axis := b.Box("#trend .grid").Y
	median := b.Box(`[data-key="p50_us"] .dots`)
	if share := (axis - median.Y - median.Height) / (axis - b.Box("#trend .budget").Y); share < 0.19 || share > 0.21 {
		t.Errorf("8 ms is drawn at %.2f of 40 ms", share)
	}
	b.Portray("trend")

	browsertest.Evaluate[bool](b, `document.querySelector("#trend").scrollIntoView(), true`)
	first := b.Box("#trend .lane svg")
	b.Do(chromedp.MouseClickXY(first.X+60, first.Y+60))
	b.Awaits("#trend .legend", "missed or missing 0%", "6 W")
	b.Choose("#subject", "pipeline:planner")
	b.Awaits("#trend .legend", "budget 20 ms")
	b.FitsAPhone("html, .scroll")
	b.Choose("#since", "90m")
	b.Awaits("#trend", "No frames are known in this span.")
}

func TestThePageAsksForHistoryFarLessOftenThanForTheList(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	h.play("bot", released("1.4", 2))
	b := browsertest.New(t)
	b.Visit(h.URL + "/#group=label:release")
	b.Awaits("#values h3", "release 1.4")
	// The page's clock stands still from here, however slow the machine is.
	browsertest.Evaluate[bool](b, `performance.now = () => 0, true`)
	h.play("bot", released("1.5", 1))
	h.Put(fleet.Board{Name: "new"})
	b.Awaits("#boards h2", "2 boards")
	if values := b.Text("#values h3"); values != "release 1.4" {
		t.Errorf("history was read with the list: %s", values)
	}
	b.Click(`[data-do="recall"]`)
	b.Awaits("#values h3", "release 1.5 release 1.4")
	h.play("bot", released("1.6", 0))
	browsertest.Evaluate[bool](b, `performance.now = () => 1e9, true`)
	b.Awaits("#values h3", "release 1.6")
}

func TestACrashUnderTheLaterValueCountsAfterTheBoardHasRecovered(t *testing.T) {
	t.Parallel()
	const says = "On 1 board, a run with the later value was in doubt. On b, detector crashed."
	for _, c := range []struct {
		release, verdict, says string
		hasFrames              bool
	}{
		{"1.5", cannotTell, says, true},
		{"1.5", cannotTell, says, false},
		{"1.4", noWorse, `"gaps":[]`, true},
	} {
		h := newHub(t)
		crashed := released(c.release, 2)
		if !c.hasFrames {
			crashed.Loops = nil
		}
		crashed.Play(func(b *record.Batch, at time.Duration) {
			if b.Standing != nil {
				b.Standing.Doubt = &record.Doubt{ID: "crashed", Text: "detector crashed"}
			}
			h.Book().Add("b", b, crashed.Began.Add(at))
		})
		for _, board := range []string{"a", "b", "c"} {
			h.play(board, released("1.4", 3))
			h.play(board, released("1.5", 1))
		}
		h.get("/api/history/change?group=label:release&before=1.4&after=1.5", http.StatusOK,
			`{"verdict":"`+c.verdict+`"`, c.says)
	}
}
