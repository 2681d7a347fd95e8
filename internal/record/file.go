package record

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"jetlag/internal/sys/files"
)

//msgp:ignore File

// File is a run file being written. It comes into being with its first batch,
// so a run that fails to start leaves nothing behind and destroys nothing.
type File struct {
	path      string
	overwrite bool
	file      *os.File
	packer    Packer
	last      Packed
}

// NewFile checks that a run may be written to path. An empty path picks a new name in the working folder.
func NewFile(path string, overwrite bool) (*File, error) {
	if info, err := os.Stat(path); err == nil && !overwrite {
		// Writing to a character device or a pipe destroys nothing. A folder is refused when it is opened.
		if info.Mode()&(fs.ModeCharDevice|fs.ModeNamedPipe|fs.ModeDir) == 0 {
			return nil, errExists(path)
		}
		overwrite = true
	}
	return &File{path: path, overwrite: overwrite}, nil
}

func errExists(path string) error {
	return fmt.Errorf("%s exists: give another --out, or --force to overwrite it", path)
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

// Write appends a batch, in one write.
func (f *File) Write(b *Batch) (err error) {
	f.last, err = f.packer.Pack(b)
	if err != nil {
		return err
	}
	if f.file == nil {
		f.file, err = f.create()
		if err != nil {
			return err
		}
	}
	if _, err := f.file.Write(f.last.Data); err != nil {
		if b.Seq == 0 {
			f.remove() // it holds nothing, and would be in the way of the next try
		}
		return fmt.Errorf("%w: free some space, or give --out on another disk", err)
	}
	return nil
}

// remove deletes the file, unless its path names a link or a device.
func (f *File) remove() {
	if info, err := os.Lstat(f.file.Name()); err == nil && info.Mode().IsRegular() {
		_ = os.Remove(f.file.Name())
	}
}

func (f *File) create() (file *os.File, err error) {
	switch {
	case f.path == "":
		file, err = files.CreateDated("run", ".jetlag")
	case f.overwrite:
		file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	default:
		file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, errExists(f.path)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: give --out a file in a folder that you may write to", err)
	}
	return file, nil
}

// Room returns an error once the file's disk is nearly full, so that a recording can end before the machine suffers.
func (f *File) Room() error {
	if free, scarce := FreeSpace(f.file); scarce {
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
	var err error
	if info, _ := f.file.Stat(); info != nil && info.Mode().IsRegular() {
		err = f.file.Sync()
	}
	return errors.Join(err, f.file.Close())
}
