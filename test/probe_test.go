package test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
)

type probeCase struct {
	Name           string
	Samples, Wrong int64
	Latency        map[string]struct{ P50 float64 } `json:"latency_us"`
	Blocked        *bool
	Throttled      int64
	Clock          struct{ From, To float64 } `json:"clock_mhz"`
}

type probeSummary struct {
	Samples, Checked, Wrong, Lost int64
	Complete, Interrupted         bool
	Sections                      []struct {
		Name, Answer string
		Cases        []probeCase
		Skipped      []struct{ Name, Reason string }
	}
	Best   *struct{ Name, Flags string }
	Advice []string
}

func (p *process) probe() probeSummary {
	p.t.Helper()
	return decode[probeSummary](p)
}

func (s probeSummary) find(t *testing.T, name string) probeCase {
	t.Helper()
	for _, section := range s.Sections {
		if i := slices.IndexFunc(section.Cases, func(c probeCase) bool { return c.Name == name }); i >= 0 {
			return section.Cases[i]
		}
	}
	t.Fatalf("no case %q", name)
	return probeCase{}
}

func TestAWholeProbe(t *testing.T) {
	t.Parallel()
	u := withFakeGPU(t, "largest_allocation=2e7")
	run := u.start("probe --rounds 1 --rate 500 --period 5ms --json --out r").exits(0)
	s := run.probe()
	var names []string
	for _, section := range s.Sections {
		names = append(names, section.Name)
		if section.Answer == "" || len(section.Cases) == 0 {
			t.Errorf("section %s has no answer", section.Name)
		}
	}
	if got := strings.Join(names, " "); got != "empty idle copy overlap launch steady strategy batch" {
		t.Fatalf("sections %s", got)
	}
	// 20 ways to launch, in 3 policies less blocking for the 5 with a flag; 2 resident; 1 on two streams.
	n := len(s.Sections[6].Cases)
	if n != 58 || !s.Complete || s.Checked < 58*20 || s.Wrong != 0 || len(s.Advice) == 0 {
		t.Errorf("%d strategies in %+v", n, s)
	}
	if skipped := s.Sections[2].Skipped; len(skipped) != 9 || !strings.Contains(skipped[0].Reason, "OUT_OF_MEMORY") {
		t.Errorf("the copies of 64 MB: %+v", skipped)
	}
	u.start("run --frames 5 --verify " + s.Best.Flags).exits(0)

	if report := u.start("report --json r").exits(0); report.stdout.String() != run.stdout.String() {
		t.Error("probe and report differ")
	}
	columns := table(&u.start("report --format csv r").exits(0).stdout)
	rows := strings.Count(strings.Join(columns["warmup"], ""), "0")
	if int64(rows) != s.Samples || len(numbers(columns["case"])) != len(columns["frame"]) {
		t.Errorf("%d rows for %d samples", rows, s.Samples)
	}
	text := u.start("report r").exits(0, "8. Is batching worth it?", "Advice").stdout.String()
	for line := range strings.Lines(text) {
		if len(line) > 100 {
			t.Errorf("a long line: %s", line)
		}
	}
	u.start("report r --max-miss 1").exits(2, "no budget")
}

// What is planted here is far beyond the machine's noise.
func TestAProbeFindsWhatIsPlanted(t *testing.T) {
	t.Parallel()
	s := withFakeGPU(t, "slow_us.cuEventSynchronize=20000").
		start("probe --rounds 1 --period 5ms --sections empty --json").exits(0).probe()
	if c := s.find(t, "event, spin"); c.Latency["wait"].P50 < 20000 || c.Latency["submit"].P50 > 10000 {
		t.Errorf("a slow synchronize: %+v", c)
	}
	u := withFakeGPU(t, "slow_us.copy_out=3000", "clock_mhz=300", "largest_allocation=1.3e6")
	s = u.start("probe --rounds 7 --period 2ms --sections copy,steady --json").exits(0).probe()
	pageable := s.find(t, "out, pageable, 4 KB")
	pinned := s.find(t, "out, pinned, 4 KB")
	if !*pageable.Blocked || *pinned.Blocked {
		t.Errorf("blocked: pageable %v, pinned %v", *pageable.Blocked, *pinned.Blocked)
	}
	if c := s.find(t, "alone, warm cache"); c.Clock.From > 330 || c.Clock.To < 270 || c.Throttled < c.Samples/2 {
		t.Errorf("a clock of 300 MHz in 1000: %+v", c)
	}
	if !strings.Contains(strings.Join(s.Advice, " "), "rated 1000") {
		t.Errorf("advice: %q", s.Advice)
	}
}

func TestAProbeSkipsWhatItCannotDo(t *testing.T) {
	t.Parallel()
	probe := "probe --rounds 1 --rate 100 --period 20ms "
	s := newUser(t).start(probe + "--backend cpu --json").exits(0).probe()
	for i, section := range s.Sections {
		needsGPU := i < 6
		if needsGPU != (len(section.Cases) == 0) || needsGPU && !strings.Contains(section.Skipped[0].Reason, "GPU") {
			t.Errorf("without a GPU: %+v", section)
		}
	}
	withFakeGPU(t, "graphs=0", "can_map_host=0").start(probe+"--sections strategy --resident=false").
		exits(0, "graphs need the driver of CUDA 10.1", "cannot map host memory", "Skipped 2 cases: --resident=false",
			"jetlag run --memory p")
}

func TestAProbeSkipsWhatTheDriverRefuses(t *testing.T) {
	t.Parallel()
	withFakeGPU(t, "fail.cuGraphInstantiate=1", "code=801").start("probe --rounds 1 --period 20ms --sections steady").
		exits(0, "Skipped 2 cases", "NOT_SUPPORTED")
}

func TestInterruptingASlowStartIsNoHang(t *testing.T) {
	t.Parallel()
	p := withFakeGPU(t, "hang.cuModuleLoadDataEx=1").start("probe")
	eventually(t, "the worker", func() bool { return len(p.group()) == 2 })
	p.signalGroup(syscall.SIGINT)
	p.exits(2, "interrupted before the first frame").leavesNoWorker()
}

func TestAProbeWithWrongResultsGivesNoAdvice(t *testing.T) {
	t.Parallel()
	u := withFakeGPU(t, "fail.copy_out=1")
	s := u.start("probe --rounds 1 --rate 100 --period 20ms --sections strategy --json --out r").
		exits(2, "wrong result").probe()
	copied := s.find(t, "pinned, graph, event, spin")
	inPlace := s.find(t, "mapped, graph, event, spin")
	if s.Wrong == 0 || s.Best != nil || len(s.Advice) > 0 || copied.Wrong != copied.Samples || inPlace.Wrong != 0 {
		t.Errorf("got %+v", s)
	}
	u.start("report r").exits(0, "WRONG RESULTS", "pinned, graph, event, spin gave 5 wrong results")
}

func TestAnInterruptedProbeKeepsItsSamples(t *testing.T) {
	t.Parallel()
	u := withFakeGPU(t)
	p := u.start("probe --rounds 50 --sections empty --json --out r")
	eventually(t, "samples", func() bool {
		report := u.start("report --json r")
		return report.Wait() == nil && report.probe().Samples > 0
	})
	p.signalGroup(syscall.SIGINT)
	if s := p.exits(0).probe(); !s.Complete || !s.Interrupted || s.Samples == 0 || s.Lost != 0 {
		t.Errorf("got %+v", s)
	}
	p.leavesNoWorker()
}
