package tegra

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Files is the kernel's files, by their absolute paths on the board. Errors name the file.
// Its methods are called from several goroutines at once.
type Files interface {
	// Read opens a file afresh and returns its raw content.
	Read(path string) (string, error)
	// Write replaces a file's value. It never creates a file.
	Write(path, text string) error
	// Writable says why Write would be refused, without writing.
	Writable(path string) error
	// List returns the names in a folder, sorted.
	List(dir string) ([]string, error)
}

// Dir returns the files under root: "/" on the board itself, or where a container has mounted the
// board's, or a folder of ordinary files. Like echo, it ends what it writes with a newline.
func Dir(root string) Files { return dir(filepath.Join(root, "/")) }

type dir string

func (d dir) locate(path string) string {
	located := filepath.Join(string(d), path)
	if d == "/" {
		return located
	}
	// /etc/nvpmodel.conf is an absolute link, which would lead out of the root.
	if target, err := os.Readlink(located); err == nil && filepath.IsAbs(target) {
		return filepath.Join(string(d), target)
	}
	return located
}

// withFD calls action with the file's raw descriptor. An os.File would hand a thermal zone that always
// answers EAGAIN to Go's poller, and wait for ever.
func (d dir) withFD(op, path string, flags int, action func(fd int) error) error {
	path = d.locate(path)
	fd, err := uninterrupted(func() (int, error) { return syscall.Open(path, flags|syscall.O_CLOEXEC, 0) })
	if err == nil {
		err = action(fd)
		syscall.Close(fd)
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: path, Err: err}
	}
	return nil
}

// uninterrupted repeats a system call for as long as signals interrupt it.
func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}

func (d dir) Read(path string) (string, error) {
	var content string
	err := d.withFD("read", path, syscall.O_RDONLY, func(fd int) error {
		var page [4096]byte
		for {
			n, err := uninterrupted(func() (int, error) { return syscall.Read(fd, page[:]) })
			if err != nil {
				return err
			}
			content += string(page[:n])
			if n < len(page) {
				return nil
			}
		}
	})
	return content, err
}

func (d dir) Write(path, text string) error {
	line := []byte(text + "\n")
	return d.withFD("write", path, syscall.O_WRONLY|syscall.O_TRUNC, func(fd int) error {
		n, err := uninterrupted(func() (int, error) { return syscall.Write(fd, line) })
		if err == nil && n < len(text) {
			return io.ErrShortWrite
		}
		return err
	})
}

// Writable opens the file, since access(2) tells root that even a read-only attribute is writable.
func (d dir) Writable(path string) error {
	return d.withFD("write", path, syscall.O_WRONLY, func(int) error { return nil })
}

func (d dir) List(path string) ([]string, error) {
	entries, err := os.ReadDir(d.locate(path))
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}
