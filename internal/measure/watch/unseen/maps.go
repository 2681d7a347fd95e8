package unseen

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// controlFile is how the control file can show among a process's mappings.
type controlFile struct {
	dir string // as the program's environment has it
	// The kernel shows the path with its links followed. In another mount namespace only the inode may be the same.
	path, inode string
	owner       int
}

// findControlFile goes by the given path alone if the file is not there.
func findControlFile(path string) controlFile {
	c := controlFile{dir: filepath.Dir(path), path: path}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		c.path = resolved
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err == nil {
		c.inode = strconv.FormatUint(stat.Ino, 10)
		c.owner = int(stat.Uid)
	}
	return c
}

// mapped says which of the two files a process maps.
type mapped struct{ cuda, control bool }

func (d procDir) mappings(control controlFile) (mapped, error) {
	maps, err := os.Open(d.path("maps"))
	if err != nil {
		return mapped{}, err
	}
	defer maps.Close()
	return parseMaps(maps, control)
}

// parseMaps reads the format of proc_pid_maps(5): addresses, permissions, offset, device, inode and path.
func parseMaps(maps io.Reader, control controlFile) (mapped, error) {
	var m mapped
	lines := bufio.NewScanner(maps)
	for lines.Scan() && !m.control {
		fields := strings.SplitN(lines.Text(), " ", 6)
		if len(fields) < 6 {
			continue
		}
		permissions := fields[1]
		inode := fields[4]
		path := strings.TrimSuffix(strings.TrimLeft(fields[5], " "), " (deleted)")
		name := filepath.Base(path)
		m.control = path == control.path || inode == control.inode && name == filepath.Base(control.path)
		// A tool such as ldconfig maps the library only to read it.
		m.cuda = m.cuda || isLibrary(name, "libcuda") && strings.Contains(permissions, "x")
	}
	return m, lines.Err()
}

// isLibrary reports whether a file's name is that of any version of a library.
func isLibrary(name, library string) bool {
	return name == library+".so" || strings.HasPrefix(name, library+".so.")
}
