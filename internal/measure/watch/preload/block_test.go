package preload

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"jetlag/internal/measure/watch/calls"
	runfile "jetlag/internal/record"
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
			w.t.Errorf("%s gave %+v", strings.ToUpper(way.how), after[way.how])
		}
	}
}
