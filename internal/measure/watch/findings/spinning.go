package findings

import (
	"time"

	"jetlag/internal/measure/watch/cut"
)

// minSpin is where blocking begins to pay: waking takes some tens of microseconds.
const minSpin = 500 * time.Microsecond

func spins(cpu, wait time.Duration) bool { return cpu > wait/4*3 }

// spinning applies where waits that keep the CPU busy take a tenth of the frame.
func spinning(f *cut.Frame) (h hit) {
	for i := range f.Calls {
		if c := &f.Calls[i]; c.Waits() && spins(c.CPU, c.Took()) {
			h.add(i, min(c.CPU, c.Took()))
		}
	}
	if h.cost < max(minSpin, f.Length()/10) {
		return hit{}
	}
	return h
}
