package test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
)

const twinClock = "/sys/class/devfreq/17000000.gpu/"

// twin starts an agent called cart on an Orin with some files of its own.
func twin(h *hub, files map[string]string) *owner {
	files["/proc/device-tree/compatible"] = "nvidia,tegra234"
	files["/run/none"] = ""
	files[twinClock+"available_frequencies"] = "306000000 510000000"
	files[twinClock+"min_freq"] = "306000000"
	files[twinClock+"max_freq"] = "510000000"
	files[twinClock+"cur_freq"] = "306000000"
	files[twinClock+"governor"] = "nvhost_podgov"
	o := withFolder(newUser(h.t), files)
	o.agent("board = 'cart'\nallow_control = true\nto = '" + h.url + "'")
	return o
}

func TestTheGoldenHubDataWithTwinsOpensWhole(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.runs("tar", "-xzf", testdata("format2-hub.tar.gz"))
	h := u.newHub()
	var got []string
	for _, b := range h.awaitIdle().Boards {
		status, _ := h.get("/api/boards/" + b.ID + "/runs/" + b.Latest.ID)
		got = append(got, fmt.Sprintln(b.ID, b.Twin, b.Frames, status))
	}
	slices.Sort(got)
	if want := []string{"cart 1421 100 200\n", "~1422~cart 1422 200 200\n"}; !slices.Equal(got, want) {
		t.Errorf("%q", got)
	}
}

func TestTwinsAreShownApartAndOnlyTheOneThatIsPickedObeys(t *testing.T) {
	t.Parallel()
	const serial = "/proc/device-tree/serial-number"
	for what, c := range map[string]struct {
		first, second map[string]string
		id            string
	}{
		"by serial number": {
			first:  map[string]string{serial: "1421\x00", bootID: "a"},
			second: map[string]string{serial: "1422\x00", bootID: "b"},
			id:     "1422",
		},
		"by boot": {
			first:  map[string]string{serial: "0000\x00", bootID: "aaaaaaaa-1"},
			second: map[string]string{serial: "0000\x00", bootID: "bbbbbbbb-2"},
			id:     "bbbbbbbb",
		},
	} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			h := newUser(t).newHub()
			first := twin(h, c.first)
			h.awaitBoard("cart", func(listedBoard) bool { return true })
			second := twin(h, c.second)
			h.await("two boards", func(l listing) bool { return len(l.Boards) == 2 })

			h.start("remote", h.url+"/cart", "clocks", "apply", "--gpu", "510MHz").
				exits(2, `2 boards are called "cart"`, c.id, "/cart?id=")
			h.start("remote", h.url+"/cart?id="+c.id, "clocks", "apply", "--gpu", "510MHz").exits(0, "Applied")
			const floor = twinClock + "min_freq"
			if got := first.fileHolds(floor) + " " + second.fileHolds(floor); got != "306000000 510000000" {
				t.Errorf("their clocks are %s", got)
			}

			second.do("run --backend cpu --rate 10 --frames 100 --warmup 0 --out own --to agent").exits(0)
			h = h.restart()
			var found listedBoard
			h.await("the twin's run", func(l listing) bool {
				found = l.Boards[0]
				return len(l.Boards) == 2 && found.Frames == 100 && l.Boards[1].Frames == 0
			})
			second.command("cp", "own", h.path("own")).start().exits(0)
			h.gives(found, found.Latest.ID, "own")
			_, metrics := h.get("/metrics")
			series := fmt.Appendf(nil, `jetlag_frames_total{board="cart",twin=%q} 100`, c.id)
			if found.Name != "cart" || found.Twin != c.id || !bytes.Contains(metrics, series) {
				t.Errorf("%+v\n%s", found, metrics)
			}
		})
	}
}
