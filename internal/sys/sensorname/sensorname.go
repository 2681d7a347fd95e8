// Package sensorname holds the names of sensors, for both the code that samples them and the code that reads samples.
// Run files store them, so none may change. docs/reference/clocks.md says what each means.
package sensorname

// These are whole names.
const (
	GPUClock        = "gpu.clock"
	GPULimit        = "gpu.limit"
	GPULoad         = "gpu.load"
	MemoryClock     = "emc.clock"
	MemoryLimit     = "emc.limit"
	MemoryLoad      = "emc.load"
	TotalPower      = "power.total"
	SupplyVoltage   = "voltage.in"
	PowerMode       = "power_mode"
	FanDrive        = "fan.pwm"
	FanSpeed        = "fan.rpm"
	HostCPU         = "host.cpu"
	HostIOWait      = "host.io_wait"
	MemoryAvailable = "host.memory_available"
	SwapUsed        = "host.swap_used"
	DiskRead        = "host.disk_read"
	DiskWrite       = "host.disk_write"
	ProcessCPU      = "process.cpu"
	ProcessMemory   = "process.memory"
)

// Each of these is followed by the name of a thermal zone, a cooling device, a rail, an alarm or an engine.
const (
	TemperaturePrefix = "temp."
	ThrottlePrefix    = "throttle."
	PowerPrefix       = "power."
	OverCurrentPrefix = "overcurrent."
	EnginePrefix      = "engine."
)

// Each of these follows the name of a clock.
const (
	ClockSuffix     = ".clock"
	LimitSuffix     = ".limit"
	RequestedSuffix = ".requested"
)
