package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A Folder is one that a user has asked for files to be kept in. It is reached as [Create] reaches a file, and stays
// the same whatever then becomes of its path. No link in it is followed.
type Folder struct {
	walk *walk
	path string
}

// OpenFolder makes the folder if need be. Under sudo, what it makes belongs to the user who ran that.
func OpenFolder(path string) (*Folder, error) {
	w := newWalk()
	w.made = w.giveAway
	err := w.toFolder(path)
	if err == nil {
		err = unix.Faccessat(w.dir, ".", unix.W_OK, 0)
	}
	if err != nil {
		w.close()
		return nil, err
	}
	return &Folder{walk: w, path: path}, nil
}

// Path returns that of a file in the folder.
func (f *Folder) Path(name string) string { return filepath.Join(f.path, name) }

const readAndAppend = unix.O_RDWR | unix.O_APPEND

// Append opens a file for reading and appending. If there is none, it makes one or returns [fs.ErrNotExist].
func (f *Folder) Append(name string, create bool) (*os.File, error) {
	found, err := status(f.walk.dir, name)
	fd := -1
	switch {
	case errors.Is(err, unix.ENOENT) && create:
		fd, err = f.walk.create(name, readAndAppend, 0o666)
	case err != nil:
	case found.Mode&unix.S_IFMT != unix.S_IFREG || found.Nlink > 1:
		err = fmt.Errorf("it is a link or no plain file, and %w", ErrUntrusted)
	default:
		fd, err = f.walk.openFound(name, found, readAndAppend)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: f.Path(name), Err: err}
	}
	return os.NewFile(uintptr(fd), f.Path(name)), nil
}

// Has reports whether the name still leads to the open file.
func (f *Folder) Has(name string, file *os.File) bool {
	named, namedErr := status(f.walk.dir, name)
	open, openErr := status(int(file.Fd()), "")
	return namedErr == nil && openErr == nil && isSame(named, open)
}

// Rewrite replaces a file in one step by what write gives, and returns the new one as [Folder.Append] would.
// After an error the old one is still there. The change outlasts a power cut once the folder is synced.
func (f *Folder) Rewrite(name string, write func(io.Writer) error) (*os.File, error) {
	// The draft's name is fixed, so that killed processes leave no more than one behind.
	draft := "." + name + ".draft"
	_ = unix.Unlinkat(f.walk.dir, draft, 0) // if one stays, it cannot be created
	fd, err := f.walk.create(draft, readAndAppend, 0o666)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: f.Path(draft), Err: err}
	}
	file := os.NewFile(uintptr(fd), f.Path(name))
	if err := f.walk.replace(file, draft, name, write); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Sync puts the folder's names on the disk.
func (f *Folder) Sync() error { return f.walk.sync() }

// Close lets go of the folder. Its files stay open.
func (f *Folder) Close() { f.walk.close() }
