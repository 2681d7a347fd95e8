package test

import (
	encoding "encoding/binary"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"jetlag/internal/testkit/testenv"
)

type streamSummary struct {
	summary
	Excess      int64 `json:"excess_events"`
	ResultsLost int64 `json:"results_lost"`
	Live        struct {
		Frames int64
		LumpUS float64 `json:"lump_us"`
	}
	Doubts []struct{ ID string }
	Causes []struct {
		Cause           string
		Misses, Missing int64
	}
}

func (s streamSummary) doubts(id string) bool {
	return slices.ContainsFunc(s.Doubts, func(d struct{ ID string }) bool { return d.ID == id })
}

func (s streamSummary) lateInput() int64 {
	for _, c := range s.Causes {
		if c.Cause == "late-input" {
			return c.Misses + c.Missing
		}
	}
	return 0
}

// startOnAPipe is like start, and returns the other end of jetlag's standard input.
func (u *user) startOnAPipe(line string) (*process, io.WriteCloser) {
	p := u.command(binary, strings.Fields(line)...)
	pipe := must(p.StdinPipe())
	return p.start(), pipe
}

const onBareWords = "run --backend cpu --warmup 0 --format evt2 --size 64x64 --verify --json --out r "

// words returns so many EVT2 events in each millisecond of a span.
func words(fromMS, untilMS, each int) (data []byte) {
	for ms := fromMS; ms < untilMS; ms++ {
		at := uint32(1000 * ms)
		data = encoding.LittleEndian.AppendUint32(data, 8<<28|at>>6)
		for i := range uint32(each) {
			data = encoding.LittleEndian.AppendUint32(data, 1<<28|at&63<<22|uint32(ms)%64<<11|i%64)
		}
	}
	return data
}

func TestAFileThatIsPipedInGivesTheFramesOfTheFile(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for name, source := range map[string]string{
		"triggers_640x480.evt3.raw": "auto",
		"davis346_346x260.aedat4":   "recorded",
		"gen41_1280x720.evt3.raw":   "recorded",
	} {
		path := testenv.Shared(t, "events/"+name)
		run := binary + " run --backend cpu --period 0 --warmup 0 --verify --json --out /dev/null --force --results "
		u.runs("sh", "-c", run+"file.csv --events "+path)
		want := u.resultsWithoutTimes("file.csv")
		for _, line := range []string{
			"cat " + path + " | " + run + "piped.csv --events - --source " + source,
			run + "piped.csv --events - < " + path,
		} {
			s := decode[streamSummary](u.runs("sh", "-c", line))
			if s.Live.Frames != 0 || s.Checked != s.Frames || len(s.Doubts) > 0 ||
				!slices.Equal(u.resultsWithoutTimes("piped.csv"), want) {
				t.Errorf("%s: got %+v, or other results", line, s)
			}
		}
	}
}

func TestAStreamThatDoesNotReachItsEndNeverPasses(t *testing.T) {
	t.Parallel()
	whole := words(0, 50, 10)
	outside := encoding.LittleEndian.AppendUint32(nil, 1<<28|100<<11)
	for name, c := range map[string]struct {
		data   []byte
		flags  string
		code   int
		says   string
		events int64
	}{
		"whole":         {whole, "", 0, "", 500},
		"before --for":  {whole, "--for 1h", 3, "the stream ended after", 500},
		"within a word": {whole[:len(whole)-1], "", 3, "broke off", 499},
		"turned bad":    {slices.Concat(whole, outside, whole), "", 2, "standard input: event 501", 500},
	} {
		for _, source := range []string{"live", "recorded"} {
			u := newUser(t)
			p, pipe := u.startOnAPipe(onBareWords + "--events - --period 10ms --budget 1m --max-miss 100 --source " +
				source + " " + c.flags)
			must(pipe.Write(c.data))
			_ = pipe.Close()
			// A live frame that the machine holds up is rightly in doubt.
			if _ = p.Wait(); c.code == 0 && decode[streamSummary](p).doubts("late-input") {
				continue
			}
			if s := p.exits(c.code, c.says).summary(); s.Events != c.events || s.Wrong != 0 || s.Checked != s.Frames {
				t.Errorf("%s, %s: got %+v", name, source, s)
			}
		}
	}
}

func TestAStalledCameraIsLateInput(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	p, pipe := u.startOnAPipe(onBareWords + "--events - --source live --budget 1m --max-miss 50")
	must(pipe.Write(words(0, 1, 10)))
	u.awaitFrames() // The loop goes on meanwhile, for over a second.
	must(pipe.Write(words(1, 100, 10)))
	_ = pipe.Close()
	s := decode[streamSummary](p.exits(3))
	if !s.doubts("late-input") || s.lateInput() < 500 || s.Events != 1000 || s.Checked != s.Frames {
		t.Errorf("got %+v", s)
	}
	u.start("why r").exits(0, "INCONCLUSIVE: ", "late-input: ")
	u.start("report r").exits(0, "input_age", "fixed delay")
	u.start("report r --format html").exits(0, "input_age", "late-input")
	ages := numbers(table(&u.start("report r --format csv").exits(0).stdout)["input_age_us"])
	if len(ages) == 0 || slices.Max(ages) < 500_000 {
		t.Errorf("the CSV has the ages %v", ages)
	}
}

func TestASourceThatFallsSilentNeverPasses(t *testing.T) {
	t.Parallel()
	for _, source := range []string{"live", "recorded"} {
		p, pipe := newUser(t).startOnAPipe(onBareWords + "--events - --for 1s --budget 200ms --max-miss 20 --source " +
			source)
		must(pipe.Write(words(0, 20, 10)))
		_ = p.Wait()
		s := decode[streamSummary](p)
		if s.Verdict == "pass" || s.lateInput() < 500 || source == "live" && !s.doubts("silent-input") {
			t.Errorf("%s: got %+v", source, s)
		}
	}
}

func TestACameraThatIsTooFastHasItsExcessCounted(t *testing.T) {
	t.Parallel()
	p, pipe := newUser(t).startOnAPipe(onBareWords + "--events - --source live --work surface --period 10ms")
	must(pipe.Write(words(0, 10, 20_000)))
	_ = pipe.Close()
	s := decode[streamSummary](p.exits(0))
	if s.Events != 131072 || s.Excess != 200_000-131072 || !s.doubts("lost-events") || s.Checked != s.Frames {
		t.Errorf("got %+v", s)
	}
}

// The pipe stays open, as a camera's does, so the run ends before the stream.
func TestAnInputThatIsLargelyUndecodableNeverPasses(t *testing.T) {
	t.Parallel()
	const gate = onBareWords + "--source recorded --frames 100 --budget 1m --max-miss 5 --events "
	const unknownWord = 5 << 28
	for every, code := range map[int]int{1: 3, 100: 0} {
		var data []byte
		for ms := range 200 {
			data = append(data, words(ms, ms+1, 10)...)
			if ms%every == 0 {
				data = encoding.LittleEndian.AppendUint32(data, unknownWord)
			}
		}
		piped, pipe := newUser(t).startOnAPipe(gate + "-")
		must(pipe.Write(data))
		u := newUser(t)
		if err := os.WriteFile(u.path("bare"), data, 0o600); err != nil {
			t.Fatal(err)
		}
		fromFile := u.start(strings.Replace(gate, "--source recorded ", "", 1) + "bare")
		for _, p := range []*process{piped, fromFile} {
			s := decode[streamSummary](p.exits(code, fmt.Sprint("unknown type are skipped: ", 200/every)))
			if s.doubts("misread-input") != (code != 0) {
				t.Errorf("with an unknown word every %d ms, got %+v", every, s)
			}
		}
	}
}

// The loop is stopped, so that nothing but dropping can keep the writer going.
func TestALoopThatFallsBehindACameraHoldsNeitherItNorMemory(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	p, pipe := u.startOnAPipe(onBareWords + "--events - --source live --work surface --hang-timeout 1m")
	must(pipe.Write(words(0, 1, 10)))
	u.awaitFrames()
	worker := p.worker()
	_ = syscall.Kill(worker, syscall.SIGSTOP)
	const lumps, each = 80, 100_000
	for ms := 1; ms <= lumps; ms++ {
		must(pipe.Write(words(ms, ms+1, each)))
	}
	_ = pipe.Close()
	_ = syscall.Kill(worker, syscall.SIGCONT)
	s := decode[streamSummary](p.exits(0))
	if s.Events+s.Excess != 10+lumps*each || s.Excess < lumps*each/4 || !s.doubts("lost-events") || s.Wrong != 0 {
		t.Errorf("got %+v", s)
	}
}

func TestCtrlCEndsARunThatWaitsForItsStream(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	if err := syscall.Mkfifo(u.path("fifo"), 0o600); err != nil {
		t.Fatal(err)
	}
	p := u.start(onBareWords + "--events fifo")
	p.signalGroup(syscall.SIGINT)
	p.exits(-1)

	p = u.start(onBareWords + "--events fifo")
	writer := must(os.OpenFile(u.path("fifo"), os.O_WRONLY, 0))
	defer writer.Close()
	must(writer.Write(words(0, 5, 0))) // times, and no event
	eventually(t, "the manifest", func() bool { return u.start("report r").Wait() == nil })
	p.signalGroup(syscall.SIGINT)
	if s := p.exits(0).summary(); !s.Interrupted || s.Frames != 0 || !s.Complete {
		t.Errorf("got %+v", s)
	}
	p.leavesNoWorker()
}

func TestAStreamThatCannotBeUsedIsRefused(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.write("bare", string(words(0, 5, 3)))
	u.write("times", string(words(0, 5, 0)))
	for line, says := range map[string]string{
		"run --events - </dev/null":                           "standard input",
		"run --events - --format evt2 <bare":                  "--size",
		"run --events - --format evt2 --size 64x64 <times":    "before its first event",
		"run --events - --source camera <bare":                "choose from auto, live, recorded",
		"run --source live":                                   "give one with --events",
		"run --events - --out bare --force <bare":             "the recording itself",
		"run --events - --results bare --force <bare":         "the input itself",
		"sweep --events - --profiles current --dry-run <bare": "save them to a file",
	} {
		u.command("sh", "-c", binary+" "+line+" --backend cpu").start().exits(2, says)
	}
}

func TestTheAgentGoesOnWhenItsFIFOsWriterComesBack(t *testing.T) {
	t.Parallel()
	o := withoutBoard(newUser(t))
	if err := syscall.Mkfifo(o.path("camera"), 0o600); err != nil {
		t.Fatal(err)
	}
	agent := o.agent(fmt.Sprintf("[pipeline]\nmode = 'continuous'\nbackend = 'cpu'\nevents = '%s'\n"+
		"format = 'evt2'\nsize = '64x64'\nsource = 'live'", o.path("camera")))
	for runs := 1; runs <= 2; runs++ {
		writer := must(os.OpenFile(o.path("camera"), os.O_WRONLY, 0))
		must(writer.Write(words(0, 30, 10)))
		_ = writer.Close()
		o.awaitStatus("the run's end", func(s agentStatus) bool {
			return len(s.Runs) == runs && s.Runs[0].Ended && s.Runs[runs-1].Ended && s.Pipeline.Failures == 0
		})
	}
	for _, run := range o.awaitStatus("its runs", func(agentStatus) bool { return true }).Runs {
		// A run's end may overtake its last frames.
		eventually(t, "all events of a run that was cut short", func() bool {
			s := decode[streamSummary](o.start("report --json", o.fetch("agent", run.ID)).exits(0))
			return s.Events == 300 && s.doubts("cut-short")
		})
	}
	agent.stop().leavesNoWorker()
}

func TestTimesThatMayBeNanosecondsDoNotPassUntilTheirUnitIsGiven(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	rows := "t,x,y,p\n"
	for i := range 100 {
		rows += fmt.Sprintf("%d,%d,5,1\n", 1000*i, i)
	}
	u.write("e.csv", rows)
	const gate = "run --backend cpu --events e.csv --size 128x128 --budget 1m --max-miss 50 --force --out r "
	u.start(gate).exits(3, "may be nanoseconds")
	u.start(gate + "--time-unit us").exits(0)
}
