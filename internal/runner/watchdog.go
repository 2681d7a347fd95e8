package runner

import (
	"fmt"
	"time"
)

// A watchdog notices a worker that has work and finishes none. It counts ticks, not time, so that
// a stop signal or a suspended machine, which halt the ticks too, do not look like a hang.
type watchdog struct {
	timeout, period time.Duration
	idle            time.Duration
}

// setupAllowance multiplies the timeout before the first frame: a board may take many seconds to
// power its GPU and compile the kernels.
const setupAllowance = 12

func (w *watchdog) reset() { w.idle = 0 }

// check is called once a tick while the worker owes a frame.
func (w *watchdog) check(setUp bool) error {
	w.idle += tick
	switch {
	case !setUp && w.idle > setupAllowance*w.timeout:
		return fmt.Errorf("the driver did not start within %v: see dmesg, or raise --hang-timeout", setupAllowance*w.timeout)
	case setUp && w.idle > w.period+w.timeout:
		return fmt.Errorf("no frame finished for %v, so the GPU or its driver has hung: see dmesg, or raise --hang-timeout", w.timeout)
	}
	return nil
}
