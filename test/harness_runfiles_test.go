package test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"jetlag/internal/hub/fleet/fleettest"
	"jetlag/internal/record"
)

// These helpers provide run files: real ones from testdata, and made-up ones whose figures are known.

func testdata(name string) string { return must(filepath.Abs("testdata/" + name)) }

// golden is a run on a real GPU in format 1, as is the probe beside it. The sweep is of a fake board.
// Users have such files: never change or replace them.
func golden() string { return must(filepath.Abs("testdata/format1.jetlag")) }

// withH100 gives a user who has the file r: 20 seconds at 1 kHz from a real GPU.
func withH100(t *testing.T) *user {
	u := newUser(t)
	u.write("r", string(must(os.ReadFile("testdata/h100-1khz.jetlag"))))
	return u
}

// replay writes a run file of so many seconds from the H100's.
func (u *user) replay(name string, seconds int) (frames int64) {
	var file []byte
	replay := must(fleettest.NewReplay(testdata("h100-1khz.jetlag")))
	for range seconds {
		file = append(file, fleettest.File(replay.Second())...)
	}
	u.write(name, string(file))
	return replay.Frames
}

// forge writes a run file from the batches that fill sends.
func (u *user) forge(name string, fill func(send func(record.Batch))) {
	file := must(record.NewFile(u.path(name), record.Overwrite))
	stream := record.NewStream(file.Write)
	fill(stream.Send)
	if stream.Err() != nil || file.Close() != nil {
		u.t.Fatal("cannot write", name)
	}
}

// forgeSpike writes 200 s at 1 kHz, which is more than a page keeps singly. Frames take 100 to 196 us, but for
// number 123,456, which takes 900 and misses. Meanwhile the GPU's clock is down from 612 to 306 MHz, for one reading.
func (u *user) forgeSpike(name string) {
	u.forge(name, func(send func(record.Batch)) {
		send(record.Batch{
			Kind:     record.KindManifest,
			Manifest: &record.Manifest{Command: "run", PeriodUS: 1000, BudgetUS: 500},
		})
		for second := range int64(200) {
			columns := record.NewColumns(time.Microsecond)
			for i := second * 1000; i < (second+1)*1000; i++ {
				f := record.Frame{
					Index: i,
					Due:   time.Duration(i) * time.Millisecond,
					Wake:  20 * time.Microsecond,
					Work:  time.Duration(80+i*i%97) * time.Microsecond,
				}
				if i == 123_456 {
					f.Work = 880 * time.Microsecond
					f.Flags = record.Miss
				}
				columns.Append(&f)
			}
			reading := func(name, unit string, value float64) record.Readings {
				return record.Readings{
					Name:   name,
					Unit:   unit,
					AtUS:   []int64{second*1e6 + 456_000},
					Values: []float64{value},
				}
			}
			gpuMHz := float64(612)
			if second == 123 {
				gpuMHz = 306
			}
			send(record.Batch{Kind: record.KindFrames, Frames: columns})
			send(record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{
				reading("gpu.clock", "MHz", gpuMHz),
				reading("temp.gpu", "C", 40+float64(second)/10), reading("power.total", "W", 7),
			}})
		}
		send(record.Batch{Kind: record.KindEnd, End: &record.End{}})
	})
}

// forgeWatch writes a program with two pipelines, in which every name ends as given.
func (u *user) forgeWatch(name, ending string) {
	u.forge(name, func(send func(record.Batch)) {
		send(record.Batch{Kind: record.KindManifest, Manifest: &record.Manifest{
			Command:  "watch",
			Watch:    &record.Watch{},
			BudgetUS: 20_000,
			Input:    record.Input{Name: "./robot" + ending},
			Notes:    []string{"a note" + ending},
			Board:    &record.Board{Model: "Orin" + ending},
			Profile:  &record.Profile{Name: "night" + ending},
		}})
		for id, pipeline := range []string{"camera", "lidar"} {
			send(record.Batch{Kind: record.KindSeries, Series: &record.Series{
				ID: id + 1, Name: pipeline + ending, Cut: "by its kernel",
				Findings: []record.Finding{
					{Title: "a fault", Call: "cuMemcpy", Kernel: "detect" + ending, Change: "Pin the buffer."},
				},
				Examples: []record.Example{{Calls: []record.Call{{API: "cuLaunchKernel", Name: "track" + ending}}}},
			}})
			columns := record.NewColumns(time.Microsecond)
			for i := range time.Duration(600) {
				f := record.Frame{
					Series: id + 1,
					Index:  int64(i),
					Due:    i * 33 * time.Millisecond,
					Launch: time.Millisecond,
					Copy:   2 * time.Millisecond,
				}
				f.Wait = (i*i%7 + time.Duration(4+4*id)) * time.Millisecond
				if i == 300 && id == 1 {
					f.Wait = 26 * time.Millisecond
					f.Flags = record.Miss | record.Slow
				}
				f.Work = f.Wait + 4*time.Millisecond
				columns.Append(&f)
			}
			send(record.Batch{Kind: record.KindFrames, Frames: columns})
		}
		send(record.Batch{
			Kind: record.KindTelemetry,
			Telemetry: []record.Readings{
				{Name: "temp.soc" + ending, Unit: "C" + ending, AtUS: []int64{1e6, 9e6}, Values: []float64{50, 51}},
			},
		})
		send(record.Batch{Kind: record.KindEnd, End: &record.End{}})
	})
}

// forgeAgent writes two hours of the agent's own run, which has not ended. The board warms from 40 to 76 C, and
// throttles for the last 10 minutes.
func (u *user) forgeAgent(name, note string) {
	u.forge(name, func(send func(record.Batch)) {
		send(record.Batch{Kind: record.KindManifest, Manifest: &record.Manifest{
			Command: "agent",
			Board:   &record.Board{Model: "Jetson Orin Nano"},
			Host:    record.Host{Name: "cart-7"},
			Labels:  map[string]string{"site": "oslo"},
		}})
		for minute := range int64(121) {
			reading := func(name, unit string, value float64) record.Readings {
				return record.Readings{Name: name, Unit: unit, AtUS: []int64{minute * 60e6}, Values: []float64{value}}
			}
			hot := float64(minute / 111)
			send(record.Batch{Kind: record.KindTelemetry, Telemetry: []record.Readings{
				reading("temp.gpu", "C", float64(400+3*minute)/10),
				reading("gpu.clock", "MHz", 612-306*hot),
				reading("throttle.gpu", "state", hot),
				reading("power.total", "W", 7),
			}})
		}
		send(record.Batch{Kind: record.KindNote, Note: &record.Note{AtUS: 3600e6, Text: note}})
	})
}

// forgePart writes a run of 10,000 frames and 3 misses, of whose frames only the first second has arrived, with 2 of
// the misses.
func (u *user) forgePart(name string) {
	u.forge(name, func(send func(record.Batch)) {
		send(record.Batch{
			Kind:     record.KindManifest,
			Manifest: &record.Manifest{Command: "run", PeriodUS: 1000, BudgetUS: 500},
		})
		columns := record.NewColumns(time.Microsecond)
		for i := range time.Duration(1000) {
			f := record.Frame{Index: int64(i), Due: i * time.Millisecond, Work: (100 + i%7) * time.Microsecond}
			if i%500 == 250 {
				f.Work = 700 * time.Microsecond
				f.Flags = record.Miss
			}
			columns.Append(&f)
		}
		send(record.Batch{Kind: record.KindFrames, Frames: columns})
		send(record.Batch{Kind: record.KindNote, Note: &record.Note{AtUS: 800_000, Text: "the worker was restarted"}})
		send(record.Batch{
			Kind:  record.KindEnd,
			End:   &record.End{},
			Tally: &record.Tally{Served: 10_000},
			Standing: &record.Standing{
				Frames: 10_000, Misses: 3, Missing: 7,
				P50US: new(90.0), P99US: new(120.0), MaxUS: new(950.0),
				Cause: "gpu-clock",
			},
		})
	})
}

// forgeSweep copies the golden sweep with changes.
func (u *user) forgeSweep(name string, change func(*record.Batch)) {
	u.forge(name, func(send func(record.Batch)) {
		if err := record.ReadFile(testdata("format1-sweep.jetlag"), func(b *record.Batch) {
			change(b)
			send(*b)
		}); err != nil {
			u.t.Fatal(err)
		}
	})
}

// madeRun is a run at 1 kHz whose work goes round from 0 to 9 µs above its least.
type madeRun struct {
	record.Manifest
	frames, leastUS int
	events          int64
	cut             bool
}

func (u *user) makeRun(name string, r madeRun) {
	var file bytes.Buffer
	columns := record.NewColumns(100)
	for i := range r.frames {
		f := record.Frame{Index: int64(i), Due: time.Duration(i) * time.Millisecond, Events: r.events}
		f.Work = time.Duration(r.leastUS+i%10) * time.Microsecond
		if f.Work > time.Millisecond {
			f.Flags = record.Miss
		}
		columns.Append(&f)
	}
	batches := []record.Batch{
		{Kind: record.KindManifest, Manifest: &r.Manifest},
		{Kind: record.KindFrames, Frames: columns},
	}
	if !r.cut {
		batches = append(batches, record.Batch{Kind: record.KindEnd, End: &record.End{}})
	}
	var packer record.Packer
	for seq, b := range batches {
		b.Version = record.Version
		b.Run = name
		b.Seq = uint64(seq)
		file.Write(must(packer.Pack(&b)).Data)
	}
	u.write(name, file.String())
}
