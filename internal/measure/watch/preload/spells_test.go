package preload

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/sys/mono"
	"jetlag/internal/testkit/testenv"
)

// takeResults has the main thread hand five results to one that uses each as the macros say, and then print its own
// id. A result is given only once the last has been used.
const takeResults = `#include <poll.h>
	#include <sys/timerfd.h>
	#include <time.h>
	static int ends[2];
	static sem_t given;
	static pthread_barrier_t both;
	static volatile int left, used;
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static void compute(void) {
		struct timespec from, t;
		clock_gettime(CLOCK_MONOTONIC, &from);
		do clock_gettime(CLOCK_MONOTONIC, &t);
		while ((t.tv_sec - from.tv_sec) * 1000000000LL + t.tv_nsec - from.tv_nsec < 5000000);
	}
	#define READ read(ends[0], &(char){0}, 1)
	#define WRITE write(ends[1], "", 1)
	static void* use(void* unused) { USE; used++; return NULL; }
	static void* work(void* unused) { for (int i = 0; i < 5; i++) { TAKE; use(NULL); } return NULL; }
	int main(void) {
		pthread_t worker, other;
		pipe(ends);
		FILE* out = fdopen(ends[1], "w");
		pthread_barrier_init(&both, NULL, 2);
		START;
		for (int i = 0; i < 5; i++) {
			WORK;
			usleep(20000);
			GIVE;
			while (used <= i) usleep(1000);
		}
		usleep(20000);
		printf("%d", getpid());
	}`

// spells returns the last that was told of each, in order.
func (w *watch) spells() []calls.Call {
	all := w.ofKind(calls.Spell)
	slices.Reverse(all)
	slices.SortStableFunc(all, func(a, b calls.Call) int { return cmp.Compare(a.Start, b.Start) })
	return slices.CompactFunc(all, func(a, b calls.Call) bool { return a.Start == b.Start })
}

func TestAThreadWithNoRingTellsHowLongItHadAResult(t *testing.T) {
	const defaults = "START=pthread_create(&worker,0,work,0) WORK=enter() GIVE=sem_post(&given) " +
		"TAKE=sem_wait(&given) USE=compute() "
	for name, c := range map[string]struct {
		flags string
		given bool
	}{
		"a semaphore":       {"", true},
		"a pipe":            {"GIVE=WRITE TAKE=READ", true},
		"a poll and a read": {"GIVE=WRITE TAKE=poll(&(struct\tpollfd){ends[0],POLLIN},1,-1),READ", true},
		"a new thread":      {"START= GIVE=pthread_create(&other,0,use,0)", true},
		"a lock within": {
			"GIVE=pthread_mutex_lock(&lock),sem_post(&given),compute(),pthread_mutex_unlock(&lock) " +
				"USE=pthread_mutex_lock(&lock),pthread_mutex_unlock(&lock),compute()", true,
		},
		"work after a sleep": {"USE=usleep(1000),compute()", true},
		"polling":            {"GIVE=left++ TAKE=while(left<=i)usleep(500)", true},
		"polling in no time": {"GIVE=left++ TAKE=while(left<=i)usleep(1)", true},
		"short timeouts":     {"GIVE=left++ TAKE=while(left<=i)poll(&(struct\tpollfd){ends[0],POLLIN},1,1)", true},
		"an unseen writer":   {"GIVE=dprintf(ends[1],\"1\") TAKE=READ", true},
		"a barrier":          {"GIVE=pthread_barrier_wait(&both) TAKE=pthread_barrier_wait(&both)", true},
		"a flush":            {"GIVE=fputc(0,out),fflush(out) TAKE=READ", true},
		"a camera":           {"WORK=", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := []string{"-w"}
			for definition := range strings.SplitSeq(strings.TrimSpace(defaults+c.flags), " ") {
				args = append(args, "-D"+definition)
			}
			w := plainWatch(t)
			giver, _ := strconv.Atoi(w.runC(takeResults, args...))
			var busy time.Duration
			for _, s := range w.spells() {
				if s.Thread.TID != giver && (s.Waker == giver || s.Has(calls.AfterSleep|calls.Polling)) {
					busy = max(busy, s.Took())
				}
			}
			equal(t, busy >= 5*time.Millisecond, c.given)
			equal(t, len(w.ofKind(calls.Birth)) > 1, false)
		})
	}
}

// ticks has a thread work and sleep by turns, as the macros say.
const ticks = `#include <time.h>
	static sem_t published;
	static void compute(int us) { for (clock_t until = clock() + us; clock() < until;) continue; }
	static void* work(void* unused) {
		for (int i = 0; i < 150; i++) { WORK; usleep(NAP); }
	}
	int main(void) {
		pthread_t worker;
		enter();
		pthread_create(&worker, NULL, work, NULL);
		pthread_join(worker, NULL);
	}`

func TestAThreadWithChoresBetweenItsSleepsStillPolls(t *testing.T) {
	for work, least := range map[string]time.Duration{
		"compute(400)":                       200 * time.Microsecond,
		"compute(5000)":                      3 * time.Millisecond,
		"compute(400); sem_post(&published)": 200 * time.Microsecond,
	} {
		w := plainWatch(t)
		w.runC(ticks, "-w", "-DNAP=1000", "-DWORK="+work)
		knowsChores := func(s calls.Call) bool { return s.Has(calls.Polling) && s.CPUBefore > least }
		if !slices.ContainsFunc(w.spells(), knowsChores) {
			t.Errorf("%s: %+v", work, w.spells())
		}
	}
}

func TestAPollerThatFallsBehindNeverSeemsIdle(t *testing.T) {
	for _, work := range []string{"compute(12000)", "sem_post(&published)"} {
		w := plainWatch(t)
		w.runC(ticks, "-w", "-DNAP=1000", "-DWORK=if (i >= 40) "+work)
		var last calls.Call
		for _, s := range w.spells() {
			if s.Has(calls.Last) {
				last = s
			}
		}
		if !last.Has(calls.AfterSleep) || last.Has(calls.Polling) {
			t.Errorf("%s: %+v", work, last)
		}
	}
}

func TestAPollerMaySleepForLongOverWhatItFinds(t *testing.T) {
	w := plainWatch(t)
	w.runC(ticks, "-w", "-DNAP=i%50==40 ? 100000 : 1000", "-DWORK=if (i%50 == 41) compute(5000)")
	isAfterLongSleep := func(s calls.Call) bool {
		return s.Has(calls.Polling) && s.Start-s.At >= 100*time.Millisecond && s.Took() >= 4*time.Millisecond
	}
	equal(t, slices.ContainsFunc(w.spells(), isAfterLongSleep), true)
}

// ZeroMQ waits so. If a spell were of the second poll's site, the first would seem to be a wait within the frame.
func TestASpellEndsWhereItsThreadHadWaited(t *testing.T) {
	w := plainWatch(t)
	w.runC(takeResults, "-w", "-DSTART=pthread_create(&worker,0,work,0)", "-DWORK=enter()", "-DGIVE=WRITE",
		"-DUSE=compute()", "-DPOLL(T)=poll(&(struct pollfd){ends[0],POLLIN},1,T)", "-DTAKE=POLL(-1),POLL(0),READ")
	isUsual := func(s calls.Call) bool { return s.Took() >= 5*time.Millisecond && s.Object == uint64(s.Site) }
	if !slices.ContainsFunc(w.spells(), isUsual) {
		t.Errorf("%+v", w.spells())
	}
}

func TestAReplyIsPartOfTheSpellHoweverLittleFollowsIt(t *testing.T) {
	w := plainWatch(t)
	w.runC(takeResults, "-w", "-DSTART=pthread_create(&worker,0,work,0)", "-DWORK=enter()", "-DGIVE=sem_post(&given)",
		"-DTAKE=sem_wait(&given)", "-DUSE=int timer=timerfd_create(CLOCK_MONOTONIC,0);"+
			"timerfd_settime(timer,0,&(struct itimerspec){{0},{0,5000000}},0);read(timer,&(long long){0},8)")
	isEmpty := func(s calls.Call) bool { return s.Waker == 0 && s.Took() == 0 && !s.Has(calls.AfterSleep) }
	isAfterReply := func(s calls.Call) bool { return s.Waker == 0 && s.Took() > 0 }
	if all := w.spells(); slices.ContainsFunc(all, isEmpty) || !slices.ContainsFunc(all, isAfterReply) {
		t.Errorf("%+v", all)
	}
}

// The driver's own thread waits where no wrapper sees it.
func TestASpellEndsWithTheHostFunctionInWhichItBegan(t *testing.T) {
	w := plainWatch(t)
	w.runC(`static sem_t asked, answered;
		int cuLaunchHostFunc(long, void*, long);
		static void ask(void* unused) { sem_post(&asked); sem_wait(&answered); }
		static void* answer(void* unused) {
			sem_wait(&asked);
			enter();
			usleep(200000);
			sem_post(&answered);
			return NULL;
		}
		int main(void) {
			pthread_t other;
			pthread_create(&other, NULL, answer, NULL);
			fake_announce((const char* [32]){"cuLaunchHostFunc", 0, (void*)ask});
			errno = 1234;
			cuLaunchHostFunc(0, ask, 0);
			pthread_join(other, NULL);
			usleep(200000);
		}`, "-w")
	drivers := w.ofKind(calls.Callback)[0].Thread.TID
	for _, s := range w.spells() {
		if s.Thread.TID == drivers && !s.Has(calls.Framed) {
			t.Errorf("%+v", s)
		}
	}
}

func TestSleepsCountOnlyWhileTheQueueIsBeingFilled(t *testing.T) {
	const program = `static sem_t given;
		static volatile int started, rounds;
		static void* work(void* unused) {
			started = 1;
			sem_wait(&given);
			for (;; rounds++) usleep(20000);
		}
		int main(void) {
			pthread_t worker;
			pthread_create(&worker, NULL, work, NULL);
			enter();
			while (!started) usleep(1000);
			usleep(200000);
			sem_post(&given);
			while (rounds < 20) { usleep(1000); MORE; }
		}`
	for more, isQueue := range map[string]bool{"": false, "sem_post(&given)": true} {
		w := plainWatch(t)
		w.runC(program, "-DMORE="+more)
		isLong := func(s calls.Call) bool { return s.Has(calls.AfterSleep) && s.Took() > 300*time.Millisecond }
		equal(t, slices.ContainsFunc(w.spells(), isLong), isQueue)
	}
}

func TestASpellTellsWhatItsThreadIsDoingNow(t *testing.T) {
	for name, c := range map[string]struct {
		use  string
		want calls.Flags
	}{
		"computing":       {"for(;;)", calls.Unfinished},
		"sleeping unseen": {"pause()", calls.Unfinished | calls.Unseen},
		"waiting":         {"sem_wait(&given)", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := plainWatch(t)
			command := w.commandC(takeResults, "-w", "-DSTART=", "-DWORK=enter()", "-DTAKE=", "-DUSE="+c.use,
				"-DGIVE=pthread_create(&other,0,use,0)")
			must(t, command.Start())
			defer (&paused{t: t, command: command}).kill()
			w.drainUntil(func() bool {
				isOther := func(s calls.Call) bool { return s.Site != 0 || s.Has(calls.Restless) }
				all := slices.DeleteFunc(w.spells(), isOther)
				return len(all) == 1 && all[0].Flags == c.want && mono.Now()-all[0].Start > 2*longSpell
			})
		})
	}
}

const pythonsDriver = `
import ctypes, os, queue, threading, time
driver = ctypes.CDLL("libcuda.so.1", use_errno=True)
def enter():
    step = (ctypes.c_char_p * 32)(b"cuCtxSynchronize")
    driver.fake_announce(step)
    ctypes.set_errno(1234)
    driver.cuCtxSynchronize()
`

func (w *watch) runPython(script string) string {
	return w.runC(`int main(void) { execl(PYTHON, PYTHON, "-c", `+strconv.Quote(script)+`, NULL); }`,
		"-w", "-DPYTHON="+strconv.Quote(testenv.Tool(w.t, "/usr/bin/python3")))
}

// A thread that lets go of a lock, such as the global one, hands nothing to the one that takes it.
func TestPythonsLocksAreNoGifts(t *testing.T) {
	const script = pythonsDriver + `
results = queue.SimpleQueue()
lock = threading.Lock()
def tick():
    while True:
        with lock: pass
        time.sleep(0.0002)
def take():
    while True:
        # A pool's worker does this since Python 3.12.
        try: results.get_nowait()
        except queue.Empty:
            with threading.Lock(): pass
            results.get()
threads = [threading.Thread(target=f) for f in (tick, take)]
for t in threads: t.start()
print(*(t.native_id for t in threads), flush=True)
for i in range(50):
    sum(range(100000))
    with lock: enter()
    results.put(1)
    time.sleep(0.001)
os._exit(0)
`
	w := plainWatch(t)
	ids := strings.Fields(w.runPython(script))
	counts := map[string]int{}
	for _, s := range w.spells() {
		if s.Waker != 0 && s.Waker != s.Thread.TID {
			counts[strconv.Itoa(s.Thread.TID)]++
		}
	}
	if counts[ids[0]] > 0 || counts[ids[1]] < 2 {
		t.Errorf("%v, of the threads %v", counts, ids)
	}
}

func checkSpells(t *testing.T, memory []byte) {
	p := &process{Process: new(calls.Process), shared: new(processFile), spells: map[int]toldSpell{}}
	p.takers = map[int]*calls.Thread{}
	copy(bytesOf(&p.shared.spells), memory)
	p.shared.spellsTaken[0].Store(1<<32 - 1)
	for range 2 {
		p.drainSpells(func(c *calls.Call) {
			if c.At < 0 || c.Start < c.At || c.End < c.Start || c.End > mono.Now() || c.Waker < 0 || c.Thread.TID < 0 {
				t.Fatalf("%+v", c)
			}
		})
	}
}

func TestScribbledSpells(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		memory := make([]byte, 32*len(bytesOf(new(spell))))
		for range 400 {
			memory[random.IntN(len(memory))] = byte(random.Uint32())
		}
		checkSpells(t, memory)
	}
}

func FuzzSpells(f *testing.F) {
	s := spell{thread: 2, giver: 1, givenAt: 1, start: 2, end: 3}
	s.state.Store(spellPaused)
	f.Add(bytesOf(&s))
	f.Fuzz(checkSpells)
}

func TestAThreadThatEndsLeavesItsResultToTheOneThatJoinsIt(t *testing.T) {
	const inC = `static void* infer(void* unused) { enter(); usleep(50000); return NULL; }
		int main(void) {
			pthread_t worker;
			for (int i = 0; i < 3; i++) {
				pthread_create(&worker, NULL, infer, NULL);
				usleep(MEANWHILE);
				pthread_join(worker, NULL);
			}
			printf("%d", getpid());
		}`
	const script = pythonsDriver + `
def infer():
    enter()
    time.sleep(0.05)
for i in range(5):
    worker = threading.Thread(target=infer)
    worker.start()
    worker.join()
print(os.getpid())
`
	for name, run := range map[string]func(w *watch) string{
		"waiting for it": func(w *watch) string { return w.runC(inC, "-DMEANWHILE=0") },
		"after its end":  func(w *watch) string { return w.runC(inC, "-DMEANWHILE=100000") },
		"in Python":      func(w *watch) string { return w.runPython(script) },
	} {
		w := plainWatch(t)
		joiner, _ := strconv.Atoi(strings.TrimSpace(run(w)))
		isGiven := func(s calls.Call) bool { return s.Thread.TID == joiner && s.Waker != 0 && s.Waker != joiner }
		if !slices.ContainsFunc(w.spells(), isGiven) {
			t.Errorf("%s: %+v", name, w.spells())
		}
	}
}

func TestPythonsWaitsAreToldApartByTheirQueues(t *testing.T) {
	w := plainWatch(t)
	w.runPython(pythonsDriver + `
first, second = queue.Queue(), queue.Queue()
kept = []
enter()
for q in (first, second, first, second):
    threading.Timer(0.3, q.put, [1]).start()
    kept += [threading.Lock() for _ in range(10)]
    q.get()
`)
	var queues []uint32
	for _, c := range w.ofKind(calls.Block) {
		if c.Queue != 0 && !c.Has(calls.Unfinished) && c.Took() > 200*time.Millisecond {
			queues = append(queues, c.Queue)
		}
	}
	// A machine that stands still may hide a wait, or lengthen another.
	if len(queues) < 2 || len(queues) == 4 && (queues[0] == queues[1] || !slices.Equal(queues[:2], queues[2:])) {
		t.Errorf("%v", queues)
	}
}

func TestAThreadThatSignalsAfterMostOfItsSleepsKeepsItsOwnTime(t *testing.T) {
	w := plainWatch(t)
	w.runC(ticks, "-w", "-DNAP=1000", "-DWORK=if (i < 32 ? i % 4 : 1) sem_post(&published)")
	isLong := func(s calls.Call) bool {
		return s.Has(calls.AfterSleep) && s.Has(calls.Last) && s.Took() > 110*time.Millisecond
	}
	equal(t, slices.ContainsFunc(w.spells(), isLong), false)
}

func TestAThreadThatIsStartedAsATimerKeepsItsSpell(t *testing.T) {
	w := plainWatch(t)
	w.runC(takeResults, "-w", "-DSTART=", "-DWORK=enter()", "-DTAKE=", "-DGIVE=pthread_create(&other,0,use,0)",
		"-DUSE=poll(&(struct pollfd){ends[0],POLLIN},1,10),compute()")
	goesOn := func(s calls.Call) bool { return s.Has(calls.AfterSleep) && s.Took() >= 5*time.Millisecond }
	equal(t, slices.ContainsFunc(w.spells(), goesOn), true)
}
