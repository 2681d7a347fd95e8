package orinreplay

import (
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"jetlag/internal/testkit/fakeboard"
	"jetlag/internal/testkit/fakecuda"
)

// BoardName is that of the fake board which has the steps of the one that was measured.
const BoardName = "orin-nano-jp6"

// PowerMode is the one that it was measured in, MAXN_SUPER.
const PowerMode = 2

// ClocksOf returns the clocks that really run on a fake board.
func ClocksOf(board *fakeboard.Board) Clocks {
	const mhz = 1e6
	return Clocks{
		GPU: float64(board.GPUClock()) / mhz,
		EMC: float64(board.MemoryClock()) / mhz,
		CPU: float64(board.CPUClock()) / mhz,
	}
}

// Drive makes a fake board and a fake driver replay the network in real time, until the test ends. It takes the board's
// hooks. A synchronize takes as long as the trace's frame, which changes once in each period.
func (o *Orin) Drive(board *fakeboard.Board, driver fakecuda.Library, period time.Duration) {
	o.delayWrites(board)
	var mu sync.Mutex
	nextFrame := func() {
		mu.Lock()
		defer mu.Unlock()
		if err := driver.SetSyncDelay(o.Play(ClocksOf(board), 1)[0]); err != nil {
			o.t.Error(err)
		}
	}
	var shown atomic.Int64
	follow := func() {
		nextFrame()
		const volts = 5
		watts, _ := o.Watts(ClocksOf(board))
		// Setting a file calls this hook again.
		if milliamps := int64(1000 * watts / volts); shown.Swap(milliamps) != milliamps {
			board.Set("/sys/class/hwmon/hwmon1/curr1_input", fmt.Sprintln(milliamps))
		}
	}
	follow()
	board.OnChange(follow)

	var player sync.WaitGroup
	o.t.Cleanup(player.Wait)
	player.Go(func() {
		for o.t.Context().Err() == nil {
			time.Sleep(period)
			nextFrame()
		}
	})
}

// delayWrites makes each write of a clock block as long as the next real one did.
func (o *Orin) delayWrites(board *fakeboard.Board) {
	cpu := o.readTimes("pilot_trans/cpu_1728000_729600.csv", "write_us")
	gpu := o.readTimes("pilot_trans/gpu_1020000000_612000000.csv", "write_us")
	emc := o.readTimes("pilot_trans/emc_3199000000_2133000000.csv", "write_us")
	var count atomic.Int64
	board.OnWrite(func(w fakeboard.Write, _ int) error {
		var delays []time.Duration
		switch name := path.Base(w.Path); {
		case name == "scaling_min_freq" || name == "scaling_max_freq":
			delays = cpu
		case strings.Contains(w.Path, ".gpu/") && (name == "min_freq" || name == "max_freq"):
			delays = gpu
		case strings.HasSuffix(w.Path, "/emc/rate"):
			delays = emc
		default:
			return nil
		}
		time.Sleep(delays[int(count.Add(1))%len(delays)])
		return nil
	})
}
