package test

import (
	"cmp"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
)

var afternoon = time.Date(2026, 3, 1, 14, 0, 0, 0, time.UTC)

func during(from, until time.Duration) func(time.Duration) bool {
	return record.Window{From: from, Until: until}.Has
}

type spanAnswer struct {
	Frames, Misses int64
	Verdict        string
	Thinned        bool
	Gaps           []struct {
		Since, Until struct {
			Time time.Time
			UpS  float64 `json:"up_s"`
		}
		Reason string
	}
	Runs []struct {
		Run            string
		Frames, Misses int64
		Recording      bool
		Incidents      []struct{ Time time.Time }
	}
}

// A pastBoot is what an agent stored, in seconds on that boot's clock.
type pastBoot struct {
	t      *testing.T
	date   time.Time // of its zero; without one, the date is never set
	packer record.Packer
	stored map[time.Duration][][]byte
}

func newPastBoot(t *testing.T, date time.Time) *pastBoot {
	return &pastBoot{t: t, date: date, stored: map[time.Duration][][]byte{}}
}

func (p *pastBoot) store(at time.Duration, b *record.Batch) {
	p.stored[at] = append(p.stored[at], slices.Clone(must(p.packer.Pack(b)).Data))
}

// agent adds a run of the agent's own. It begins in 1970, and learns any date only in its last second.
func (p *pastBoot) agent(from, until time.Duration, orderly bool) {
	now := from
	out := record.NewStream(func(b *record.Batch) error {
		p.store(now, b)
		return nil
	})
	manifest := &record.Manifest{Command: "agent", OriginNS: int64(from), OriginUnixNS: int64(from), TelemetryUS: 1e6}
	out.Send(record.Batch{Kind: record.KindManifest, Manifest: manifest})
	out.Send(record.Batch{Kind: record.KindNote, Note: &record.Note{AtUS: 1e6, Text: "the link is up"}})
	random := rand.New(rand.NewPCG(1, 1))
	for now += time.Second; now <= until; now += time.Second {
		atUS := (now - from).Microseconds()
		heat := record.Readings{Name: "temp.cpu", Unit: "C", AtUS: []int64{atUS}, Values: []float64{random.Float64()}}
		out.Send(record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{heat}})
		last := record.Batch{Kind: record.KindTally, Tally: new(record.Tally), Standing: &record.Standing{AtUS: atUS}}
		if now == until && !p.date.IsZero() {
			last.OriginUnixNS = p.date.Add(from).UnixNano()
		}
		if now == until && orderly {
			last.Kind = record.KindEnd
			last.End = new(record.End)
		}
		out.Send(last)
	}
}

func (p *pastBoot) robot(r recordtest.Robot) {
	r.Record(func(at time.Duration, b *record.Batch) { p.store(r.Origin+at, b) })
}

// addTo puts the boot into the owner's spool, which has this cap or else the default.
func (p *pastBoot) addTo(o *owner, size int64) {
	var now time.Duration
	options := spool.Options{Cap: size, Now: func() time.Duration { return now }}
	s := must(spool.Open(spool.Dir(o.path("state")), options))
	var err error
	for _, now = range slices.Sorted(maps.Keys(p.stored)) {
		for _, data := range p.stored[now] {
			err = cmp.Or(err, s.Store(spool.Agent, data))
		}
	}
	if err := errors.Join(err, s.Close()); err != nil {
		p.t.Fatal(err)
	}
}

// withEventfulPast gives a board whose agent was killed at 14:02 and came back at 14:03, and whose power was cut at
// 14:05. The boot after that lasted a minute, and never learnt the date.
func withEventfulPast(t *testing.T) *owner {
	const s = time.Second
	o := withoutBoard(newUser(t))
	first := newPastBoot(t, afternoon)
	first.agent(10*s, 120*s, false)
	first.robot(recordtest.Robot{Origin: 10 * s, Length: 110 * s, Killed: true, IsSlow: during(80*s, 81*s)})
	first.agent(180*s, 300*s, false)
	first.robot(recordtest.Robot{
		Origin: 180 * s, Length: 120 * s, Killed: true, Unattended: true, IsSlow: during(119*s, 119*s+1),
	})
	// A file of another day was sent to the agent. Its times must not be taken for this boot's.
	sent := recordtest.Robot{
		Origin: 200 * s, Length: 10 * s, Date: afternoon.Add(-24 * time.Hour), IsSlow: during(0, 9*s),
	}
	sent.Record(func(_ time.Duration, b *record.Batch) {
		if b.Manifest != nil {
			b.Manifest.Host.BootID = "another"
		}
		first.store(290*s, b)
	})
	first.addTo(o, 0)
	second := newPastBoot(t, time.Time{})
	second.agent(5*s, 65*s, true)
	second.robot(recordtest.Robot{Origin: 5 * s, Length: 60 * s, IsSlow: during(30*s, 30*s+1)})
	second.addTo(o, 0)
	return o
}

func TestWhyTellsOfEachRunAndGapOfAPastBoot(t *testing.T) {
	t.Parallel()
	o := withEventfulPast(t)
	o.do("why --boot 1").exits(0,
		"The worst of 2 runs was see-to-act, with 10 misses in 1,100 messages. Boot 1 ended without warning.",
		"This covers 2026-03-01 14:00:10 to 14:05:00 UTC, in boot 1.",
		"GAP 2026-03-01 14:02:00 to 14:03:00 UTC (1m0s): the agent was killed",
		"GAP from 2026-03-01 14:05:00 UTC on: the power was cut",
		"note 2026-03-01 14:03:01 UTC: the link is up",
		"of detector, at 2026-03-01 14:04:59 UTC (119.000 s), took 80 ms")

	got := decode[spanAnswer](o.do("why --json --since 2026-03-01T14:01:30.5Z --until 14:04").exits(0))
	if got.Frames != 295+600 || got.Misses != 5 || len(got.Gaps) != 1 || len(got.Runs) != 2 ||
		!got.Runs[0].Incidents[0].Time.Equal(afternoon.Add(90500*time.Millisecond)) {
		t.Errorf("got %+v", got)
	}
	o.do("why --boot 1 --since 5s").exits(0, "with 1 miss in 50")
	o.do("why --boot 1 --run "+got.Runs[0].Run).exits(2, "leave it out")
	o.do("why --run "+got.Runs[0].Run[:8]).exits(0, "10 of 1,100", "at 2026-03-01 14:01:30 UTC")

	for _, line := range []string{"why", "why --boot -1"} {
		said := o.do(line).exits(0, "5s into boot 2 to 1m5s into boot 2; the board's date was never set",
			"at 30.000 s, took 80 ms").stdout.String()
		if strings.Contains(said, "1970") {
			t.Errorf("%s said:\n%s", line, said)
		}
	}
	o.do("why --boot 2 --since 14:00").exits(2, "date was never set", "--since 10m")
}

func TestAfterAPowerCutWhyPointsToTheLastBootAndSpansBoth(t *testing.T) {
	t.Parallel()
	o := withoutBoard(newUser(t))
	b := newPastBoot(t, afternoon)
	b.agent(0, time.Minute, false)
	b.robot(recordtest.Robot{Length: time.Minute, Killed: true})
	b.addTo(o, 0)
	o.agent("")
	o.do("why").exits(0, "Boot 1 ended without warning: jetlag why --boot -1")
	o.do("why --boot -1").exits(0, "the 600 frames", "Boot 1 ended without warning.")
	o.do("why --since 2026-03-01T14:00:30Z").exits(0, "the 300 frames. The record has 1 gap.",
		"GAP 2026-03-01 14:01:00 UTC to", "the power was cut")
}

func TestASpanOfTheSpoolPassesOnlyIfItIsAllOnRecord(t *testing.T) {
	t.Parallel()
	o := withEventfulPast(t)
	const report = "report --boot 1 --max-miss 5 "
	o.do(report+"--since 14:03:10 --until 14:04:10").exits(0, "No miss is on record in the 600 frames.", "PASS")
	o.do("report --boot 1 --max-miss 1 --since 14:01:29 --until 14:01:32").exits(1, "FAIL")
	o.do(report+"--since 14:02:50 --until 14:04:10").exits(3, "The record has 1 gap.", "a span with a gap never passes")
	o.do(report+"--since 14:02:10 --until 14:02:20").exits(3, "Nothing was recorded in this span.")
	o.do(report+"--since 14:03:10 --until 14:04:10 --budget 10ms").exits(1, "600 misses")
	o.do(report+"--pipeline planner").exits(2, `no pipeline "planner"`, `"detector"`)

	const acrossGap = report + "--since 14:01:40 --until 14:03:40 --format "
	for _, format := range strings.Fields("text json html junit markdown csv mcap") {
		o.do(acrossGap+format).exits(3, "the agent was killed")
	}
	o.do(acrossGap+"bench --pipeline detector").exits(3, "the agent was killed", "the worst of 2")
	o.do("report --boot 1 --since 14:01:40 --format perfetto").exits(0, "traceEvents", "the agent was killed")
	rows := table(&o.do(acrossGap + "csv").exits(3).stdout)
	times := rows["time"]
	if len(times) != 2*(200+400) || times[0] != "2026-03-01T14:01:40.000000Z" ||
		times[len(times)-1] != "2026-03-01T14:03:39.900000Z" || len(slices.Compact(rows["run"])) != 2 {
		t.Errorf("%d rows, from %s to %s", len(times), times[0], times[len(times)-1])
	}
	for _, format := range strings.Fields("text json html junit markdown csv") {
		o.do(report + "--since 14:02:10 --until 14:02:20 --format " + format).exits(3)
	}
}

func TestASpanThatTheSpoolHasThinnedSaysSoAndNeverPasses(t *testing.T) {
	t.Parallel()
	o := withoutBoard(newUser(t))
	b := newPastBoot(t, afternoon)
	b.agent(0, 30*time.Minute, true)
	b.robot(recordtest.Robot{Length: 30 * time.Minute})
	b.addTo(o, 1e6)
	o.do("report --boot 1 --max-miss 5 --since 14:01 --until 14:03").exits(3,
		"Only a thinned part of the span is left.", "never passes")
	o.do("report --boot 1 --max-miss 5 --since 1m").exits(0, "in the 600 frames")
}

func TestASpanOfAFileGoesByTheFilesOwnTime(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.env = append(u.env, "TZ=Asia/Tokyo")
	var file []byte
	robot := recordtest.Robot{
		Length: 2 * time.Minute, Date: afternoon, DateSetAt: 100 * time.Second,
		IsSlow: during(30*time.Second, 31*time.Second),
	}
	var packer record.Packer
	robot.Record(func(_ time.Duration, b *record.Batch) { file = append(file, must(packer.Pack(b)).Data...) })
	u.write("r", string(file))
	u.start("why r --since 23:00:20 --until 23:00:40").exits(0,
		"10 of 200", "This covers 2026-03-01 23:00:20 to 23:00:40 JST.", "at 2026-03-01 23:00:30 JST (30.000 s)")
	u.start("report r --since 1m --max-miss 5").exits(0, "no miss in 600 frames")
	u.start("report r --since 23:05 --max-miss 5").exits(3, "INCONCLUSIVE: nothing was recorded in this span")
	u.start("report r --until 23:01 --format html").exits(0, "2026-03-01 23:00:30 JST")
	u.start("report r --since soon").exits(2, "such as 10m")
	if rows := table(&u.start("report r --since 1s --format csv").exits(0).stdout); len(rows["time"]) != 20 ||
		rows["time"][0] != "2026-03-01T14:01:59.000000Z" {
		t.Errorf("got %v", rows["time"])
	}
}

func TestAGrowingFileIsRecordingUntilItsRunIsKilled(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	run := u.start(endlessRun + " --budget 10s --out r")
	t.Cleanup(run.kill)
	u.awaitFrames()
	for _, line := range []string{"why r", "report r", "report r --since 1h", "report r --format html"} {
		if said := u.start(line).exits(0, "still recording").stdout.String(); strings.Contains(said, "INCOMPLETE") {
			t.Errorf("%s said:\n%s", line, said)
		}
	}
	u.start("report r --max-miss 100").exits(3, "INCONCLUSIVE: it is still recording")
	run.kill()
	u.start("report r").exits(0, "INCOMPLETE: the file has no end mark")
}

func TestWhyShowsTheGapsOfAnAgentThatWasSuspendedAndKilled(t *testing.T) {
	t.Parallel()
	o := withoutBoard(newUser(t))
	o.do("why").exits(2, "nothing is recorded in", "start jetlag agent")
	const config = "[pipeline]\nmode = 'continuous'\nbackend = 'cpu'\nrate = 10\nperiod = '10ms'\nbudget = '10s'\n"
	agent := o.agent(config)
	await := func(what string, holds func(spanAnswer) bool) {
		eventually(t, what, func() bool { return holds(decode[spanAnswer](o.do("why --json").exits(0))) })
	}
	await("a live run", func(a spanAnswer) bool { return len(a.Runs) == 1 && a.Runs[0].Recording })
	hasGap := func(reason string, around time.Time) func(spanAnswer) bool {
		return func(a spanAnswer) bool {
			for _, g := range a.Gaps {
				if g.Reason == reason && g.Since.Time.Before(around) && g.Until.Time.After(around) {
					return true
				}
			}
			return false
		}
	}
	_ = agent.Process.Signal(syscall.SIGSTOP)
	time.Sleep(750 * time.Millisecond)
	whileSuspended := time.Now()
	time.Sleep(750 * time.Millisecond)
	_ = agent.Process.Signal(syscall.SIGCONT)
	await("the first gap", hasGap("the agent was suspended or held up", whileSuspended))
	agent.kill()
	whileDead := time.Now()
	o.agent("")
	await("the second gap", hasGap("the agent was killed", whileDead))
}
