package test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/link/natslink"
	"jetlag/internal/record"
	"jetlag/internal/testkit/browsertest"
)

// detectorOf returns a run that has just ended, of 150 frames with a budget of 40 ms.
func detectorOf(release string, median time.Duration) fleettest.Service {
	return fleettest.Service{
		Manifest: record.Manifest{Labels: map[string]string{"release": release}},
		Began:    time.Now().Add(-6 * time.Second),
		Syncs:    5,
		Loops:    []fleettest.Loop{{Name: "detector", Median: median, Budget: 40 * time.Millisecond}},
	}
}

// servicesTo returns what passes a board's run to a hub, as a gateway does.
func servicesTo(h *hub) func(board string, s fleettest.Service) {
	gateway := must(must(natslink.Parse(h.url)).Gateway(h.t.Context(), func(string) {}))
	packer := new(record.Packer)
	return func(board string, s fleettest.Service) {
		s.Play(func(b *record.Batch, _ time.Duration) {
			data := must(packer.Pack(b)).Data
			eventually(h.t, "the batch to be taken", func() bool { return gateway.Store(board, data) == nil })
		})
	}
}

// pageWith opens the page once history has so many frames, since the page asks for that only now and then.
func (h *hub) pageWith(frames int64) *browsertest.Browser {
	h.t.Helper()
	eventually(h.t, fmt.Sprint(frames, " frames in history"), func() bool {
		var all struct{ Groups []struct{ Frames int64 } }
		_, body := h.get("/api/history")
		return json.Unmarshal(body, &all) == nil && len(all.Groups) == 1 && all.Groups[0].Frames == frames
	})
	h.awaitIdle()
	browser := browsertest.New(h.t)
	browser.Visit(h.page)
	return browser
}

func sortedNames(b *browsertest.Browser, selector string) string {
	return strings.Join(slices.Sorted(strings.FieldsSeq(b.Text(selector))), " ")
}

func TestOfFiftyBoardsThePageNamesJustTheThreeThatAnUpdateSlowed(t *testing.T) {
	t.Parallel()
	h := newUser(t).newHub()
	play := servicesTo(h)
	random := rand.New(rand.NewPCG(24, 0))
	const boards, syncs, frames, every = 50, 4, 300, 6 * time.Hour
	for i := range boards {
		// Boards differ by up to a factor of two, and each run of a pipeline by about 2%.
		speed := 1 + random.Float64()
		about := func(ms float64) time.Duration {
			return time.Duration(ms * 1e6 * speed * math.Exp(0.02*random.NormFloat64()))
		}
		for n, release := range []string{"1.4", "1.5"} {
			detector := 6.0
			if release == "1.5" && slices.Contains([]int{7, 23, 41}, i) {
				detector *= 1.3
			}
			s := detectorOf(release, 0)
			s.Manifest.Labels["hall"] = fmt.Sprint(i % 2)
			s.Manifest.Board = &record.Board{Model: "Jetson Orin Nano", JetPack: "6.2"}
			s.Began = time.Now().Add(-time.Duration(2-n)*syncs*every - time.Minute)
			s.Syncs = syncs
			s.Every = every
			s.Seed = random.Uint64()
			s.Watts = 7 + random.Float64()
			s.Celsius = 45 + 10*random.Float64()
			s.Loops = []fleettest.Loop{
				{Name: "detector", Median: about(detector), Budget: 33 * time.Millisecond, Frames: frames},
				{Name: "planner", Median: about(2), Budget: 20 * time.Millisecond, Frames: frames},
			}
			play(fmt.Sprintf("robot-%02d", i), s)
		}
	}
	b := h.pageWith(boards * 2 * syncs * 2 * frames)
	b.Awaits("#boards h2", "50 boards")
	b.Shows(".tiles", "with a miss 0")
	b.Portray("fifty-boards")

	b.Click("#to-change")
	b.Awaits("#change h1", "Yes: release 1.5 is worse than release 1.4 on 3 of 50 boards.")
	if got := sortedNames(b, "#worse tbody th"); got != "robot-07 robot-23 robot-41" {
		t.Errorf("the page names %s", got)
	}
	b.Shows(`#shifts [data-key="pipeline:planner"]`, "same", "50 boards", "0% → 0%")
	b.Shows(`#values [data-key="1.4"]`, "50 boards", "W a board", "°C", "0 of 60,000")
	b.FitsAPhone("html, .scroll")
	b.Portray("fifty-change")

	b.Click(`#worse [data-key^="robot-23"] a`)
	b.Awaits("#board h1", "robot-23")
	b.Awaits("#trend .marks", "release 1.5")
	b.Shows("#recent tbody th", "detector", "planner")
	b.FitsAPhone("html, .scroll")
	b.Portray("fifty-board")
	b.Click(".crumb a")
	b.Awaits("#change h1", "Yes: ")

	b.Click("#to-trends")
	b.Awaits("#trend .marks", "release 1.5, on 50 boards")
	b.Shows("#trend .legend", "budget 33 ms", "missed or missing 0%", "mean of a board 7.")
	b.FitsAPhone("html")
	b.Portray("fifty-trend")
}

func TestGroupingByReleaseShowsBothAndRunsHaveTheirLabels(t *testing.T) {
	t.Parallel()
	h := newUser(t).newHub()
	for _, release := range []string{"1.4", "1.5"} {
		for _, board := range []string{"a", "b", "c"} {
			h.start("run"+lightLoad+"--frames 30 --out", board+release, "--board", board,
				"--label", "release="+release, "--to", h.url).exits(0)
		}
	}
	b := h.pageWith(2 * 3 * 30)
	b.Awaits("#boards h2", "3 boards")
	b.Portray("three-boards")
	b.Choose("#group", "label:release")
	b.Awaits("#values h3", "release 1.5 release 1.4")
	for _, release := range []string{"1.4", "1.5"} {
		b.Shows(fmt.Sprintf("#values [data-key=%q]", release), "3 boards", " of 90")
	}
	b.Shows("#change", "3 boards ran both")
	b.Portray("three-change")
	b.Click("#boards tbody a")
	b.Awaits("#runs tbody tr:first-child", "release=1.5")
	b.Shows("#runs tbody tr:last-child", "release=1.4")
	b.Awaits("#trend .marks", "release 1.5")
	b.Portray("three-board")
}

func TestMissesStayUnderTheirLabelWhenAnAgentStartsWithAnother(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	h := o.newHub()
	o.start("run"+lightLoad+"--frames 30 --budget 1us --out r --board bot --label release=1.4 --to", h.url).exits(0)
	agent := o.agent(fmt.Sprintf("board = 'bot'\nto = '%s'\nlabels = {release = '1.5'}", h.url))
	h.awaitBoard("bot", func(b listedBoard) bool { return b.Labels["release"] == "1.5" })
	eventually(t, "the agent's sensors in history", func() bool {
		_, body := h.get("/api/history?group=label:release")
		return strings.Contains(string(body), `"value":"1.5"`)
	})
	agent.kill()
	b := h.pageWith(30)
	b.Click("#to-change")
	b.Awaits(`#values [data-key="1.4"]`, "100% 30 of 30")
	b.Shows(`#values [data-key="1.5"]`, "No frames have come.")
	b.Shows("#change", "nothing to compare", "No frames have come with release 1.5")
	if groups := b.Text("#groups tbody"); !strings.HasPrefix(groups, "1.4 1 ") || b.Count("#groups tbody tr") != 1 {
		t.Errorf("the board's misses are under %s", groups)
	}
	b.Portray("one-change")
}

func TestABoardThatGoesFrom8To14msStandsOutAndNoOtherDoes(t *testing.T) {
	t.Parallel()
	h := newUser(t).newHub()
	play := servicesTo(h)
	// Two unchanged boards are nearer to their budget.
	for board, medians := range map[string][2]time.Duration{
		"a": {20, 20}, "b": {17, 17}, "changed": {8, 14}, "d": {8, 8}, "e": {6, 6},
	} {
		earlier := detectorOf("1.4", medians[0]*time.Millisecond)
		earlier.Began = earlier.Began.Add(-time.Hour)
		play(board, earlier)
		later := detectorOf("1.5", medians[1]*time.Millisecond)
		later.Seed = 1
		play(board, later)
	}
	b := h.pageWith(5 * 2 * 150)
	b.Awaits("#boards h2", "5 boards")
	b.Awaits("#verdict h1", "1 board has become slower.")
	b.Shows("#boards tbody tr:first-child", "changed", "detector SLOWER", "budget 40 ms 0% 0 of 150")
	// A median is within 2%.
	if mark := b.Text(".slower"); !regexp.MustCompile(`^SLOWER (7.9|8|8.1) to 14 ms$`).MatchString(mark) {
		t.Errorf("it is marked %q", mark)
	}
	if n := b.Count("#boards tbody tr:not(:first-child) :is(.bad, .unclear)"); n > 0 {
		t.Errorf("unchanged boards have %d marks", n)
	}
	b.FitsAPhone("html, .scroll")
	b.Portray("five-boards")
	b.Click("#boards tbody a")
	b.Awaits("#board", "The median of detector has risen from ", " to 14 ms.")
}

func TestACleanServiceDoesNotHideOneThatMissesHalfItsFrames(t *testing.T) {
	t.Parallel()
	h := newUser(t).newHub()
	play := servicesTo(h)
	lidar := detectorOf("1.4", 0)
	lidar.Loops = []fleettest.Loop{
		{Name: "lidar", Median: time.Millisecond, Budget: 10 * time.Millisecond, SlowEvery: 2, Cause: "gpu-clock"},
	}
	play("both", lidar)
	play("both", detectorOf("1.4", 5*time.Millisecond))
	rare := detectorOf("1.4", 20*time.Millisecond)
	rare.Loops[0].SlowEvery = 50
	play("another", rare)
	b := h.pageWith(3 * 150)
	b.Awaits("#verdict h1", "2 of 2 boards missed the budget")
	b.Awaits("#boards tbody tr:first-child", "both", "lidar and 1 more", "budget 10 ms 50% 75 of 150 gpu-clock")
	b.Portray("two-boards")
	b.Click("#boards tbody a")
	b.Awaits("#recent tbody tr:first-child", "lidar", "50% 75 of 150")
	b.Shows("#recent tbody tr:last-child", "detector", "0% 0 of 150")
	b.Shows(".tiles", "p99 of lidar", "missed 50%")
}

func TestAnOldFileTakesItsPlaceInThePastOnThePage(t *testing.T) {
	t.Parallel()
	h := newUser(t).newHub()
	h.start("run"+lightLoad+"--frames 30 --out r --board bot --label release=1.5 --to", h.url).exits(0)
	old := detectorOf("1.3", 5*time.Millisecond)
	old.Began = time.Now().AddDate(0, 0, -20)
	old.Loops[0].SlowEvery = 2
	var file []byte
	packer := new(record.Packer)
	old.Play(func(b *record.Batch, _ time.Duration) { file = append(file, must(packer.Pack(b)).Data...) })
	h.write("old", string(file))
	h.start("send old --board bot --to", h.url).exits(0)

	b := h.pageWith(30 + 150)
	b.Awaits("#boards tbody", "jetlag run", " of 30")
	b.Click("#to-change")
	b.Awaits("#values h3", "release 1.5 release 1.3")
	b.Click("#boards tbody a")
	b.Awaits("#board", "labels release=1.5")
	began := old.Began.Format(time.DateTime)
	b.Awaits("#runs tbody tr:last-child", began, "release=1.3", "75 of 150")
	b.Click(`#runs tbody tr:last-child a[href$="/report"]`)
	b.Awaits("header .name", "bot at "+began)
}
