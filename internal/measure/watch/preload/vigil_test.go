package preload

import (
	"slices"
	"testing"
	"time"

	"jetlag/internal/measure/watch/calls"
)

// feedsAndGoesOn has a thread hand over three inputs, and do after each what a macro says.
const feedsAndGoesOn = `#include <sys/syscall.h>
	#include <time.h>
	static sem_t given;
	static volatile int is_known, is_over;
	static void compute(int us) {
		struct timespec from, t;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &from);
		do clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
		while ((t.tv_sec - from.tv_sec) * 1000000LL + (t.tv_nsec - from.tv_nsec) / 1000 < us);
	}
	static void* feed(void* unused) {
		int ends[2];
		pipe(ends);
		while (!is_known) usleep(1000);
		for (int i = 0; i < 3; i++) { THEN; usleep(5000); }
		is_over = 1;
	}
	int main(void) {
		pthread_t feeder;
		pthread_create(&feeder, NULL, feed, NULL);
		for (int i = 0; !is_over; i++) { enter(); usleep(20000); is_known = i > 15; }
	}`

func TestAThreadTellsHowLongItStayedAwakeAfterGiving(t *testing.T) {
	const (
		signal      = "sem_post(&given);"
		sleepUnseen = "syscall(SYS_nanosleep, &(struct timespec){0, 300000000}, 0);"
	)
	for then, isLong := range map[string]bool{
		signal + "compute(100000)":               true,
		`write(ends[1], "", 1); compute(100000)`: true,
		"compute(100000)":                        false,
		signal + "usleep(1000); compute(100000)": false,
		signal + sleepUnseen + "compute(2000)":   false,
	} {
		t.Run(then, func(t *testing.T) {
			t.Parallel()
			w := plainWatch(t)
			w.runC(feedsAndGoesOn, "-w", "-DTHEN="+then)
			isLongVigil := func(s calls.Call) bool { return s.Has(calls.Vigil) && s.Took() >= 100*time.Millisecond }
			equal(t, slices.ContainsFunc(w.spells(), isLongVigil), isLong)
		})
	}
}
