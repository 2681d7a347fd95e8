package fakeboard

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// store carries out a write to a setting.
func (k *kernel) store(file, text string) error {
	if k.visible[file].plain {
		k.values[file] = text
		return nil
	}
	dir := path.Dir(file)
	name := path.Base(file)
	word := strings.TrimSpace(text)
	s := k.scalers[dir]
	switch {
	case s != nil && k.offline(s) && k.version >= linux68:
		return syscall.EBUSY
	case s != nil && k.offline(s):
		return syscall.EINVAL
	case s != nil && file == s.file("governor"):
		return k.storeGovernor(s, word)
	case name == "control":
		return k.storePowerControl(file, word)
	case name == "active":
		return k.storeChoice(file, word, "G LP")
	}
	n, err := strconv.ParseInt(word, 10, 64)
	if err != nil || n < 0 {
		return syscall.EINVAL
	}
	switch {
	case s != nil:
		return k.storeFrequency(s, file, n)
	case dir == k.gpu.dir:
		k.storeOverride(k.gpu, file, n)
	case dir == k.memory.dir && !k.hasLock():
		k.storeOverride(k.memory, file, n)
	case dir == k.memory.dir || file == haltFile:
		k.storeLock(file, n)
	default:
		return k.storeNumber(file, n)
	}
	return nil
}

func (k *kernel) storeChoice(file, word, choices string) error {
	if !slices.Contains(strings.Fields(choices), word) {
		return syscall.EINVAL
	}
	k.put(file, word)
	return nil
}

func (k *kernel) storeNumber(file string, n int64) error {
	gating := k.word(sibling(file, "railgate_enable")) // empty on a TK1
	switch path.Base(file) {
	case "railgate_delay":
		if gating == "0" {
			return nil
		}
	case "elpg_enable":
		// A GPU that may be gated is taken to be off just then.
		if gating == "1" && k.version >= linux510 {
			return syscall.EAGAIN
		}
		if gating == "1" {
			return syscall.EINVAL
		}
	case "railgate_enable":
		return k.storeGating(file, n != 0)
	case "online", "disable":
		n = bit(n != 0)
	}
	k.put(file, n)
	return nil
}

// state leaves out the requests that have no effect and that no file shows, as nobody could restore them.
func (k *kernel) state() map[string]string {
	state := make(map[string]string, len(k.settings))
	for _, file := range k.settings {
		dir := path.Dir(file)
		switch path.Base(file) {
		case "rate", "clk_update_rate":
			if k.overridden(dir) {
				state[file] = k.word(file)
			} else if k.locked() {
				state[file] = decimal(k.memoryClock())
			}
		case "scaling_setspeed":
			if s := k.scalers[dir]; k.governor(s) == "userspace" {
				state[file] = decimal(k.requestedClock(s))
			}
		default:
			state[file] = k.word(file)
		}
	}
	return state
}
