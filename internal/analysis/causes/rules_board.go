package causes

import (
	"fmt"
	"slices"
	"time"

	"jetlag/internal/sys/usual"
)

// These rules rest on the board's sensors, which are read far less often than frames come.

var underVoltage = rule{
	cause: "under-voltage",
	scope: anyFrame,
	sign: func(c *clues) (bool, bool) {
		return usual.IsLow(c.board.volts) || usual.HasSagged(c.board.volts, c.board.usualVolts), c.board.volts >= 0
	},
	fits: (*clues).byClocks,
	describe: func(c *clues) string {
		text := fmt.Sprintf("the input was at %.2f V at about that time", c.board.volts)
		if usual.HasSagged(c.board.volts, c.board.usualVolts) {
			text += fmt.Sprintf(", against a normal %.2f", c.board.usualVolts)
		}
		return text
	},
	remedy:    always("Use a stronger supply, and a shorter and thicker cable."),
	whyUnseen: "the input voltage was not read",
}

// OverCurrent is the cause of misses that came with an unusual rise of an over-current count.
const OverCurrent = "over-current"

var overCurrent = rule{
	cause: OverCurrent,
	scope: anyFrame,
	sign:  func(c *clues) (bool, bool) { return c.board.overCurrent.pace > 0, c.board.overCurrent.pace >= 0 },
	fits:  (*clues).byClocks,
	// Only good frames can show that a steady rise does no harm.
	hinted: func(c *clues) bool { return !c.normal.board.hasGood && slices.Max(c.board.rise[:]) > 0 },
	describe: func(c *clues) string {
		const when = " around it, or as its run of misses began"
		b := c.board.overCurrent
		if b.steady == 0 {
			return "an over-current count rose that normally does not," + when
		}
		return fmt.Sprintf("an over-current count rose by %.0f a second%s, against a normal %.0f",
			b.pace.PerSecond(), when, b.steady.PerSecond())
	},
	remedy:    always("Lower the peak draw, with a lower power mode or GPU clock. jetlag sweep finds one that holds."),
	whyUnseen: "no over-current counter was read",
}

var thermal = rule{
	cause:     "thermal",
	scope:     anyFrame,
	sign:      func(c *clues) (bool, bool) { return c.board.throttle > 0, c.board.throttle >= 0 },
	fits:      (*clues).byClocks,
	describe:  func(*clues) string { return "a cooling device was cutting the clocks at about that time" },
	remedy:    always("Check the fan and the airflow, or choose a lower power mode."),
	whyUnseen: "no cooling device was read",
}

// isLow reports whether a clock was well below its usual rate, and whether that is known.
// Where all frames are slow, the limit stands in for the usual rate.
func (c *clues) isLow(now clock, usualRate float64) (low, known bool) {
	if c.chronic || usualRate < 0 {
		usualRate = now.limit
	}
	// A clock that followed its limit down was cut, and a higher floor would not help.
	usualRate = lowest(usualRate, now.limit)
	return now.rate < 0.8*usualRate, now.rate >= 0 && usualRate > 0
}

// atLimitOf returns the least that a normal frame could take, were a clock at its limit.
func (c *clues) atLimitOf(now clock) time.Duration {
	return time.Duration(float64(c.normal.own) * now.rate / max(now.limit, now.rate, 1))
}

// isBeyond reports whether all frames are too long, and would be over-budget even with the clock at its limit.
func (c *clues) isBeyond(now clock) bool {
	return c.chronic && c.normal.own > c.normal.limit && c.normal.isNearLimit(c.atLimitOf(now))
}

var gpuClock = rule{
	cause: "gpu-clock",
	scope: anyFrame,
	sign:  func(c *clues) (bool, bool) { return c.isLow(c.board.gpu, c.normal.board.gpuClock) },
	fits:  func(c *clues) bool { return c.inDriver() && c.rival() == nil && !c.isBeyond(c.board.gpu) },
	describe: func(c *clues) string {
		return fmt.Sprintf("the GPU was at %.0f MHz at about that time, and can do %.0f",
			c.board.gpu.rate, max(c.board.gpu.limit, c.normal.board.gpuClock))
	},
	remedy: func(c *clues) string {
		const remedy = "Raise the GPU's lowest clock: sudo jetlag sweep finds the cheapest that holds."
		if n := c.normal; n.budget > 0 && n.budget < n.period/10*7 {
			return remedy + " The governor will not: it aims for 70% load, " +
				"and the budget is under 70% of the period."
		}
		return remedy
	},
	whyUnseen: "the GPU's clock was not read",
}

var memoryClock = rule{
	cause: "memory-clock",
	scope: anyFrame,
	sign:  func(c *clues) (bool, bool) { return c.isLow(c.board.memory, c.normal.board.memoryClock) },
	// The memory's governor seldom uses its limit, so where all frames are slow, their time must be the GPU's.
	fits: func(c *clues) bool {
		return (c.inDriver() || c.byClocks() && !c.chronic) && c.rival() == nil && !c.isBeyond(c.board.memory)
	},
	describe: func(c *clues) string {
		return fmt.Sprintf("the memory was at %.0f MHz at about that time, and can do %.0f",
			c.board.memory.rate, max(c.board.memory.limit, c.normal.board.memoryClock))
	},
	remedy:    always("Hold the memory's clock higher: sudo jetlag sweep --emc all finds the cheapest that holds."),
	whyUnseen: "the memory's clock was not read; that needs root",
}

var memoryBandwidth = rule{
	cause: "memory-bandwidth",
	scope: anyFrame,
	sign: func(c *clues) (bool, bool) {
		// Beside a hog that slowed a network by an eighth, an Orin Nano's load rose from 8 to 37%.
		const leastRise, saturated = 15, 70
		load := c.board.memoryLoad
		if load < 0 || !c.normal.board.hasGood {
			return load >= saturated, load >= saturated
		}
		normal := c.normal.board.usualMemoryLoad()
		return load >= max(normal+leastRise, 1.5*normal), normal >= 0
	},
	// Another's work on the GPU loads the memory too, but its turns cost more.
	fits: func(c *clues) bool {
		tookTurns := c.rival() != nil || c.lostATurn() && c.hasNewClient()
		return c.byClocks() && !tookTurns
	},
	describe: func(c *clues) string {
		text := fmt.Sprintf("the memory's load was %.0f%% at about that time", c.board.memoryLoad)
		if c.normal.board.hasGood {
			text += fmt.Sprintf(", against a normal %.0f%%", c.normal.board.usualMemoryLoad())
		}
		return text
	},
	remedy: always("The CPU, the GPU, cameras and encoders share one memory. Find what copies much at those times, " +
		"and move or reduce it; or raise the memory's clock, as sudo jetlag clocks apply max does."),
	whyUnseen: "the memory's load was not read, which needs root; or no good frames show its normal",
}

// hasNewClient reports whether another busy process had the GPU open, as mostly none had around good frames.
func (c *clues) hasNewClient() bool {
	if c.evidence == nil || len(c.evidence.GPUClients) == 0 {
		return false
	}
	return medianOf(c.normal.aroundGood, func(s *surroundings) int64 {
		if s.evidence == nil {
			return unknown
		}
		return int64(len(s.evidence.GPUClients))
	}) <= 0
}
