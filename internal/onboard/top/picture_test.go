package top

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"

	"jetlag/internal/analysis/recent"
	"jetlag/internal/record"
	"jetlag/internal/report/live"
	"jetlag/internal/sys/usual"
	"jetlag/internal/testkit/fakeboard"
	"jetlag/profiles"
)

func healthy(name string) recent.Row {
	return recent.Row{
		Name: name, State: recent.OK, BudgetUS: 25_000, RateHz: new(30.0), P99US: new(12_500.0), History: "3343",
	}
}

func robot(more int) *Snapshot {
	rows := []recent.Row{
		{Name: "depth", State: recent.Silent, BudgetUS: 50_000, QuietS: 12, Minute: recent.Counts{Missing: 180}},
		{
			Name: "camera-to-command", IsChain: true, State: recent.Failing, BudgetUS: 80_000, RateHz: new(29.97),
			P99US: new(96_000.0), Minute: recent.Counts{Frames: 1800, Misses: 1234}, Cause: "queue", Hop: "/planner",
			FaultAgoS: new(2.0), History: "5!?!",
		},
		healthy("/controller"),
	}
	for i := range more {
		rows = append(rows, healthy(fmt.Sprint("/node", i)))
	}
	readings := map[string]float64{"gpu.load": 50, "gpu.clock": 612, "gpu.limit": 918, "temp.gpu": 61, "power.total": 7}
	return &Snapshot{Board: "bot", Hardware: Hardware{UpS: 7200, Readings: readings}, Frames: NewFrames(rows, nil)}
}

func drawn(s *Snapshot, width, height int, style live.Style) string {
	c := canvas{Style: style, width: width}
	return strings.Join(c.drawAll(c.picture(s, height)), "\n")
}

func TestTheScreenOfASerialConsole(t *testing.T) {
	const want = ` jetlag top  bot                                                        up 2 h
GPU [||||||      ]     50%   612/918 MHz   power 7.0 W
CPU  unknown                clock unknown  heat  61.0 C gpu
RAM  unknown                clock unknown  fan   unknown
zones gpu 61.0 C
-- 1 SILENT, 1 WITH MISSES, 1 ok ----------------------------------------------
state  name     last minute:   Hz     p99  budget missed missing last cause
SILENT depth                    0       -   50 ms      -     180 for 12 s
       it has had no frame for 12 s
MISS   >camera-to-command    30.0   96 ms   80 ms  1,234       0 queue
                       *!?!    [|||||||||||] 120%  last fault 2 s ago
       queue in /planner
ok     /controller           30.0 12.5 ms   25 ms      0       0
                       ==+=    [||||||     ]  50%`
	if got := drawn(robot(0), 79, 23, live.Style{}); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestACrowdIsCountedAndItsWorstAreShown(t *testing.T) {
	s := robot(100)
	all := s.Frames
	s.Frames = all.Page(0, 24)
	got := drawn(s, 79, 23, live.Style{})
	shown := strings.Count(got, " ms  ")
	shown -= strings.Count(got, "12.5 ms") + 1 // Those rows have two times.
	if !strings.Contains(got, "1 SILENT, 1 WITH MISSES, 101 ok") || !strings.Contains(got, "no frame for 12 s") ||
		!strings.HasSuffix(got, fmt.Sprint("\n", 103-shown, " more below, none of them worse")) {
		t.Errorf("%d rows in\n%s", shown, got)
	}
	s.Frames = all.Page(101, 24)
	if got := drawn(s, 79, 23, live.Style{}); !strings.Contains(got, "/node99") || !strings.Contains(got, "101 above") {
		t.Error(got)
	}
}

var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// An answer comes from another machine, and names from any program there.
func FuzzAnyAnswerFitsAndIsHarmless(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 150 {
		text := []string{"", "\x1b[2J\r\n\a", strings.Repeat("日本語", 40), "\xff\u202e", "a b"}[random.IntN(5)]
		f.Add(text, random.NormFloat64()*1e9, uint8(random.IntN(220)), uint8(random.IntN(60)), random.IntN(2) == 0)
	}
	f.Fuzz(func(t *testing.T, text string, number float64, width, height uint8, fancy bool) {
		s := robot(int(height) % 7)
		s.Board = text
		s.PowerMode = text
		s.Readings["temp."+text] = number
		s.Readings["gpu.load"] = number
		s.Frames.Problems = []string{text}
		s.Frames.Rows[0] = recent.Row{
			Name: text, State: recent.State(text), Cause: text, History: text, Doubt: &record.Doubt{Text: text},
			BudgetUS: 1, P99US: &number, RateHz: &number, QuietS: number,
		}
		lines := strings.Split(drawn(s, int(width), int(height)+1, live.Style{Colour: fancy, Unicode: fancy}), "\n")
		for _, l := range lines {
			l = colourCode.ReplaceAllString(l, "")
			isHarmful := func(r rune) bool { return r < ' ' || r == '\u202e' || !fancy && r > '~' }
			if live.Cells(l) > int(width) || len(lines) > int(height)+1 || strings.ContainsFunc(l, isHarmful) {
				t.Fatalf("%d lines in %dx%d, with %q", len(lines), width, height, l)
			}
		}
	})
}

func TestTheSensorsOfABoard(t *testing.T) {
	h := NewSensors(profiles.Controller{Root: fakeboard.Plain(t, "orin-nano-jp6")}).Read()
	got := drawn(&Snapshot{Hardware: h, NoFrames: "no agent"}, 79, 23, live.Style{})
	for _, want := range []string{
		"3%   306/612 MHz", "54.0 C cpu, throttles at 99", "4.8 W, 5.00 V", "frames unknown",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
	if _, read := h.Readings["cpu0.clock"]; read {
		t.Error("a core was stalled to measure its clock")
	}
}

func TestAMachineWithNoIdleTimeIsFullyLoaded(t *testing.T) {
	before := &cpu.TimesStat{User: 10, Idle: 2608.81, Iowait: 5.02}
	after := &cpu.TimesStat{User: 12, Idle: 2608.81, Iowait: 5.02}
	if load, ok := loadBetween(before, after); !ok || load != 100 {
		t.Errorf("got %v, %v", load, ok)
	}
}

func TestTheMemorysLoadAndAnUnusualOverCurrentAreShown(t *testing.T) {
	s := robot(0)
	s.Readings = map[string]float64{"emc.load": 37, "emc.clock": 2133, "emc.limit": 3199, "engine.dla0": 1600}
	sensors := Sensors{counters: map[string]*usual.Counter{}}
	for second, count := range []float64{1000, 1025, 1050, 1075, 1100, 1125, 1500} {
		sensors.readAt = time.Duration(second) * time.Second
		s.Readings["overcurrent.oc3"] = count
		s.OverCurrent = sensors.hasOverCurrent(s.Readings)
		screen := drawn(s, 79, 24, live.Style{})
		if strings.Contains(screen, "OVER-CURRENT") != (count == 1500) || !strings.Contains(screen, "dla0 1600 MHz") ||
			!regexp.MustCompile(`EMC .* 37%  2133/3199 MHz`).MatchString(screen) {
			t.Errorf("after %d s:\n%s", second, screen)
		}
	}
}
