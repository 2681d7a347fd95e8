package pipeline

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"
	"unsafe"

	"jetlag/internal/sys/kernels"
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
		sysctl := fstest.MapFS{
			"sched_rt_runtime_us": {Data: []byte(c.runtime)},
			"sched_rt_period_us":  {Data: []byte("1000000\n")},
		}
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

func TestMarginFromFewSleeps(t *testing.T) {
	const usual = 100 * time.Microsecond
	for _, late := range [][]time.Duration{{usual}, {usual, time.Second, usual, usual, usual}} {
		if got := marginFor(late, time.Second); got != 170*time.Microsecond {
			t.Errorf("the margin of %v is %v", late, got)
		}
	}
}

func TestJobHasTheKernelsSize(t *testing.T) {
	if want := fmt.Sprintf("surface_param_0[%d]", unsafe.Sizeof(job{})); !strings.Contains(kernels.PTX(), want) {
		t.Errorf("the PTX has no %s: job and Job differ", want)
	}
}
