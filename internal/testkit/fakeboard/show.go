package fakeboard

import (
	"fmt"
	"path"
	"syscall"
)

// read returns a file's content, with the side effects that reading it has.
func (k *kernel) read(file string) (string, error) {
	n := k.visible[file]
	if n.mode.IsDir() {
		return "", syscall.EISDIR
	}
	if err := k.mayRead(file); err != nil {
		return "", err
	}
	if name := path.Base(file); name == "load" && !k.anyHolds("railgate_enable", "0") || name == "cpuinfo_cur_freq" {
		k.disturbances++
	}
	s := k.scalers[path.Dir(file)]
	switch {
	case n.failure != 0:
		return "", n.failure
	case n.plain:
		return k.content(file), nil
	case s != nil && k.version >= linux68 && k.offline(s):
		return "", syscall.EBUSY
	}
	var value any
	if s != nil {
		value = k.showScaler(s, file)
	} else {
		value = k.show(file, n)
	}
	if value == nil {
		return k.content(file), nil
	}
	return fmt.Sprintln(value), nil
}

// show returns nil for a file that shows what it holds.
func (k *kernel) show(file string, n node) any {
	dir := path.Dir(file)
	name := path.Base(file)
	if n.computed {
		return k.compute(file, n.text)
	}
	switch {
	case name == "state", name == "clk_state", name == "clk_update_rate": // the last shares clk_state's reader
		return bit(k.overridden(dir))
	case name == "rate" && dir == k.gpu.dir:
		return k.gpuClock()
	case name == "rate" && k.locked():
		return k.number(file)
	case name == "rate":
		return k.memoryClock()
	case file == clockCapFile && k.locked():
		return k.number(k.memory.dir + "/rate")
	case file == clockCapFile:
		return k.memoryCap()
	}
	return nil
}

func (k *kernel) compute(file, follows string) any {
	switch path.Base(file) {
	case "boot_id":
		return k.bootID
	case "online":
		return k.onlineRanges()
	case "refcnt":
		return k.number(sibling(file, "state"))
	case "cur_state":
		return k.coolingState(file, follows)
	case "rate", "clk_rate":
		if follows == "gpu" {
			return k.gpuClock()
		}
		return k.memoryClock()
	}
	return k.showRail(file, follows)
}

// coolingState counts the steps that throttling has taken from the GPU or the CPU.
func (k *kernel) coolingState(file, cooled string) int64 {
	table := k.gpu.steps
	limit := k.gpuThrottle
	if cooled == "cpu" {
		table = k.policies[0].steps
		limit = k.cpuThrottle / 1000
	}
	var lost int64
	for _, step := range table {
		lost += bit(limit > 0 && step > limit)
	}
	return min(lost, k.number(sibling(file, "max_state")))
}
