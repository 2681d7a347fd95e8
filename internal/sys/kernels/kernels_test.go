package kernels

import (
	"strings"
	"testing"
	"time"
)

func TestTimerRate(t *testing.T) {
	first := timerReading{step: 32, count: 1<<32 - 1000, uncertainty: 10_000} // about to wrap
	for _, c := range []struct {
		counted uint32
		passed  time.Duration
		tick    float64
	}{{50_005_000, 50e6, 1}, {25_000_000, 50e6, 2}, {0, 50e6, 0}, {50_000_000, 5 * time.Second, 0}} {
		second := timerReading{step: 32, count: first.count + c.counted, host: c.passed, uncertainty: 10_000}
		if got := timerBetween(first, second); got.Tick != c.tick {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestPTXSuitsTheOldestBoards(t *testing.T) {
	for source, header := range map[string]string{
		ptx32: ".version 4.0\n.target sm_32\n.address_size 32",
		ptx64: ".version 4.2\n.target sm_53\n.address_size 64",
	} {
		if !strings.Contains(source, header) {
			t.Errorf("no %q", header)
		}
		if strings.Contains(source, "ld.shared") || strings.Contains(source, "st.shared") {
			t.Error("a shared variable is not volatile, so clang may have moved its use across a barrier")
		}
	}
}
