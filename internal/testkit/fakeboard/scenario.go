package fakeboard

import (
	"maps"
	"math"
	"os"
	"path"
	"strings"
	"sync"
)

// control makes a change from outside. On a real board such a change takes time, so it also ends the delay of any
// cpufreq limit that was just written.
func (b *Board) control(edit func(k *kernel)) {
	b.change(func(k *kernel) bool {
		edit(k)
		clear(k.stale)
		for root := range b.roots {
			b.check(k.export(root, outsideSys))
		}
		return true
	})
}

// check fails the test without stopping it, since a hook may call a control from another goroutine.
func (b *Board) check(err error) {
	if err != nil {
		b.t.Errorf("fake board: %v", err)
	}
}

// SetTemperature sets every zone that measures one: not the dead zones, nor the PMIC's constant.
// It does not throttle.
func (b *Board) SetTemperature(celsius float64) {
	b.control(func(k *kernel) {
		for _, file := range k.named["temp"] {
			if k.word(file) != "-256000" && k.word(sibling(file, "type")) != "PMIC-Die" {
				k.put(file, int64(math.Round(celsius*1000)))
			}
		}
	})
}

// Throttle caps the clocks as the cooling devices do, each at the step at or below the figure. 0 is no cap.
func (b *Board) Throttle(gpuHz, cpuHz int64) {
	b.control(func(k *kernel) {
		k.gpuThrottle = gpuHz
		k.cpuThrottle = cpuHz
	})
}

// StickGPU keeps the GPU's clock at or below hz, which only the running clock shows. 0 frees it.
func (b *Board) StickGPU(hz int64) { b.control(func(k *kernel) { k.gpuStuck = hz }) }

// PowerModes returns the ids in nvpmodel.conf.
func (b *Board) PowerModes() []int {
	var ids []int
	for _, mode := range b.kernel.modes {
		ids = append(ids, mode.id)
	}
	return ids
}

// SetPowerMode does as nvpmodel -m: it sets the cores, the limits, the memory's cap and the status file.
// It leaves governors, idle states, gating and a memory lock as they are.
func (b *Board) SetPowerMode(id int) {
	b.control(func(k *kernel) {
		if !k.enterMode(id) {
			b.t.Errorf("fake board: no power mode %d", id)
		}
	})
}

// JetsonClocks leaves the board as NVIDIA's jetson_clocks does.
func (b *Board) JetsonClocks() { b.control((*kernel).jetsonClocks) }

// Reboot gives a new boot id, the settings of a fresh boot, no throttling and an empty /run.
// The power mode lasts, as on a real board; so do Set, Remove and Deny.
func (b *Board) Reboot() {
	b.control(func(k *kernel) {
		k.boot(k.mode)
		b.remove("/run")
		k.visible.add("/run", node{mode: folder})
	})
}

// Deny makes the caller a user without root: nothing is writable, and debugfs and cpuinfo_cur_freq are closed.
func (b *Board) Deny() { b.control(func(k *kernel) { k.denied = true }) }

// Hang blocks reads of a file until release is called, or the test ends.
func (b *Board) Hang(path string) (release func()) {
	hang := make(chan struct{})
	file, err := b.find(path, func(_ *kernel, file string) error {
		b.hangs[file] = hang
		return nil
	})
	b.check(pathError("hang", path, err))
	release = sync.OnceFunc(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.hangs, file)
		close(hang)
	})
	b.t.Cleanup(release)
	return release
}

// Set makes a file hold exactly this text, without any behaviour that it had. A read-only file stays so.
// A new file is writable, and gets the folders that it needs.
func (b *Board) Set(path, text string) {
	b.control(func(k *kernel) {
		file, err := k.resolve(path)
		n := node{mode: setting, text: text, plain: true}
		if err == nil && k.visible[file].mode == readOnly {
			n.mode = readOnly
		}
		k.visible = maps.Clone(k.visible)
		k.visible.add(file, n)
		delete(k.values, file)
	})
}

// Remove takes away a file, a link, or a folder with all in it.
func (b *Board) Remove(name string) {
	b.control(func(k *kernel) {
		dir, _ := k.resolve(path.Dir(name))
		file := path.Join(dir, path.Base(name))
		_, err := k.lookup(file)
		b.check(pathError("remove", name, err))
		b.remove(file)
	})
}

func (b *Board) remove(top string) {
	k := &b.kernel
	k.visible = maps.Clone(k.visible)
	maps.DeleteFunc(k.visible, func(file string, _ node) bool { return within(file, top) })
	for root := range b.roots {
		if outsideSys(top) {
			b.check(os.RemoveAll(root + top))
		}
	}
}

func within(file, dir string) bool { return file == dir || strings.HasPrefix(file, dir+"/") }

func outsideSys(file string) bool { return !within(file, "/sys") }
