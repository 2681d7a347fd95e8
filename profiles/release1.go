package profiles

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jetlag/internal/sys/lockfile"
)

// release1HasSession reports whether a command of release 1 is going on, as one may be across an upgrade. Its changes
// must not pass for those of a command that died. It locks /sys itself, which any user can do, so that lock counts only
// while a guard shares it.
func release1HasSession(root string) bool {
	sys, err := os.Open(filepath.Join(root, "sys"))
	if err != nil {
		return false
	}
	defer sys.Close()
	locked, err := sys.Stat()
	if err != nil || lockfile.IsFree(sys) {
		return false
	}
	processes, _ := filepath.Glob("/proc/[0-9]*") // The pattern is well formed.
	return slices.ContainsFunc(processes, func(process string) bool { return isGuardWith(process, locked) })
}

// isGuardWith reports whether a folder of /proc is that of a guard of root's or this user's, with a lock on the file.
// Anyone can take a guard's name, and a set-user-ID program then even runs under it as root.
func isGuardWith(process string, locked fs.FileInfo) bool {
	command, _ := os.ReadFile(process + "/cmdline") // A process that has ended matches nothing, here and below.
	if string(command) != guardName+"\x00"+argumentOf(guardName)+"\x00" {
		return false
	}
	status, _ := os.ReadFile(process + "/status")
	startedBy := func(uid int) bool { return strings.Contains(string(status), fmt.Sprintf("\nUid:\t%d\t", uid)) }
	if !startedBy(0) && !startedBy(os.Geteuid()) {
		return false
	}
	if program, err := os.Stat(process + "/exe"); err != nil || program.Mode()&fs.ModeSetuid != 0 {
		return false
	}
	shared, err := os.Stat(process + "/fd/3")
	return err == nil && os.SameFile(shared, locked)
}
