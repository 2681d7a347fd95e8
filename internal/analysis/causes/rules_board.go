package causes

import "fmt"

// These rules rest on the board's sensors, which are read far less often than frames come.

// IsUnderVoltage reports whether a reading of the supply is well below the usual one, or below what any Jetson takes.
func IsUnderVoltage(volts, usual float64) bool {
	const lowestSupply = 4.75
	return volts < max(0.93*usual, lowestSupply)
}

var underVoltage = rule{
	cause: "under-voltage",
	scope: anyFrame,
	sign: func(c *clues) (bool, bool) {
		return IsUnderVoltage(c.board.volts, c.normal.volts), c.board.volts >= 0
	},
	fits: (*clues).byClocks,
	describe: func(c *clues) string {
		return fmt.Sprintf("the input was at %.2f V in a reading beside it", c.board.volts)
	},
	remedy:    always("Use a stronger supply, and a shorter and thicker cable."),
	whyUnseen: "the input voltage was not read",
}

var overCurrent = rule{
	cause: "over-current",
	scope: anyFrame,
	sign:  func(c *clues) (bool, bool) { return c.board.overCurrent > 0, c.board.overCurrent >= 0 },
	fits:  (*clues).byClocks,
	describe: func(c *clues) string {
		return fmt.Sprintf("the over-current count rose by %.0f around it, or as its run of misses began",
			c.board.overCurrent)
	},
	remedy:    always("Lower the peak draw, with a lower power mode or GPU clock. jetlag sweep finds one that holds."),
	whyUnseen: "no over-current counter was read",
}

var thermal = rule{
	cause:     "thermal",
	scope:     anyFrame,
	sign:      func(c *clues) (bool, bool) { return c.board.throttle > 0, c.board.throttle >= 0 },
	fits:      (*clues).byClocks,
	describe:  func(*clues) string { return "a cooling device was cutting the clocks in a reading beside it" },
	remedy:    always("Check the fan and the airflow, or choose a lower power mode."),
	whyUnseen: "no cooling device was read",
}

var gpuClock = rule{
	cause: "gpu-clock",
	scope: anyFrame,
	sign: func(c *clues) (bool, bool) {
		usual := c.normal.clock
		if c.chronic || usual < 0 {
			usual = c.board.limit
		}
		// A clock that followed its limit down was cut, and a higher floor would not help.
		usual = lowest(usual, c.board.limit)
		return c.board.clock < 0.8*usual, c.board.clock >= 0 && usual > 0
	},
	fits: func(c *clues) bool { return c.inDriver() && c.rival() == nil },
	describe: func(c *clues) string {
		return fmt.Sprintf("the GPU was at %.0f MHz in a reading beside it, and can do %.0f",
			c.board.clock, max(c.board.limit, c.normal.clock))
	},
	remedy:    always("Raise the GPU's lowest clock: sudo jetlag sweep finds the cheapest that holds."),
	whyUnseen: "the GPU's clock was not read",
}
