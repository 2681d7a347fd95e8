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

const directoryPrefix = "jetlag-watch-"

// runDirectory is a private one, for the program of one jetlag watch. Its maker keeps it locked.
type runDirectory struct {
	path string
	dir  *os.File
}

// makeRunDirectory makes one in the first place that will do, and removes those that killed makers have left.
func makeRunDirectory(places []string) (*runDirectory, error) {
	for _, place := range places {
		sweep(place)
	}
	problems := []error{errors.New("no place for the preload's files in /dev/shm, $XDG_RUNTIME_DIR or $TMPDIR")}
	for _, place := range places {
		d, err := makeIn(place)
		// Another jetlag's sweep may take a new directory before it is locked.
		for tries := 1; tries < 5 && (errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.EWOULDBLOCK)); tries++ {
			d, err = makeIn(place)
		}
		if err == nil {
			return d, nil
		}
		problems = append(problems, err)
	}
	return nil, errors.Join(problems...)
}

// runPlaces returns paths as /proc shows them. Those in memory come first, since they leave nothing after a power cut.
func runPlaces(owner *Owner) (places []string) {
	candidates := []string{"/dev/shm"}
	// Another user cannot enter this one's.
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); owner == nil && filepath.IsAbs(runtime) {
		candidates = append(candidates, runtime)
	}
	temporary, _ := filepath.Abs(os.TempDir()) // with no working folder, it is no place
	for _, candidate := range append(candidates, temporary) {
		var fs unix.Statfs_t
		place, err := filepath.EvalSymlinks(candidate)
		if err == nil && unix.Statfs(place, &fs) == nil && fs.Bavail*uint64(fs.Bsize) >= leastRoom {
			places = append(places, place)
		}
	}
	return places
}

// leastRoom is enough for the files control and family, whatever the size of a page.
const leastRoom = 256 << 10

func makeIn(place string) (*runDirectory, error) {
	path, err := os.MkdirTemp(place, directoryPrefix)
	if err != nil {
		return nil, err
	}
	return lockDirectory(path)
}

func lockDirectory(path string) (*runDirectory, error) {
	dir, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	d := &runDirectory{path: path, dir: dir}
	if err := d.lock(); err != nil {
		return nil, errors.Join(fmt.Errorf("locking %s: %w", path, err), dir.Close())
	}
	return d, nil
}

func (d *runDirectory) lock() error {
	if err := unix.Flock(int(d.dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return err
	}
	// A sweep may have locked it, removed it and let it go since it was opened.
	_, err := os.Lstat(d.path)
	return err
}

// addFamily makes the file that the processes of one program share.
func (d *runDirectory) addFamily(owner *Owner) (*family, error) {
	file, err := createIn(d.dir, familyName, bytesOf(&family{header: header{magic: magic, version: layoutVersion}}))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := giveTo(owner, file, 0o600); err != nil {
		return nil, err
	}
	return mapFile[family](file)
}

// giveTo sets the mode too, since the umask may have taken away too much. The owner may be nil.
func giveTo(owner *Owner, file *os.File, mode os.FileMode) error {
	if err := file.Chmod(mode); err != nil || owner == nil {
		return err
	}
	return file.Chown(int(owner.UID), int(owner.GID))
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
	clearOut(d.dir)
	err := unix.Rmdir(d.path)
	_ = d.dir.Close() // it was only read
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("removing %s: %w", d.path, err)
	}
	return nil
}

// sweep removes the run directories in a place that nobody has locked, and then the links that led to them.
func sweep(place string) {
	entries, _ := os.ReadDir(place) // a place that cannot be listed has nothing to sweep
	var links []string
	for _, entry := range entries {
		numbers, found := strings.CutPrefix(entry.Name(), directoryPrefix)
		if !found || numbers == "" || strings.Trim(numbers, "0123456789-") != "" {
			continue
		}
		path := filepath.Join(place, entry.Name())
		if entry.Type() == os.ModeSymlink {
			links = append(links, path)
		} else if d, err := lockDirectory(path); err == nil {
			_ = d.remove() // it may be another user's
		}
	}
	for _, link := range links {
		if _, err := os.Stat(link); errors.Is(err, os.ErrNotExist) {
			_ = os.Remove(link) // it may be another user's
		}
	}
}
