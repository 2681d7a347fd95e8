package fakeboard

import (
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
)

// kernel is the state behind a board's files. Board guards it.
type kernel struct {
	*model
	visible      nodes // the tree's, after Set and Remove
	denied       bool
	faults       []string
	disturbances int
	uptime
}

// uptime is the state that a reboot loses.
type uptime struct {
	bootID     string
	values     map[string]string // files that differ from the tree; of a setting, the request
	stale      map[string]staleLimit
	mode       int
	modeCaps   map[string]int64 // by the file that the power mode wrote
	lockedRate int64            // where the BPMP's lock holds the memory

	gpuThrottle, cpuThrottle, gpuStuck int64 // Hz, or 0
	gpuCold                            bool  // it has not powered up yet
}

func (k *kernel) boot(mode int) {
	k.uptime = uptime{
		bootID: fmt.Sprintf("%08x-0000-4000-8000-%012x", rand.Uint32(), rand.Uint64()>>16),
		values: map[string]string{},
		stale:  map[string]staleLimit{},
	}
	k.enterMode(mode)
}

// content returns what a file holds, before the kernel interprets it. Removed files still count,
// since Remove hides a file and leaves the hardware.
func (k *kernel) content(file string) string {
	if text, ok := k.values[file]; ok {
		return text
	}
	if n := k.visible[file]; n.plain {
		return n.text
	}
	return k.nodes[file].text
}

func (k *kernel) word(file string) string { return strings.TrimSpace(k.content(file)) }

func (k *kernel) number(file string) int64 { return number(k.content(file)) }

func (k *kernel) put(file string, value any) { k.values[file] = fmt.Sprintln(value) }

func (k *kernel) has(file string) bool { return k.nodes[file].mode != 0 }

func (k *kernel) fault(file, format string, args ...any) {
	k.faults = append(k.faults, file+": "+fmt.Sprintf(format, args...))
}

func sibling(file, name string) string { return path.Dir(file) + "/" + name }

func bit(on bool) int64 {
	if on {
		return 1
	}
	return 0
}
