package pipeline

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unsafe"
)

func TestRealTimeSpinIsRefusedWhereItHarms(t *testing.T) {
	busy := Config{Period: time.Millisecond, Pace: Busy, Thread: Thread{Priority: 50}}
	for _, c := range []struct {
		config    Config
		cores     int
		inherited int32
		runtime   string
		want      string
	}{
		{busy, 4, 0, "950000\n", "for 50 ms in every 1000"},
		{busy, 1, 0, "-1\n", "only core"},
		{busy, 4, 0, "", "cannot tell"},
		{busy, 4, 0, "-1\n", "<nil>"},
		{busy, 4, 0, "1000000\n", "<nil>"},
		{Config{Pace: Sleep, Thread: Thread{Priority: 1}}, 4, 0, "950000\n", "would halt"}, // back to back
		{Config{Period: time.Millisecond, Pace: Busy}, 4, 50, "950000\n", "would halt"},    // under chrt
		{Config{Period: time.Millisecond, Pace: Busy}, 1, 0, "950000\n", "<nil>"},
		{Config{Period: time.Millisecond, Pace: Hybrid, Thread: Thread{Priority: 50}}, 1, 0, "950000\n", "<nil>"},
	} {
		state := threadState{priority: c.inherited}
		for core := range c.cores {
			state.cores.Set(core)
		}
		sysctl := fstest.MapFS{"sched_rt_runtime_us": {Data: []byte(c.runtime)}, "sched_rt_period_us": {Data: []byte("1000000\n")}}
		if got := fmt.Sprint(refuseRealTimeSpin(c.config, state, sysctl)); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestMarginIgnoresRareStallsAndLeavesTimeToSleep(t *testing.T) {
	late := make([]time.Duration, 100)
	for i := range late {
		late[i] = 100 * time.Microsecond
	}
	late[3] = time.Second
	if got := marginFor(late, time.Millisecond); got < 100*time.Microsecond || got > 200*time.Microsecond {
		t.Errorf("margin %v", got)
	}
	if got := marginFor(late, 100*time.Microsecond); got != 50*time.Microsecond {
		t.Errorf("margin %v in a period of 100µs", got)
	}
}

func TestTimerRate(t *testing.T) {
	first := timerReading{step: 32, count: 1<<32 - 1000, doubt: 10_000} // about to wrap
	for _, c := range []struct {
		counted uint32
		passed  time.Duration
		tick    float64
	}{{50_005_000, 50e6, 1}, {25_000_000, 50e6, 2}, {0, 50e6, 0}, {50_000_000, 5 * time.Second, 0}} {
		if got := timerBetween(first, timerReading{32, first.count + c.counted, c.passed, 10_000}); got.Tick != c.tick {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestPTXSuitsTheOldestBoards(t *testing.T) {
	for source, header := range map[string]string{ptx32: ".version 4.0\n.target sm_32\n.address_size 32", ptx64: ".version 4.2\n.target sm_53\n.address_size 64"} {
		if !strings.Contains(source, header) {
			t.Errorf("no %q", header)
		}
		if strings.Contains(source, "ld.shared") || strings.Contains(source, "st.shared") {
			t.Error("a shared variable is not volatile, so clang may have moved its use across a barrier")
		}
	}
	if want := fmt.Sprintf("surface_param_0[%d]", unsafe.Sizeof(job{})); !strings.Contains(ptx(), want) {
		t.Errorf("the PTX has no %s: job and Job differ", want)
	}
}
