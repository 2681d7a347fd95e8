package preload

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	directoryPrefix = "jetlag-watch-"
	controlName     = "control"
)

// runDirectory is where a program's processes put their files. Its maker keeps it and its file control locked.
type runDirectory struct {
	path         string
	dir, control *os.File
}

// makeRunDirectory makes one in the first place that will do, and removes those that killed makers have left.
func makeRunDirectory(places []string, owner *Owner) (*runDirectory, error) {
	for _, place := range places {
		sweep(place)
	}
	var problems []error
	for _, place := range places {
		d, err := makeIn(place, owner)
		// Another jetlag's sweep may take a new directory before it is locked.
		for tries := 1; tries < 5 && (errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.EWOULDBLOCK)); tries++ {
			d, err = makeIn(place, owner)
		}
		if err == nil {
			return d, nil
		}
		problems = append(problems, err)
	}
	return nil, fmt.Errorf("no place for the stand-in's files: %w", errors.Join(problems...))
}

// runPlaces prefers memory with room for some rings, since writing back to a disk would stall the program.
func runPlaces(owner *Owner) []string {
	const leastRoom = 16 << 20
	candidates := []string{"/dev/shm"}
	// Another user cannot enter this one's.
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); owner == nil && filepath.IsAbs(runtime) {
		candidates = append(candidates, runtime)
	}
	var places []string
	for _, place := range candidates {
		var fs unix.Statfs_t
		if unix.Statfs(place, &fs) == nil && fs.Type == unix.TMPFS_MAGIC && fs.Bavail*uint64(fs.Bsize) >= leastRoom {
			places = append(places, place)
		}
	}
	return append(places, os.TempDir())
}

func makeIn(place string, owner *Owner) (*runDirectory, error) {
	place, err := filepath.Abs(place)
	if err != nil {
		return nil, err
	}
	// The path must be the one that /proc shows.
	place, err = filepath.EvalSymlinks(place)
	if err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(place, directoryPrefix)
	if err != nil {
		return nil, err
	}
	d, err := lockDirectory(path)
	if err != nil {
		return nil, err
	}
	if err := d.furnish(owner); err != nil {
		return nil, errors.Join(fmt.Errorf("setting up %s: %w", path, err), d.remove())
	}
	return d, nil
}

func lockDirectory(path string) (*runDirectory, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), dir.Close())
	}
	return &runDirectory{path: path, dir: dir}, nil
}

// furnish writes the file control, and only then hands the directory to its owner.
func (d *runDirectory) furnish(owner *Owner) (err error) {
	d.control, err = openIn(d.dir, controlName, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	if err := unix.Flock(int(d.control.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return err
	}
	if _, err := d.control.Write(bytesOf(&control{header: header{magic: magic, version: layoutVersion}})); err != nil {
		return err
	}
	// The umask may have taken away too much.
	if err := errors.Join(d.control.Chmod(0o600), d.dir.Chmod(0o700)); err != nil || owner == nil {
		return err
	}
	uid := int(owner.UID)
	gid := int(owner.GID)
	return errors.Join(d.control.Chown(uid, gid), d.dir.Chown(uid, gid))
}

// namesIn returns a bounded number of the names in a folder.
func namesIn(dir *os.File) []string {
	const most = 4 * (mostProcesses + mostRings)
	if _, err := dir.Seek(0, io.SeekStart); err != nil {
		return nil
	}
	names, _ := dir.Readdirnames(most) // an empty or removed folder gives an error
	return names
}

func unlinkIn(dir *os.File, name string) error { return unix.Unlinkat(int(dir.Fd()), name, 0) }

// remove goes into no folder within, since the owner could have moved another's there.
func (d *runDirectory) remove() error {
	err := error(unix.ENOTEMPTY)
	// A process may be making a file just now.
	for tries := 0; tries < 5 && errors.Is(err, unix.ENOTEMPTY); tries++ {
		for _, name := range namesIn(d.dir) {
			_ = unlinkIn(d.dir, name) // what stays makes the next step fail
		}
		err = unix.Rmdir(d.path)
	}
	if d.control != nil {
		_ = d.control.Close() // it is gone
	}
	_ = d.dir.Close() // it was only read
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("removing %s: %w", d.path, err)
	}
	return nil
}

// sweep removes the run directories in a place that nobody has locked.
func sweep(place string) {
	entries, _ := os.ReadDir(place) // a place that cannot be listed has nothing to sweep
	for _, entry := range entries {
		number, found := strings.CutPrefix(entry.Name(), directoryPrefix)
		if !found || number == "" || strings.Trim(number, "0123456789") != "" {
			continue
		}
		if d, err := lockDirectory(filepath.Join(place, entry.Name())); err == nil {
			d.stopOrphans()
			_ = d.remove() // it may be another user's
		}
	}
}

// stopOrphans ends the recording in programs that still run, which could not tell once the file is gone.
func (d *runDirectory) stopOrphans() {
	file, err := openIn(d.dir, controlName, unix.O_RDWR)
	if err != nil {
		return
	}
	defer file.Close()
	if c, err := mapFile[control](file); err == nil {
		survive(func() { c.stopped.Store(1) })
		unmap(c)
	}
}
