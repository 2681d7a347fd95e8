package record

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/files"
)

//msgp:ignore File IfExists

// IfExists says what to do if a run file's name is taken.
type IfExists int

// These are the choices.
const (
	Refuse IfExists = iota
	Overwrite
	WriteBeside // under the same name with the date in it
)

// File is a run file being written. It comes into being with its first batch,
// so a run that fails to start leaves nothing behind and destroys nothing.
type File struct {
	path     string
	ifExists IfExists
	file     *files.Output
	syncer   *files.Syncer
	packer   Packer
	last     Packed
}

// NewFile checks that a run may be written to path. An empty path picks a new name in the working folder.
func NewFile(path string, ifExists IfExists) (*File, error) {
	f := &File{path: path, ifExists: ifExists}
	if path == "" {
		return f, nil
	}
	if err := files.Check(path, files.Options{Overwrite: ifExists != Refuse}); err != nil {
		return nil, f.explain(err)
	}
	return f, nil
}

// explain says what to do about a file that cannot be created.
func (f *File) explain(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists: give another --out, or --force to overwrite it", f.path)
	}
	return fmt.Errorf("%w: give --out a file in a folder that you may write to", err)
}

// Path returns where the file is, or nothing if it has not been created.
func (f *File) Path() string {
	if f.file == nil {
		return ""
	}
	return f.file.Name()
}

// Last returns the batch that was written last, which is valid until the next.
func (f *File) Last() Packed { return f.last }

// Write appends a batch, in one write. It does not wait for the disk, which gets the batch within about a second.
func (f *File) Write(b *Batch) (err error) {
	f.last, err = f.packer.Pack(b)
	if err != nil {
		return err
	}
	if f.file == nil {
		if err := f.create(); err != nil {
			return f.explain(err)
		}
	}
	err = f.syncer.Err()
	if err == nil {
		_, err = f.file.Write(f.last.Data)
	}
	if err != nil {
		if b.Seq == 0 {
			f.file.Remove() // it holds nothing, and would be in the way of the next try
		}
		return fmt.Errorf("%w: free some space, or give --out on another disk", err)
	}
	f.syncer.Request()
	return nil
}

func (f *File) create() (err error) {
	if f.path != "" {
		f.file, err = files.Create(f.path, files.Options{Overwrite: f.ifExists == Overwrite})
	}
	if f.path == "" || f.ifExists == WriteBeside && errors.Is(err, fs.ErrExist) {
		f.file, err = files.CreateDated(cmp.Or(f.path, "run.jetlag"))
	}
	if err != nil {
		return err
	}
	_ = unix.Flock(int(f.file.Fd()), unix.LOCK_EX|unix.LOCK_NB) // it only serves IsBeingWritten
	f.syncer = files.StartSyncer(f.file.Sync)
	return nil
}

// IsBeingWritten reports whether a process is recording into the run file at path.
func IsBeingWritten(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// Room returns an error once the file's disk is nearly full, so that a recording can end before the machine suffers.
func (f *File) Room() error {
	if f.file == nil {
		return nil
	}
	if free, scarce := FreeSpace(f.file.File); scarce {
		return fmt.Errorf("recording stopped, because the disk of %s has only %d kB left: "+
			"free some space, or give --out on another disk", f.Path(), free/1000)
	}
	return nil
}

// FreeSpace returns the free bytes on the disk of a file or folder, and whether they are too few for jetlag to
// take more. Where that cannot be known they are not called scarce, and a write will tell.
func FreeSpace(file *os.File) (free uint64, scarce bool) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() && !info.IsDir() {
		return 0, false
	}
	var disk unix.Statfs_t
	if err := unix.Fstatfs(int(file.Fd()), &disk); err != nil {
		return 0, false
	}
	free = disk.Bavail * uint64(disk.Bsize)
	size := disk.Blocks * uint64(disk.Bsize)
	return free, free < min(size/20, 256<<20)
}

// Close syncs the file to the disk, and closes it.
func (f *File) Close() error {
	if f.file == nil {
		return nil
	}
	syncErr := f.syncer.Stop()
	return errors.Join(syncErr, f.file.Close())
}
