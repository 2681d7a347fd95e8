package preload

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/preload/preloadtest"
	runfile "jetlag/internal/record"
)

// twoLoops runs frames for ever, beside a thread that is named "other" and repeats what a macro says.
const twoLoops = `#include <poll.h>
	#include <sys/prctl.h>
	#include <threads.h>
	static int ends[2];
	static FILE* in;
	static void compute(void) { for (clock_t until = clock() + 2000; clock() < until;) continue; }
	static void* frames(void* unused) { for (;;) { enter(); write(ends[1], "", 1); usleep(10000); } }
	static void* other(void* unused) { prctl(PR_SET_NAME, "other"); for (;;) { REPEAT; } }
	static void in_a_pool(void) {
		#pragma omp parallel num_threads(2)
		(gettid() == getpid() ? frames : other)(NULL);
	}
	int main(void) {
		pthread_t thread;
		pipe(ends);
		in = fdopen(ends[0], "r");
		START;
		frames(NULL);
	}`

func TestAThreadThatIsBusyAndNeverSeenToWaitIsRestless(t *testing.T) {
	const plainly = "pthread_create(&thread, 0, other, 0)"
	for name, c := range map[string]struct {
		start, repeat string
		restless      bool
	}{
		"spinning":            {plainly, "", true},
		"polling at once":     {plainly, "compute(); poll(&(struct pollfd){ends[1], POLLIN}, 1, 0)", true},
		"reading by stdio":    {plainly, "getc(in); compute()", true},
		"the first thread":    {"pthread_create(&thread, 0, frames, 0); other(0)", "", true},
		"a thread of C11":     {"thrd_create(&thread, (thrd_start_t)other, 0)", "", true},
		"sleeping":            {plainly, "usleep(20000); compute()", false},
		"idle, unseen":        {plainly, "pause()", false},
		"in a library's pool": {"in_a_pool()", "", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := plainWatch(t)
			command := w.commandC(twoLoops, "-w", "-fopenmp", "-DSTART="+c.start, "-DREPEAT="+c.repeat)
			must(t, command.Start())
			defer (&paused{t: t, command: command}).kill()
			told := func() (all time.Duration) {
				for _, s := range w.ofKind(calls.Spell) {
					if s.Has(calls.Restless) && s.Thread.Name == "other" {
						all += s.Took()
					}
				}
				return all
			}
			const long = 500 * time.Millisecond
			w.drainUntil(func() bool { return told() > long || !c.restless && len(w.ofKind(calls.SyncDevice)) > 80 })
			equal(t, told() > long, c.restless)
		})
	}
}

func TestThreadsThatHaveEndedMakeRoomForOthers(t *testing.T) {
	w := plainWatch(t)
	sum := w.runC(`static void* echo(void* number) { return number; }
		int main(void) {
			enter();
			long sum = 0;
			for (long i = 1; i <= 2000; i++) {
				pthread_t thread;
				void* result;
				pthread_create(&thread, NULL, echo, (void*)i);
				pthread_join(thread, &result);
				sum += (long)result;
			}
			printf("%ld", sum);
		}`)
	equal(t, sum, strconv.Itoa(2000*2001/2))
	equal(t, w.Dropped(), 0)
}

func TestSleepsOfNoLengthAreRealOnceTheyComeInARow(t *testing.T) {
	for between, arePolls := range map[string]bool{"": true, "enter()": false} {
		w := plainWatch(t)
		w.runC(`int main(void) { enter(); for (int i = 0; i < 200; i++) { usleep(1); BETWEEN; } }`,
			"-DBETWEEN="+between)
		isReal := func(c calls.Call) bool { return !c.Has(calls.Immediate) }
		equal(t, slices.ContainsFunc(w.blocks(runfile.BlockedSleep), isReal), arePolls)
	}
}

// The waits of a ROS 2 node's middleware are not followed there, so its threads would all seem restless.
func TestNoThreadIsRestlessInAProcessWithoutCUDA(t *testing.T) {
	w := plainWatch(t)
	w.run(preloadtest.Dlsym, "thread { spin 500000 }; repeat 50 { nvtxMarkA 'm; sleep 10000 }")
	equal(t, len(w.ofKind(calls.Mark)), 50)
	equal(t, slices.ContainsFunc(w.spells(), func(s calls.Call) bool { return s.Has(calls.Restless) }), false)
}
