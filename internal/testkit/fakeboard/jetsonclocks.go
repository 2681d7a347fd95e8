package fakeboard

// jetsonClocks leaves what NVIDIA's script leaves: every floor raised to its ceiling, and nothing asleep.
func (k *kernel) jetsonClocks() {
	if k.version < linux49 {
		k.oldJetsonClocks()
	}
	for _, s := range k.scalers {
		if s.isCPU() && !k.offline(s) || s.dir == k.gpu.dir || s.dir == k.memory.dir || s.dir == k.facts["video"] {
			k.put(s.file("min_freq"), k.shownLimit(s, s.file("max_freq")))
		}
	}
	k.putAll("disable", 1)
	k.putAll("railgate_enable", 0)
	if len(k.named["railgate_enable"]) == 0 { // Thor has only this switch.
		k.putAll("control", "on")
	}
	switch {
	case k.hasLock():
		k.putAll("bwmgr_halt", 1)
		k.storeLock(k.lockFile(), 1)
		k.storeLock(k.memory.dir+"/rate", k.memoryCap())
	case k.memory.dir != "" && k.scalers[k.memory.dir] == nil:
		k.holdOverride(k.memory, k.memoryCap())
	}
}

// oldJetsonClocks is what only the script of 2016 does.
func (k *kernel) oldJetsonClocks() {
	k.putAll("enable", 0) // cpuquiet's
	k.putAll("active", "G")
	k.putAll("scaling_governor", "userspace")
	for _, core := range k.policies[0].cores {
		k.put(coreDir(core)+"/online", 1)
	}
	k.holdOverride(k.gpu, k.gpu.steps.top())
}

func (k *kernel) holdOverride(c clock, hz int64) {
	count, rate := k.overrideFiles(c.dir)
	k.storeOverride(c, rate, hz)
	k.storeOverride(c, count, 1)
}

func (k *kernel) putAll(name string, value any) {
	for _, file := range k.named[name] {
		k.put(file, value)
	}
}
