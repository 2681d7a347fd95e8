package serial

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/procstat"
)

// A device is a character device's number, which is the same under all its names.
type device uint64

func (d device) major() uint32  { return unix.Major(uint64(d)) }
func (d device) String() string { return fmt.Sprintf("%d:%d", d.major(), unix.Minor(uint64(d))) }

// These numbers are from the kernel's Documentation/admin-guide/devices.txt.
var ptyMaster = device(unix.Mkdev(5, 2))

func (d device) isPty() bool { return d.major() >= 136 && d.major() <= 143 }

// isScreenOrAlias is true of the virtual consoles, /dev/tty and /dev/console.
func (d device) isScreenOrAlias() bool {
	minor := unix.Minor(uint64(d))
	return d.major() == 4 && minor < 64 || d.major() == 5 && minor < 2
}

// system tells what else uses a port, from the proc, sys and etc under a root. What it cannot read counts as nothing.
type system struct {
	root       string
	lastHolder string // the process that held the port last
}

func (s *system) path(parts ...string) string { return filepath.Join(s.root, filepath.Join(parts...)) }

func (s *system) read(parts ...string) string {
	data, _ := os.ReadFile(s.path(parts...))
	return string(bytes.TrimSpace(data))
}

func (s *system) isOtherDevice(d device) bool {
	class, err := os.Readlink(s.path("sys/dev/char", d.String(), "subsystem"))
	return d == ptyMaster || err == nil && filepath.Base(class) != "tty"
}

func (s *system) isConsole(d device) bool {
	for name := range strings.FieldsSeq(s.read("sys/class/tty/console/active")) {
		if s.read("sys/class/tty", name, "dev") == d.String() {
			return true
		}
	}
	return d.isScreenOrAlias() || slices.Contains(strings.Fields(s.read("proc/consoles")), d.String())
}

func (s *system) loginFix(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	name := filepath.Base(path)
	switch {
	case strings.HasPrefix(name, "ttyTHS"): // only a Tegra has these
		return fmt.Sprintf("run sudo systemctl disable --now nvgetty, or if that is not there, "+
			"sudo systemctl mask --now serial-getty@%s", name)
	case strings.HasPrefix(name, "tty"):
		return "run sudo systemctl mask --now serial-getty@" + name
	}
	return "end that, or give another port"
}

// A holder is a process that has a port open.
type holder struct {
	pid, name string
	isLogin   bool
}

func (h holder) String() string { return fmt.Sprintf("%q (pid %s)", h.name, h.pid) }

// holder finds a process that has the port, and a login before any other.
func (s *system) holder(d device) (h holder, held bool) {
	if s.lastHolder != "" { // waiting for a port must not cost a look at every process
		h, held = s.holds(s.lastHolder, d)
		if held {
			return h, true
		}
	}
	entries, _ := os.ReadDir(s.path("proc"))
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err != nil {
			continue
		}
		if this, holds := s.holds(entry.Name(), d); holds && (!held || this.isLogin && !h.isLogin) {
			h = this
			held = true
		}
	}
	s.lastHolder = h.pid
	return h, held
}

func (s *system) holds(pid string, d device) (holder, bool) {
	stat := procstat.Parse([]byte(s.read("proc", pid, "stat"))) // anyone may read it
	if stat.State == 0 {
		return holder{}, false
	}
	h := holder{pid: pid, name: string(stat.Name)}
	if device(uint32(stat.Number(procstat.Terminal))) == d {
		h.isLogin = true
		return h, true
	}
	open := s.devices(pid)
	h.isLogin = strings.HasSuffix(h.name, "getty") || slices.Contains(shells, h.name)
	// What makes a pty, as socat does, keeps both its ends open and reads only the master.
	isRelay := d.isPty() && slices.Contains(open, ptyMaster)
	return h, slices.Contains(open, d) && !isRelay
}

var shells = []string{"login", "sh", "ash", "bash", "dash", "fish", "ksh", "tcsh", "zsh"}

// devices returns those that a process has open. Only root sees them for another user's.
func (s *system) devices(pid string) (open []device) {
	entries, _ := os.ReadDir(s.path("proc", pid, "fd"))
	for _, entry := range entries {
		fd := s.path("proc", pid, "fd", entry.Name())
		var node unix.Stat_t
		// The name comes first, since a stat would hang on a file of a dead mount.
		if name, _ := os.Readlink(fd); !strings.HasPrefix(name, "/dev/") {
			continue
		}
		if unix.Stat(fd, &node) == nil && node.Mode&unix.S_IFMT == unix.S_IFCHR {
			open = append(open, device(node.Rdev))
		}
	}
	return open
}
