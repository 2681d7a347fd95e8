package fakeboard

import (
	"path"
	"slices"
	"strings"
	"syscall"
)

const debugfs = "/sys/kernel/debug"

// resolve follows every link in a path. When it fails, it still returns the path as far as it is known.
func (k *kernel) resolve(name string) (string, error) {
	at := "/"
	for name != "" {
		var part string
		part, name, _ = strings.Cut(name, "/")
		if !k.visible[at].mode.IsDir() {
			return path.Join(at, part, name), syscall.ENOTDIR
		}
		at = path.Join(at, part)
		n, err := k.lookup(at)
		if err == nil && n.mode == link {
			at, err = k.resolve(n.text)
		}
		if err != nil {
			return path.Join(at, name), err
		}
	}
	return at, nil
}

// lookup returns the node at a path, without following links.
func (k *kernel) lookup(file string) (node, error) {
	if k.denied && strings.HasPrefix(file, debugfs+"/") {
		return node{}, syscall.EACCES
	}
	n, ok := k.visible[file]
	if !ok || k.vanished(file, n) {
		return node{}, syscall.ENOENT
	}
	return n, nil
}

// vanished tells whether the kernel has taken a file away for now.
func (k *kernel) vanished(file string, n node) bool {
	if k.gpuCold && (within(file, k.gpu.dir) || n.mode == link && n.text == k.gpu.dir) {
		return true
	}
	switch path.Base(file) {
	case "cpufreq":
		return k.version < linux49 && n.mode == link && k.word(sibling(file, "online")) == "0"
	case "enable_3d_scaling":
		s := k.scalers[k.gpu.dir]
		return s != nil && k.governor(s) != "nvhost_podgov"
	}
	return false
}

func (k *kernel) mayRead(file string) error {
	if k.denied && (file == debugfs || path.Base(file) == "cpuinfo_cur_freq") {
		return syscall.EACCES
	}
	return nil
}

func (k *kernel) mayWrite(file string) error {
	switch mode := k.visible[file].mode; {
	case mode.IsDir():
		return syscall.EISDIR
	case k.denied || mode != setting:
		return syscall.EACCES
	}
	return nil
}

func (k *kernel) list(dir string) ([]string, error) {
	if !k.visible[dir].mode.IsDir() {
		return nil, syscall.ENOTDIR
	}
	if err := k.mayRead(dir); err != nil {
		return nil, err
	}
	prefix := strings.TrimSuffix(dir, "/") + "/"
	var names []string
	for file, n := range k.visible {
		name, below := strings.CutPrefix(file, prefix)
		if below && name != "" && !strings.Contains(name, "/") && !k.vanished(file, n) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}
