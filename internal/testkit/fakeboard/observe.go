package fakeboard

import "slices"

// State returns every setting as the kernel holds it, by file, to compare before and after.
// A limit is the request, clamped to the table, whatever throttling makes it read. An override's state
// is its reference count. The rate of an override or a lock is there only while that is held.
func (b *Board) State() map[string]string { return inspect(b, (*kernel).state) }

// Writes returns all writes so far, failed ones included. The scenario controls make none.
func (b *Board) Writes() []Write {
	return inspect(b, func(*kernel) []Write { return slices.Clone(b.writes) })
}

// Faults describes the writes that succeeded, but that a real board would warn about or suffer from.
func (b *Board) Faults() []string {
	return inspect(b, func(k *kernel) []string { return slices.Clone(k.faults) })
}

// Disturbances counts the reads that would upset a measurement: of the GPU's load while it may be gated,
// and of cpuinfo_cur_freq.
func (b *Board) Disturbances() int { return inspect(b, func(k *kernel) int { return k.disturbances }) }

// GPUClock returns the clock that really runs, in Hz, or 0 without a GPU.
func (b *Board) GPUClock() int64 { return inspect(b, (*kernel).gpuClock) }

// MemoryClock returns the clock that really runs, in Hz, or 0 where it is unknown.
func (b *Board) MemoryClock() int64 { return inspect(b, (*kernel).memoryClock) }

// CPUClock returns the clock of the first cluster, in Hz.
func (b *Board) CPUClock() int64 {
	return inspect(b, func(k *kernel) int64 { return 1000 * k.scalerClock(k.policies[0]) })
}

// OnWrite sets the hook that is called, without the board's lock, before a write to a writable file takes
// effect. A syscall.Errno from it fails the write. pid is the writer's process through Mount, else 0.
// The hook may panic or kill the writer. It must not wait for the writer's end, which awaits its answer.
func (b *Board) OnWrite(hook func(w Write, pid int) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.onWrite = hook
}

// OnChange sets the hook that is called, without the board's lock, after each successful write and each
// scenario control. The writer waits for it.
func (b *Board) OnChange(hook func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.onChange = hook
}
