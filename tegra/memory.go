package tegra

import "cmp"

func (b *Board) memoryClock() *Knob {
	// JetPack 7 still has the firmware's lock, but its own tools use devfreq.
	if k := b.devfreqClock("emc", MemoryClock, "bwmgr"); k != nil {
		return k
	}
	return cmp.Or(b.firmwareMemoryClock(), b.memoryOverride())
}

func (b *Board) memoryOverride() *Knob {
	return cmp.Or(b.tx1MemoryClock(), b.overrideClock("emc", MemoryClock, "emc"))
}

// firmwareMemoryClock is that of a TX2, a Xavier, or an Orin up to JetPack 6.
func (b *Board) firmwareMemoryClock() *Knob {
	const (
		bpmp = debugfs + "/bpmp/debug"
		dir  = bpmp + "/clk/emc"
	)
	k := b.lockedClock("emc", MemoryClock, lock{
		stateFile:   dir + "/mrq_rate_locked",
		requestFile: dir + "/rate",
		rateFile:    dir + "/rate",
		haltFile:    b.first(bpmp + "/bwmgr/bwmgr_halt"),
	})
	if k != nil {
		k.readRange(hertz, bpmp+"/emc/possible_rates", dir+"/min_rate", dir+"/max_rate")
	}
	return k
}

// tx1MemoryClock is that of a TX1 or a Nano on Linux 4.
func (b *Board) tx1MemoryClock() *Knob {
	const (
		dir     = debugfs + "/clk/override.emc"
		manager = debugfs + "/tegra_bwmgr"
	)
	k := b.lockedClock("emc", MemoryClock,
		lock{stateFile: dir + "/clk_state", requestFile: dir + "/clk_update_rate", rateFile: dir + "/clk_rate"})
	if k != nil {
		k.IgnoresHeat = true
		k.readRange(hertz, debugfs+"/clk/emc/clk_possible_rates", manager+"/emc_min_rate", manager+"/emc_max_rate")
	}
	return k
}

func (b *Board) memoryManager(memory *Knob) *Knob {
	if memory == nil {
		return nil
	}
	l, isLock := memory.control.(lock)
	if !isLock || l.haltFile == "" {
		return nil
	}
	return b.newSwitch("emc.manager", MemoryManager, l.haltFile, "0", "1")
}

// Cap returns the kernel's own record of the power mode's cap, which only the memory clock has.
// It serves where [Board.PowerMode] finds no mode, as in a container without /var.
func (k *Knob) Cap() (Hertz, bool) {
	if k.Kind != MemoryClock {
		return 0, false
	}
	limit, err := k.board.read.hertz("/sys/kernel/nvpmodel_emc_cap/emc_iso_cap", hertz)
	if err != nil {
		// JetPack 6's file shows the locked rate instead, unless the lock is released.
		if now, err := k.Read(); err != nil || now != (Setting{}) {
			return 0, false
		}
		if limit, err = k.board.read.hertz("/sys/kernel/nvpmodel_clk_cap/emc", hertz); err != nil {
			return 0, false
		}
	}
	limit = cmp.Or(limit, k.Highest)
	return k.clamp(limit), limit != 0
}
