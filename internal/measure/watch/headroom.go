package watch

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// floodGap is the mean time between calls beneath which they are a flood.
const floodGap = 5 * time.Microsecond

// A headroom lets the heap grow by a fixed amount between collections while calls come in a flood. jetlag keeps its
// heap lean, so as its buffers fill it would collect without pause, and the rings would overflow meanwhile.
type headroom struct {
	// percent is the collector's setting for the flood, or zero, and usual is the one to go back to.
	percent, usual int
	until          time.Duration
}

// adjust takes whether the last calls were a flood. The room stays for a second after that.
func (h *headroom) adjust(isFlood bool, now time.Duration) {
	const room, leastLive = 32 << 20, 4 << 20
	if !isFlood {
		if now > h.until {
			h.release()
		}
		return
	}
	h.until = now + time.Second
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := int(100 * room / max(live[0].Value.Uint64(), leastLive))
	if h.percent == 0 {
		h.usual = debug.SetGCPercent(percent)
	}
	if percent = max(percent, h.usual, 1); percent != h.percent {
		h.percent = percent
		debug.SetGCPercent(percent)
	}
}

func (h *headroom) release() {
	if h.percent != 0 {
		debug.SetGCPercent(h.usual)
		h.percent = 0
	}
}
