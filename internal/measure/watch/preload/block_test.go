package preload

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/measure/watch/preload/preloadtest"
	runfile "jetlag/internal/record"
	"jetlag/internal/sys/mono"
)

// ways lists the ways to block that a script knows, each with the function and the kind that must be told.
var ways = []struct {
	how, api string
	on       runfile.BlockKind
}{
	{"nanosleep", "nanosleep", runfile.BlockedSleep},
	{"usleep", "usleep", runfile.BlockedSleep},
	{"clock_nanosleep", "clock_nanosleep", runfile.BlockedSleep},
	{"empty-poll", "poll", runfile.BlockedSleep},
	{"empty-select", "select", runfile.BlockedSleep},
	{"read", "read", runfile.BlockedRead},
	{"readv", "readv", runfile.BlockedRead},
	{"recv", "recv", runfile.BlockedRead},
	{"request", "recv", runfile.BlockedRead},
	{"poll", "poll", runfile.BlockedRead},
	{"select", "select", runfile.BlockedRead},
	{"epoll_wait", "epoll_wait", runfile.BlockedRead},
	{"write", "write", runfile.BlockedWrite},
	{"pthread_mutex_lock", "pthread_mutex_lock", runfile.BlockedLock},
	{"pthread_rwlock_rdlock", "pthread_rwlock_rdlock", runfile.BlockedLock},
	{"pthread_cond_wait", "pthread_cond_wait", runfile.BlockedSignal},
	{"pthread_cond_timedwait", "pthread_cond_timedwait", runfile.BlockedSignal},
	{"pthread_cond_clockwait", "pthread_cond_clockwait", runfile.BlockedSignal},
	{"sem_wait", "sem_wait", runfile.BlockedSignal},
	{"syscall", "syscall", runfile.BlockedSignal},
	{"pthread_join", "pthread_join", runfile.BlockedJoin},
}

const wayTime = 30 * time.Millisecond

// everyWait marks each way with its name. A thread that is held up before its wait may find that over, so each
// way is taken twice.
func everyWait() (script string) {
	for _, way := range ways {
		script += fmt.Sprintf("nvtxMarkA '%s; repeat 2 { block %[1]s %d }\n", way.how, wayTime.Microseconds())
	}
	return script
}

func (w *watch) expectEveryWait() {
	w.t.Helper()
	after := map[string][]calls.Call{}
	var mark string
	for _, c := range w.all {
		if c.Kind == calls.Mark {
			mark = c.Name
		} else if c.Kind == calls.Block && !c.Has(calls.Immediate) {
			after[mark] = append(after[mark], c)
		}
	}
	for _, way := range ways {
		isRight := func(c calls.Call) bool {
			wakerIsRight := (c.Waker != 0 && c.Waker != c.Thread.TID) == (way.on == runfile.BlockedSignal)
			deadlineIsRight := c.At == 0
			if way.on == runfile.BlockedSleep {
				deadlineIsRight = c.At > c.Start+wayTime/2 && c.At < c.End+time.Millisecond
			}
			return c.API == way.api && c.On == way.on && c.Site != 0 && wakerIsRight && deadlineIsRight &&
				c.Has(calls.Reply) == (way.how == "request")
		}
		if !slices.ContainsFunc(after[way.how], isRight) {
			w.t.Errorf("%s gave %+v", way.how, after[way.how])
		}
	}
}

func TestEveryWait(t *testing.T) {
	w := plainWatch(t)
	w.run(preloadtest.Dlsym, everyWait())
	w.expectEveryWait()
}

func TestOnlyTheProgramsOwnWaitsAreTold(t *testing.T) {
	w := plainWatch(t)
	// The driver sleeps within a call that is recorded, and within one that is not.
	w.run(preloadtest.Linked, "cuCtxSynchronize sleep=1000; cuInit sleep=1000; block usleep 1000")
	sleeps := w.blocks(runfile.BlockedSleep)
	equal(t, len(sleeps), 1)
	equal(t, sleeps[0].API, "usleep")
}

func TestWaitsForTheDisk(t *testing.T) {
	w := plainWatch(t)
	w.runC(`static char data[8 << 20];
		int main(void) {
			enter();
			int file = fileno(tmpfile());
			return write(file, data, sizeof data) < 0 || pread(file, data, sizeof data, 0) < 0;
		}`)
	var apis []string
	for _, c := range w.blocks(runfile.BlockedDisk) {
		apis = append(apis, c.API)
	}
	equal(t, apis, []string{"write", "pread"})
}

func TestSitesTellPlacesApartAndNotThreads(t *testing.T) {
	w := plainWatch(t)
	w.runC(`static void rest(void) { usleep(100); }
		static void deeper(void) { rest(); }
		static void* work(void* unused) { enter(); rest(); deeper(); usleep(100); return NULL; }
		int main(void) {
			pthread_t threads[2];
			for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, work, NULL);
			for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
		}`)
	uses := map[uint32]int{}
	for _, c := range w.blocks(runfile.BlockedSleep) {
		uses[c.Site]++
	}
	equal(t, slices.Collect(maps.Values(uses)), []int{2, 2, 2})
}

func TestShortWaitsAreToldOnceInARun(t *testing.T) {
	w := plainWatch(t)
	w.runC(`int main(void) {
			sem_t ready;
			sem_init(&ready, 0, 3000);
			pthread_mutex_t unlocked = PTHREAD_MUTEX_INITIALIZER;
			for (int run = 0; run < 3; run++) {
				enter();
				for (int i = 0; i < 1000; i++) {
					sem_wait(&ready);
					pthread_mutex_lock(&unlocked);
					pthread_mutex_unlock(&unlocked);
				}
			}
		}`)
	// A wait in which the thread was preempted is long, and begins a new run.
	signals := w.blocks(runfile.BlockedSignal)
	long := len(slices.DeleteFunc(slices.Clone(signals), func(c calls.Call) bool { return c.Has(calls.Immediate) }))
	if short := len(signals) - long; short < 3 || short > 3+long {
		t.Errorf("%d short waits and %d long ones", short, long)
	}
	equal(t, len(w.blocks(runfile.BlockedLock)), 0)
}

func TestASleepThatIsDueIsImmediate(t *testing.T) {
	w := plainWatch(t)
	w.run(preloadtest.Dlsym, "tick 1; spin 2000; cuCtxSynchronize; tick 1000")
	sleeps := w.blocks(runfile.BlockedSleep)
	last := sleeps[len(sleeps)-1]
	if !last.Has(calls.Immediate) || last.At == 0 || last.At > last.Start-time.Millisecond {
		t.Errorf("%+v", last)
	}
}

func TestAStormOfWaitsLeavesRoomForCalls(t *testing.T) {
	w := plainWatch(t)
	w.runC(`int main(void) {
			sem_t ready;
			sem_init(&ready, 0, 10000);
			for (int i = 0; i < 10000; i++) { enter(); sem_wait(&ready); }
		}`)
	equal(t, len(w.ofKind(calls.SyncDevice)), 10000)
	equal(t, w.Dropped(), 0)
}

func TestAThreadsLastWaitsFollowItsBirth(t *testing.T) {
	w := plainWatch(t)
	before := mono.Now()
	w.run(preloadtest.Linked, "thread { repeat 3 { block usleep 5000 }; repeat 3 { block nanosleep 5000 }; cuMemFree }")
	var got []string
	for _, c := range w.all {
		got = append(got, strings.TrimSpace(kindNames[c.Kind]+" "+c.API))
	}
	equal(t, got, []string{
		"birth", "block usleep", "block nanosleep", "block nanosleep", "block nanosleep", "free cuMemFree", "exit",
		"process-exit",
	})
	if born := w.all[0].At; born < before || born > w.all[5].Start-30*time.Millisecond {
		t.Errorf("the thread was born at %v, and first called at %v", born, w.all[5].Start)
	}
}

func TestASleepThatNoWrapperSeesShowsInTheCPUTime(t *testing.T) {
	w := plainWatch(t)
	w.runC(`int main(void) {
			enter();
			syscall(SYS_nanosleep, &(struct timespec){0, 50000000}, NULL);
			fsync(-1);  // too short to be told
			usleep(1000);
		}`)
	next := w.ofKind(calls.Block)[0]
	if next.CPUBefore < 0 || next.CPUBefore > 25*time.Millisecond || next.Preempted {
		t.Errorf("%+v", next)
	}
}

func TestUnfinishedWaits(t *testing.T) {
	for api, statement := range map[string]string{
		"read":                "",
		"cuStreamSynchronize": "cuStreamSynchronize 5 sleep=3600000000",
		"cuMemcpyDtoH":        "cuMemcpyDtoH_v2 pageable device 8 sleep=3600000000",
	} {
		w := plainWatch(t)
		p := start(t, w.command(preloadtest.Dlsym, "cuEventQuery result=600; print paused;"+statement+"; pause"))
		isUnfinished := func(c calls.Call) bool { return c.Has(calls.Unfinished) && c.API == api }
		w.drainUntil(func() bool { return slices.ContainsFunc(w.all, isUnfinished) })
		told := len(w.all)
		unfinished := w.all[told-1]
		equal(t, unfinished.Took() >= 20*time.Millisecond, true)
		equal(t, len(w.ofKind(calls.Query)), 1)
		w.drain()
		equal(t, len(w.all), told)
		if statement != "" {
			p.kill()
			continue
		}
		p.finish()
		w.drain()
		equal(t, w.all[told].Start, unfinished.Start)
		equal(t, summary(&w.all[told]), "block")
	}
}

func TestAWaitForAPageIsKnownToBeForTheDisk(t *testing.T) {
	w := plainWatch(t)
	printed := w.runC(`#include <fcntl.h>
		#include <sys/mman.h>
		#include <sys/resource.h>
		static char data[4 << 20];
		int main(void) {
			int file = fileno(tmpfile());
			if (write(file, data, sizeof data) < 0 || fsync(file)) return 1;
			posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
			volatile char* pages = mmap(NULL, sizeof data, PROT_READ, MAP_SHARED, file, 0);
			madvise((void*)pages, sizeof data, MADV_RANDOM);
			struct rusage before, after;
			enter();
			getrusage(RUSAGE_THREAD, &before);
			for (int at = 0; at < sizeof data; at += 16384) (void)pages[at];
			getrusage(RUSAGE_THREAD, &after);
			enter();
			syscall(SYS_nanosleep, &(struct timespec){0, 5000000}, NULL);
			enter();
			printf("%d", after.ru_majflt - before.ru_majflt > 100 && after.ru_nvcsw - before.ru_nvcsw > 100);
		}`)
	if printed != "1" {
		t.Skip("the temporary folder is in memory")
	}
	syncs := w.ofKind(calls.SyncDevice)
	equal(t, []bool{syncs[1].Faulted, syncs[2].Faulted}, []bool{true, false})
}

func TestAWriteInASignalHandlerLeavesTheInterruptedWaitWhole(t *testing.T) {
	w := plainWatch(t)
	w.runC(`#include <sys/time.h>
		static int ends[2], signals;
		static char much[60000];
		static void on_alarm(int unused) { if (++signals == 5) write(ends[1], much, sizeof much); }
		int main(void) {
			pipe(ends);
			enter();
			signal(SIGALRM, on_alarm);
			setitimer(ITIMER_REAL, &(struct itimerval){{0, 50000}, {0, 50000}}, NULL);
			read(ends[0], much, 1);
		}`, "-w")
	reads := w.blocks(runfile.BlockedRead)
	if last := reads[len(reads)-1]; last.Took() < 50*time.Millisecond {
		t.Errorf("%+v", reads)
	}
}
