package fakeboard

const (
	isoCapFile   = "/sys/kernel/nvpmodel_emc_cap/emc_iso_cap"
	clockCapFile = "/sys/kernel/nvpmodel_clk_cap/emc"
	haltFile     = debugfs + "/bpmp/debug/bwmgr/bwmgr_halt"

	// idleMemoryHz is what the display and the CPU ask of the memory when nothing else does.
	idleMemoryHz = 204_000_000
)

func (k *kernel) memoryClock() int64 {
	switch s := k.scalers[k.memory.dir]; {
	case k.memory.dir == "":
		return 0
	case s != nil:
		return k.scalerClock(s)
	case k.overridden(k.memory.dir):
		return k.overrideRate(k.memory)
	case k.lockHolds():
		return k.lockedRate
	}
	return k.memory.steps.roundUp(idleMemoryHz)
}

// memoryCap returns the highest step that the power mode allows. A board has one cap file at most.
func (k *kernel) memoryCap() int64 {
	return k.memory.steps.ceiling(max(k.number(isoCapFile), k.number(clockCapFile)))
}

func (k *kernel) checkMemoryCap(file string) {
	hz := k.memoryClock()
	limit := k.memoryCap()
	if hz > limit {
		k.fault(file, "%d is above the power mode's %d", hz, limit)
	}
}

func (k *kernel) lockFile() string { return k.memory.dir + "/mrq_rate_locked" }

func (k *kernel) hasLock() bool { return k.has(k.lockFile()) }

func (k *kernel) locked() bool { return k.number(k.lockFile()) != 0 }

// lockHolds is false while JetPack 6's bandwidth manager runs, since that moves the clock regardless.
func (k *kernel) lockHolds() bool {
	return k.locked() && (!k.has(haltFile) || k.number(haltFile) != 0)
}

// storeLock handles the BPMP's lock, its halt and its rate. A lock keeps the clock where it finds it,
// so a rate that was written too early is lost.
func (k *kernel) storeLock(file string, n int64) {
	rate := k.memory.dir + "/rate"
	if file != rate {
		k.lockedRate = k.memoryClock()
		if !k.locked() {
			k.put(rate, k.lockedRate)
		}
		k.put(file, bit(n != 0))
		return
	}
	k.put(rate, k.memory.steps.roundUp(n))
	switch {
	case k.lockHolds():
		k.lockedRate = k.number(rate)
		k.checkMemoryCap(file)
	case k.locked():
		k.fault(file, "a lock without bwmgr_halt does not hold")
	}
}
