package test

import (
	"os"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"jetlag/internal/testkit/fakeboard"
)

func TestARunRestoresHoweverItEnds(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		run := o.do("run --for 1h --profile max --out r" + lightLoad)
		o.awaitFrames()
		if o.GPUClock() != 612e6 {
			t.Errorf("the GPU is at %d", o.GPUClock())
		}
		run.signalGroup(signal)
		if signal != syscall.SIGKILL {
			run.exits(0, "profile max", "gpu 612 MHz")
			o.isAsItBegan()
		}
		_ = run.Wait()
		o.awaitRestored()
		_ = os.Remove(o.path("r"))
	}

	run := o.command(binary, o.args("run --for 1h --profile max --out r"+lightLoad)...)
	run.Stdout = nil
	run.Stderr = nil
	run.SysProcAttr = nil
	terminal := must(pty.Start(run.Cmd))
	o.awaitFrames()
	o.do("clocks apply min").exits(2, "another jetlag")
	o.start("clocks restore --state-dir other --sysroot", o.root).exits(2, "another jetlag")
	_ = terminal.Close()
	_ = run.Wait()
	o.awaitRestored()

	o.do("run --profile max --out /nonexistent/r" + lightLoad).exits(2)
	o.awaitRestored()
}

func TestAKillAtEachWriteIsUndone(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"tk1", "orin-nano-jp6"} {
		o := withBoard(newUser(t), name)
		killed := true
		for at := int64(1); killed; at++ {
			var writes atomic.Int64
			o.OnWrite(func(_ fakeboard.Write, pid int) error {
				if writes.Add(1) == at {
					return syscall.Kill(pid, syscall.SIGKILL)
				}
				return nil
			})
			apply := o.do("clocks apply --gpu max --emc max --cpu-clock min")
			killed = apply.Wait() != nil
			if !killed {
				o.OnWrite(nil)
				o.do("clocks restore").exits(0)
			}
			o.awaitRestored()
			if !killed && at < 7 {
				t.Errorf("%s: only %d writes", name, at-1)
			}
		}
	}
}

func TestRestoreOwnsUpToAnOfflineCluster(t *testing.T) {
	t.Parallel()
	o := withBoard(newUser(t), "orin-nano-jp6")
	o.do("clocks apply --cpu-clock max").exits(0)
	o.SetPowerMode(3)
	o.do("clocks restore").exits(0, "cpu4 is offline")
	o.do("clocks restore").exits(0, "cpu4 is offline", "cannot be restored now.")
}
