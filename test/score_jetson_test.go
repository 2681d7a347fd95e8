package test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"jetlag/internal/record"
	"jetlag/internal/testkit/fakeboard"
)

// All faults are scored on a Jetson that is as unhelpful as a healthy one can be.

// onBusyBoard are the flags for the board that [withBusyBoard] makes.
const onBusyBoard = " --sysroot board --state-dir state"

// A busyBoard is an AGX Orin with its clocks pinned. Its OC3 count rises by 25 a second, and its battery loses
// a fifth of its voltage in a minute.
type busyBoard struct {
	gpuClock, memoryClock, memoryActivity, cooling, oc1 signalFile

	oc3     atomic.Int64
	sagging atomic.Bool
}

// A signalFile changes in one write, so that a reader never finds it empty.
type signalFile struct{ *os.File }

func (f signalFile) set(value int64) { _, _ = f.WriteAt(fmt.Appendf(nil, "%-20d\n", value), 0) }

const (
	busyGPUHz    = 612_000_000
	busyMemoryHz = 3_199_000_000
	// memoryPercent is the activity that makes a hundredth of the memory's load.
	memoryPercent = busyMemoryHz / 1000 / 100
)

func withBusyBoard(u *user) *busyBoard {
	// It is in memory, so that a fault of the disk does not hold up its sensors.
	root := must(os.MkdirTemp("/dev/shm", "jetlag-board"))
	u.t.Cleanup(func() { _ = os.RemoveAll(root) })
	if err := errors.Join(fakeboard.WritePlain("orin-agx-jp5", root), os.Symlink(root, u.path("board"))); err != nil {
		u.t.Fatal(err)
	}
	open := func(pattern string, value int64) signalFile {
		f := signalFile{must(os.OpenFile(must(filepath.Glob(root + pattern))[0], os.O_WRONLY, 0))}
		u.t.Cleanup(func() { _ = f.Close() })
		f.set(value)
		return f
	}
	open("/sys/class/devfreq/*.ga10b/max_freq", busyGPUHz)
	b := &busyBoard{
		gpuClock:       open("/sys/class/devfreq/*.ga10b/cur_freq", busyGPUHz),
		memoryClock:    open("/sys/kernel/debug/bpmp/debug/clk/emc/rate", busyMemoryHz),
		memoryActivity: open("/sys/kernel/debug/cactmon/mc_all", 8*memoryPercent),
		cooling:        open("/sys/class/thermal/cooling_device0/cur_state", 0),
		oc1:            open("/sys/class/hwmon/*/oc1_event_cnt", 0),
	}
	oc3 := open("/sys/class/hwmon/*/oc3_event_cnt", 0)
	millivolts := open("/sys/bus/i2c/drivers/ina3221/*-0040/hwmon/*/in1_input", 16_800)
	var running sync.WaitGroup
	u.t.Cleanup(running.Wait)
	running.Go(func() {
		for tick := int64(0); u.t.Context().Err() == nil; tick++ {
			oc3.set(b.oc3.Add(tick % 2))
			level := 16_800 - tick*9/8
			if b.sagging.Load() {
				level = level * 88 / 100
			}
			millivolts.set(level)
			time.Sleep(20 * time.Millisecond)
		}
	})
	return b
}

// asJetPack6 takes out of a run file what that kernel does not have: pressure stalls, and /proc/PID/io.
// The recorder leaves out each counter that it cannot read, so this is the file that it writes there.
func (u *user) asJetPack6(name string) {
	hidden := must(record.NewFile(u.path(name+".hidden"), record.Overwrite))
	var failed error
	err := record.ReadFile(u.path(name), func(b *record.Batch) {
		for _, e := range b.Evidence {
			for _, counter := range []string{
				record.CountCPUPressure, record.CountMemoryPressure, record.CountIOPressure, record.CountDiskBytes,
			} {
				delete(e.Counts, counter)
			}
		}
		failed = errors.Join(failed, hidden.Write(b))
	})
	if err := errors.Join(err, failed, hidden.Close(), os.Rename(u.path(name+".hidden"), u.path(name))); err != nil {
		u.t.Fatal(err)
	}
}
