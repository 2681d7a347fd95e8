package record

// Evidence is what the kernel counted around one frame: a stall that led to misses, or one of a sample of good frames.
type Evidence struct {
	Series int   `json:"pipeline,omitempty"`
	Frame  int64 `json:"frame"`
	// Idle says that it is of the idle periods before that frame. See [Suspect.Idle].
	Idle bool `json:"idle,omitempty"`
	// Counts holds how far each counter rose between the readings on either side of the frame.
	// One that could not be read is absent.
	Counts map[string]int64 `json:"counts"`
	// These are the other processes that used the most CPU in the second around it,
	// and those of them that have the GPU open.
	Busiest    []string `json:"busiest,omitempty"`
	GPUClients []string `json:"gpu_clients,omitempty"`
}

// The keys of [Evidence.Counts].
const (
	CountSpan = "span_us" // from the one reading to the other

	// These are of the frame's thread.
	CountCPU         = "cpu_us"
	CountRunQueue    = "run_queue_us"
	CountSleeps      = "sleeps"
	CountPreemptions = "preemptions"
	CountMinorFaults = "minor_faults"
	CountMajorFaults = "major_faults"
	CountDiskBytes   = "disk_bytes"
	CountStopped     = "seen_stopped" // readings that found it stopped
	CountBlocked     = "seen_blocked" // readings that found it in an uninterruptible sleep
	CountThrottled   = "throttled_us" // by its cgroups' quotas

	// These are of the machine.
	CountCPUPressure    = "cpu_pressure_us"
	CountMemoryPressure = "memory_pressure_us"
	CountIOPressure     = "io_pressure_us"
	CountInterrupts     = "interrupts_per_s" // in the second around the frame
	CountKernelLog      = "kernel_log_lines" // in that same second
)
