package fakeboard

// overrideFiles names the files of a debugfs override. The count's file holds the number of references.
func (k *kernel) overrideFiles(dir string) (count, rate string) {
	if k.has(dir + "/clk_state") {
		return dir + "/clk_state", dir + "/clk_update_rate"
	}
	return dir + "/state", dir + "/rate"
}

func (k *kernel) overridden(dir string) bool {
	count, _ := k.overrideFiles(dir)
	return k.number(count) > 0
}

func (k *kernel) overrideRate(c clock) int64 {
	_, rate := k.overrideFiles(c.dir)
	return k.number(rate)
}

func (k *kernel) storeOverride(c clock, file string, n int64) {
	count, rate := k.overrideFiles(c.dir)
	switch references := k.number(count); {
	case file == rate:
		k.put(rate, c.steps.roundUp(n))
	case n != 0:
		k.put(count, references+1)
	case references > 0:
		k.put(count, references-1)
	default:
		k.fault(file, "0 written to an override that is not held")
	}
	if c.dir == k.memory.dir && file == rate && k.overridden(c.dir) {
		k.checkMemoryCap(file)
	}
}
