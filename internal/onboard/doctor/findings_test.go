package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/sys/inventory"
	"jetlag/profiles"
	"jetlag/tegra"
)

// healthy returns the report of a Jetson on which nothing is wrong.
func healthy() *Report {
	return &Report{
		Host:   "robot-7",
		Date:   time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		Driver: &Driver{CUDA: "12.6"},
		Storage: &Storage{
			Disks:       []Disk{{Path: "/", Bytes: 100e9, Free: 79.2e9}},
			MemoryBytes: 8e9, MemoryAvailable: 500e6,
		},
		Recorded: &Recorded{Boot: 2},
		Board: &inventory.Inventory{
			Board:     tegra.Identity{Family: "Orin", JetPack: "6"},
			PowerMode: "15W",
			Sensors: []inventory.Sensor{
				{Name: "temp.gpu", Value: new(54.0), Throttle: 99, Critical: 104.5},
				{Name: "temp.cv0", Throttle: 99, Critical: 104.5},
				{Name: "throttle.gpu", Value: new(0.0)},
				{Name: "gpu.clock", Value: new(306.0)},
				{Name: "fan.pwm", Value: new(30.0)},
				{Name: "fan.rpm", Value: new(0.0)},
				{Name: "voltage.in", Value: new(5.0)},
				{Name: "overcurrent.oc1", Value: new(0.0)},
				{Name: "overcurrent.oc3", Value: new(0.0)},
			},
		},
	}
}

// A fault changes a healthy report.
type fault func(*Report)

func reads(sensor string, value float64) fault {
	return func(r *Report) {
		i := slices.IndexFunc(r.Board.Sensors, func(s inventory.Sensor) bool { return s.Name == sensor })
		r.Board.Sensors[i].Value = &value
	}
}

func changed(c inventory.Changed) fault {
	return func(r *Report) { r.Board.Changed = &c }
}

func gpuLimited(throttled bool) fault {
	return func(r *Report) {
		r.Board.Knobs = []inventory.Knob{{
			Kind: tegra.GPUClock, Setting: &tegra.Setting{Max: 300e6},
			Steps: []tegra.Hertz{300e6, 600e6}, Cap: 600e6, Throttled: throttled,
		}}
	}
}

// cutAfter makes the last boot end uncleanly, after a sensor gave these values, a second apart.
func cutAfter(sensor string, values ...float64) fault {
	var readings []Reading
	for i, value := range values {
		readings = append(readings, Reading{BeforeS: float64(len(values) - 1 - i), Value: value})
	}
	return func(r *Report) {
		r.Recorded.LastBoot = &LastBoot{Boot: 1, UpS: 5463, Final: map[string][]Reading{sensor: readings}}
	}
}

func stoppedAfter(sensor string, values ...float64) fault {
	return all(cutAfter(sensor, values...), func(r *Report) { r.Recorded.LastBoot.Orderly = true })
}

func missedFrames(r *Report) {
	r.Recorded.Frames = &Frames{Run: "0f8a420b11223344", Standing: record.Standing{Frames: 20_000, Misses: 4}}
}

func latestRun(standing record.Standing) fault {
	return func(r *Report) { r.Recorded.Frames = &Frames{Run: "0f8a420b11223344", Standing: standing} }
}

func all(faults ...fault) fault {
	return func(r *Report) {
		for _, plant := range faults {
			plant(r)
		}
	}
}

func diagnosed(plant fault) *Report {
	r := healthy()
	plant(r)
	r.Findings = r.diagnose()
	r.Next = r.next()
	return r
}

// The codes and their limits are those of docs/reference/doctor.md.
func TestEachFaultHasItsCode(t *testing.T) {
	for _, c := range []struct {
		name  string
		plant fault
		codes []int
	}{
		{"nothing", all(), nil},
		{"a dead guard", changed(inventory.Changed{Unguarded: true, Unfinished: true}), []int{10}},
		{"an unfinished change", changed(inventory.Changed{Unfinished: true}), []int{11}},
		{"a profile", changed(inventory.Changed{Profiles: []string{"max"}}), []int{12}},
		{"an unreadable journal", changed(inventory.Changed{Unknown: true}), []int{13}},
		{"a limited clock", gpuLimited(false), []int{14}},
		{"a clock that heat limits", gpuLimited(true), nil},
		{"near shutting down", all(reads("temp.gpu", 99.5), reads("throttle.gpu", 1)), []int{20}},
		{"throttling", all(reads("temp.gpu", 99), reads("throttle.gpu", 1)), []int{21}},
		{"near throttling", reads("temp.gpu", 94), []int{22}},
		{"only warm", reads("temp.gpu", 93.9), nil},
		{"a stalled fan", reads("fan.pwm", 40), []int{23}},
		{"a low supply", reads("voltage.in", 4.7), []int{30}},
		{"over-current", reads("overcurrent.oc1", 1), []int{31}},
		{"one OC3 event", reads("overcurrent.oc3", 1), []int{31}},
		{"OC3 after some work", reads("overcurrent.oc3", 90_000), []int{32}},
		{"and one OC1 event", all(reads("overcurrent.oc3", 90_000), reads("overcurrent.oc1", 1)), []int{31, 32}},
		{"a count that rises all the time", all(reads("overcurrent.oc1", 20), func(r *Report) {
			r.Steady = []string{"overcurrent.oc1"}
		}), []int{32}},
		{"a cut while OC3 rose as ever", cutAfter("overcurrent.oc3", 0, 25, 50, 76, 100, 125), []int{40}},
		{"a cut after a burst of OC3", cutAfter("overcurrent.oc3", 0, 25, 50, 76, 100, 325), []int{42}},
		{"a cut on a draining battery", cutAfter("voltage.in", 16, 15.6, 15.2, 14.8, 14.4, 14, 13.6, 13.2), []int{40}},
		{"a cut as a battery collapsed", cutAfter("voltage.in", 14, 14, 14, 14, 14, 13.5, 13, 12.5), []int{41}},
		{"a cut", cutAfter("voltage.in", 5, 5), []int{40}},
		{"a cut after a sag", cutAfter("voltage.in", 19, 19, 17.5), []int{41}},
		{"a stop after a sag", stoppedAfter("voltage.in", 19, 19, 17.5), nil},
		{"a cut after a sag in the second of two readings", cutAfter("voltage.in", 19, 17.5), []int{41}},
		{"a cut after a spike", cutAfter("voltage.in", 19, 25, 19), []int{40}},
		{"a cut after over-current", cutAfter("overcurrent.oc1", 3, 4), []int{42}},
		{"a cut long after over-current", cutAfter("overcurrent.oc1", 3, 3), []int{40}},
		{"a hot stop", stoppedAfter("temp.gpu", 90, 100), []int{43}},
		{"a cut without memory", cutAfter("host.memory_available", 900, 49), []int{44}},
		{"a full disk", func(r *Report) { r.Storage.Disks[0].Free = 0.9e9 }, []int{50}},
		{"a large disk at 2%", func(r *Report) { r.Storage.Disks[0].Free = 2e9 }, nil},
		{"a read-only disk", func(r *Report) { r.Storage.Disks[0].ReadOnly = true }, []int{51}},
		{"little memory", func(r *Report) { r.Storage.MemoryAvailable = 390e6 }, []int{52}},
		{"a failing driver", func(r *Report) { r.Driver = &Driver{Error: "no"} }, []int{60}},
		{"no driver", func(r *Report) { r.Driver = &Driver{} }, []int{61}},
		{"a hung driver", func(r *Report) { r.Driver = nil }, []int{62}},
		{"misses", missedFrames, []int{70}},
		{"missing frames", latestRun(record.Standing{Frames: 100, Missing: 50}), []int{70}},
		{"a doubt", latestRun(record.Standing{Doubt: &record.Doubt{Text: "it hung", Next: "Mend it."}}), []int{71}},
		{"a stopped agent", func(r *Report) { r.Recorded.AgentStopped = true }, []int{80}},
		{"an unreadable spool", func(r *Report) { r.Recorded = &Recorded{Error: "no"} }, []int{81}},
		{"a wrong date", func(r *Report) { r.Date = time.Unix(0, 0) }, []int{82}},
		{"hidden clocks", func(r *Report) { r.Board.Problems = []string{"no"} }, []int{83}},
		{"no answer at all", func(r *Report) { *r = Report{Date: r.Date} }, []int{90, 62}},
		{"the worst first", all(reads("fan.pwm", 40), func(r *Report) { r.Driver = nil }), []int{62, 23}},
	} {
		var codes []int
		for _, f := range diagnosed(c.plant).Findings {
			codes = append(codes, f.Code)
			if _, err := Explain(fmt.Sprint(f.Code)); err != nil {
				t.Errorf("%s: %v", c.name, err)
			}
		}
		if !slices.Equal(codes, c.codes) {
			t.Errorf("%s: codes %v, want %v", c.name, codes, c.codes)
		}
	}
}

func TestAPartThatCameInTimeCountsAfterTheTimeout(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	result := make(chan *int, 1)
	for range 50 {
		result <- new(1)
		if await(ctx, result) == nil {
			t.Fatal("the part was lost")
		}
	}
	if await(ctx, result) != nil {
		t.Error("a part came from nowhere")
	}
}

func TestAProfileOnTopOfAPersistedOneSaysWhatARebootDoes(t *testing.T) {
	for want, persisted := range map[string]*profiles.Persisted{
		"A reboot goes back to max, which is persisted": {Profiles: []string{"max"}},
		"restore ends it.": {Profiles: []string{"max"}, Withheld: true, NotApplied: "no"},
	} {
		r := diagnosed(changed(inventory.Changed{Profiles: []string{"max", "gpu=612MHz"}}))
		r.Board.Persisted = persisted
		if said := fmt.Sprint(r.diagnose()); !strings.Contains(said, want) {
			t.Errorf("no %q in %s", want, said)
		}
	}
}
