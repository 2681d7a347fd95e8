package fakeboard

import (
	"context"
	"fmt"
	"io/fs"
	"sync"
	"syscall"
	"testing"
)

// Board is a running fake board. It is safe for concurrent use.
//
// Its methods take absolute paths as on the board, and follow links. The paths that it reports, in
// State, Writes and Faults, have their links resolved, so a file has one name however it was reached.
type Board struct {
	t testing.TB

	mu       sync.Mutex
	kernel   kernel
	writes   []Write
	onWrite  func(w Write, pid int) error
	onChange func()
	hangs    map[string]chan struct{} // closed to release
	roots    map[string]bool          // of Mount
}

// Write is an attempt to write a file.
type Write struct {
	Path, Text string
	Err        error // a syscall.Errno, or nil
}

// New boots the board with one of the [Names].
func New(t testing.TB, name string) *Board {
	t.Helper()
	k, err := boot(name)
	if err != nil {
		t.Fatalf("fake board %s: %v", name, err)
	}
	return &Board{t: t, kernel: k, hangs: map[string]chan struct{}{}, roots: map[string]bool{}}
}

func boot(name string) (kernel, error) {
	load := models[name]
	if load == nil {
		return kernel{}, fmt.Errorf("there are only %q", Names())
	}
	m, err := load()
	if err != nil {
		return kernel{}, err
	}
	k := kernel{model: m, visible: m.nodes}
	k.boot(m.firstMode())
	return k, nil
}

// Read returns a file's raw content.
func (b *Board) Read(path string) (string, error) {
	text, err := b.read(context.Background(), path)
	return text, pathError("read", path, err)
}

// Write writes a file, as one write(2).
func (b *Board) Write(path, text string) error {
	return pathError("write", path, b.write(path, text, 0))
}

// Writable tells whether the file could be opened for writing.
func (b *Board) Writable(path string) error {
	_, err := b.find(path, (*kernel).mayWrite)
	return pathError("access", path, err)
}

// List returns the sorted names in a folder.
func (b *Board) List(dir string) (names []string, err error) {
	_, err = b.find(dir, func(k *kernel, dir string) (err error) {
		names, err = k.list(dir)
		return err
	})
	return names, pathError("open", dir, err)
}

// find resolves a path and, if it exists, calls visit under the lock.
func (b *Board) find(path string, visit func(k *kernel, file string) error) (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	file, err := b.kernel.resolve(path)
	if err != nil {
		return file, err
	}
	return file, visit(&b.kernel, file)
}

func (b *Board) read(ctx context.Context, path string) (text string, err error) {
	var hang chan struct{}
	_, err = b.find(path, func(k *kernel, file string) (err error) {
		hang = b.hangs[file]
		if hang == nil {
			text, err = k.read(file)
		}
		return err
	})
	if hang == nil {
		return text, err
	}
	select {
	case <-hang:
		return b.read(ctx, path)
	case <-ctx.Done():
		return "", syscall.EINTR
	}
}

func (b *Board) write(path, text string, pid int) error {
	var hook func(Write, int) error
	file, err := b.find(path, func(k *kernel, file string) error {
		hook = b.onWrite
		return k.mayWrite(file)
	})
	if err == nil && hook != nil {
		err = hook(Write{Path: file, Text: text}, pid)
	}
	b.change(func(k *kernel) bool {
		if err == nil {
			err = k.store(file, text)
		}
		b.writes = append(b.writes, Write{Path: file, Text: text, Err: err})
		return err == nil
	})
	return err
}

// change calls edit under the lock, and then the OnChange hook if edit reports a change.
func (b *Board) change(edit func(k *kernel) (changed bool)) {
	hook := inspect(b, func(k *kernel) func() {
		if edit(k) {
			return b.onChange
		}
		return nil
	})
	if hook != nil {
		hook()
	}
}

// inspect calls get under the lock.
func inspect[T any](b *Board, get func(k *kernel) T) T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return get(&b.kernel)
}

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}
