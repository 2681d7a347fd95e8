package unseen

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// procDir is a process's folder in /proc. What cannot be read there is empty.
type procDir string

// procDirOf returns the folder of another thread if the first has ended, since that one's shows no memory any more.
func procDirOf(pid int) procDir {
	d := procDir(fmt.Sprintf("/proc/%d", pid))
	if !strings.HasPrefix(d.status("State"), "Z") {
		return d
	}
	threads, _ := os.ReadDir(d.path("task"))
	for _, thread := range threads {
		if thread.Name() != filepath.Base(string(d)) {
			return procDir(d.path("task/" + thread.Name()))
		}
	}
	return d
}

func (d procDir) path(file string) string { return filepath.Join(string(d), file) }

func (d procDir) read(file string) string {
	text, _ := os.ReadFile(d.path(file))
	return string(text)
}

// status returns a line of the status file, which anybody may read, without its label.
func (d procDir) status(label string) string {
	_, rest, _ := strings.Cut(d.read("status"), "\n"+label+":\t")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// ids returns the real and the effective id, of "Uid" or "Gid".
func (d procDir) ids(label string) (actual, effective int) {
	_, _ = fmt.Sscan(d.status(label), &actual, &effective)
	return actual, effective
}

// command returns the first word of the command line, which anybody may read.
func (d procDir) command() string {
	command, _, _ := strings.Cut(d.read("cmdline"), "\x00")
	return command
}
