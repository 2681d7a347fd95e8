package preload

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/preload/preloadtest"
)

// byThread returns each thread's calls as one line, sorted.
func (w *watch) byThread() []string {
	lines := map[*calls.Thread]string{}
	for _, c := range w.calls {
		lines[c.Thread] += summary(&c) + "; "
	}
	return slices.Sorted(maps.Values(lines))
}

func TestThreadsForkAndExec(t *testing.T) {
	w := plainWatch(t)
	w.run(preloadtest.Linked, `cuLaunchKernel kernel:main; thread { cuLaunchKernel kernel:thread }; join
		fork { cuLaunchKernel kernel:main; cuCtxSynchronize }; wait
		fork { exec { cuLaunchKernel kernel:spawned } }; wait
		cuStreamSynchronize; exec { cuLaunchKernel kernel:replaced }`)
	equal(t, w.byThread(), []string{
		"launch main; sync-device; exit; ", "launch main; sync-stream; exit; ",
		"launch replaced; exit; ", "launch spawned; exit; ", "launch thread; exit; ",
	})
}

func TestIdentity(t *testing.T) {
	w := plainWatch(t)
	command := w.command(preloadtest.Dlsym, "cuCtxSynchronize; thread { name worker; cuCtxSynchronize }")
	command.Args = append(command.Args, "--ros-args", "-r", "__node:=detector")
	output(t, command)
	w.drain()
	pid := command.Process.Pid
	main := w.calls[0].Thread
	equal(t, *main, calls.Thread{Process: main.Process, TID: pid, Name: "program"})
	equal(t, *main.Process, calls.Process{
		PID: pid, Name: "detector", Folder: w.kit.Dir, Arguments: main.Process.Arguments, CUDA: 13020,
		Ending: calls.Finished,
	})
	worker := w.ofKind(calls.Birth)[1].Thread
	if worker.Process != main.Process || worker.TID == pid || worker.Name != "worker" {
		t.Errorf("%+v", worker)
	}
}

func TestDaemon(t *testing.T) {
	w := plainWatch(t)
	// The child keeps standard input, and nothing of its parent's ring.
	p := start(t, w.command(preloadtest.Dlsym, "cuCtxSynchronize; fork { pause }"))
	_, err := p.command.Process.Wait()
	must(t, err)
	w.drain()
	w.expect("sync-device", "exit")
	p.input.Close()

	w.run(preloadtest.Linked, "fork { detach; cuCtxSynchronize }; wait")
	w.expect("sync-device", "exit")
}

func TestCrashLosesNoFinishedCall(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGSEGV, syscall.SIGKILL} {
		w := newWatch(t, Options{DeviceTime: true}, preloadtest.Options{})
		w.SampleDevice(true)
		script := fmt.Sprintf("cuLaunchKernel kernel:k; cuEventQuery result=600; raise %d", signal)
		err := w.command(preloadtest.Dlsym, script).Run()
		equal(t, fmt.Sprint(err), "signal: "+signal.String())
		w.drain()
		w.expect("launch k", "query not-ready", "exit")
	}
}

func TestRingsAreReused(t *testing.T) {
	w := plainWatch(t)
	p := start(t, w.command(preloadtest.Dlsym,
		"repeat 4 { pause; repeat 100 { thread { cuLaunchKernel kernel:k }; join } }; pause"))
	for range 4 {
		p.next()
		w.drain()
	}
	p.finish()
	equal(t, w.byThread(), slices.Repeat([]string{"launch k; exit; "}, 400))
	equal(t, w.Dropped(), 0)
	equal(t, w.collector.rings, 1)
}

func TestThreadsWithoutARingAreCounted(t *testing.T) {
	w := plainWatch(t)
	// Each thread lives until those that it starts have ended.
	const threads = mostRings + 2
	script := strings.Repeat("thread { cuCtxSynchronize times=3; ", threads) + strings.Repeat("}; join; ", threads)
	w.run(preloadtest.Dlsym, script)
	equal(t, len(w.byThread()), mostRings)
	equal(t, w.Dropped(), 6)
	w.expectNote("6 calls were lost")
}

func TestFullRing(t *testing.T) {
	w := plainWatch(t)
	p := start(t, w.command(preloadtest.Dlsym,
		"cuCtxSynchronize times=20000; pause; cuLaunchKernel kernel:k; cuCtxSynchronize times=19999"))
	w.drain()
	first := len(w.calls)
	lostFirst := w.Dropped()
	w.all = nil
	p.finish()
	w.drain()
	next := slices.IndexFunc(w.all, func(c calls.Call) bool { return !c.Has(calls.Unfinished) })
	equal(t, w.all[next].Dropped, lostFirst)
	kept := len(w.calls) - 1
	// Printing the word "paused" may have been a wait, which is then lost too.
	lostWaits := lostFirst - int64(20000-first)
	if lostWaits < 0 || lostWaits > 1 {
		t.Errorf("%d calls were kept, and %d lost", first, lostFirst)
	}
	equal(t, summary(&w.calls[kept]), fmt.Sprint("exit after-losing=", 20000-(kept-first)))
	equal(t, w.Dropped(), int64(40000-kept)+lostWaits)
	if first < 16000 || first > 16384 {
		t.Errorf("the ring held %d calls", first)
	}
}

func TestDrainingWhileThreadsRun(t *testing.T) {
	w := plainWatch(t)
	done := make(chan error)
	command := w.command(preloadtest.Dlsym,
		"repeat 3 { thread { repeat 20 { cuLaunchKernel kernel:k times=2500; sleep 1000 } } }")
	go func() { done <- command.Run() }()
	var launches, exits, lost int64
	for exits < 3 {
		w.Drain(func(c *calls.Call) {
			lost += c.Dropped
			if c.Kind == calls.Exit {
				exits++
			} else if c.Name == "k" {
				launches++
			}
		})
		time.Sleep(time.Millisecond)
	}
	must(t, <-done)
	// Any of the 60 sleeps may have been lost too.
	if extra := launches + lost - 150000; extra < 0 || extra > 60 {
		t.Errorf("%d launches were kept, and %d calls lost", launches, lost)
	}
	equal(t, w.Dropped(), lost)
}

func TestStop(t *testing.T) {
	w := plainWatch(t)
	p := start(t, w.command(preloadtest.Dlsym,
		"cuEventQuery result=600; pause; cuCtxSynchronize times=20000; fork { cuCtxSynchronize }; wait"))
	w.Stop()
	w.drain()
	w.expect("query not-ready")
	p.finish()
	w.drain()
	w.expect("exit")
	equal(t, w.Dropped(), 0)
}

func TestProgramOutlivesJetlag(t *testing.T) {
	w := newWatch(t, Options{DeviceTime: true}, preloadtest.Options{})
	w.SampleDevice(true)
	p := start(t, w.command(preloadtest.Dlsym, `cuLaunchKernel kernel:k; pause
		fork { exec { nvtxMarkA 'm; cuCtxSynchronize } }; wait
		sleep 1100000; cuLaunchKernel times=20; extras; cuMemcpy device pinned 8; extras; pause`))
	// To the program, a killed jetlag is one that has let go of its lock without stopping the recording.
	must(t, unix.Flock(int(w.meeting.file.Fd()), unix.LOCK_UN))
	extras := p.next()
	equal(t, extras[1], extras[0])
	p.finish()
}

func TestProgramRunsAsAnotherUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can change users")
	}
	w := newWatch(t, Options{Owner: &Owner{UID: 65534, GID: 65534}}, preloadtest.Options{})
	command := w.command(preloadtest.Dlsym, "cuCtxSynchronize")
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	equal(t, output(t, command), "")
	w.drain()
	w.expect("sync-device", "exit")
}

func TestCallsOfAProgramThatMayWriteNoFileAreCounted(t *testing.T) {
	w := plainWatch(t)
	shell := exec.Command("sh", "-c", `ulimit -f 0; "$0" "$@"; echo $?`)
	shell.Args = append(shell.Args, w.kit.Args(preloadtest.Dlsym, "cuCtxSynchronize; exit 7")...)
	shell.Env = w.Env([]string{w.kit.Env()})
	equal(t, strings.TrimSpace(output(t, shell)), "7")
	w.drain()
	w.expect()
	equal(t, w.Dropped(), 1)
	w.expectNote("could not make")
}
