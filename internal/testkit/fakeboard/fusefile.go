//go:build !arm

package fakeboard

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
)

// fuseFile is an open file. As in sysfs, a read at offset 0 asks the driver, and later ones continue that text.
type fuseFile struct {
	board *Board
	path  string

	mu   sync.Mutex
	text string
}

var _ interface {
	fs.FileReader
	fs.FileWriter
} = (*fuseFile)(nil)

// Read passes EAGAIN on, and no poll event ever follows: os.ReadFile hangs here as on a real Orin.
func (f *fuseFile) Read(ctx context.Context, dest []byte, offset int64) (fuse.ReadResult, syscall.Errno) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if offset == 0 {
		var err error
		if f.text, err = f.board.read(ctx, f.path); err != nil {
			return nil, errno(err)
		}
	}
	n := copy(dest, f.text[min(offset, int64(len(f.text))):])
	return fuse.ReadResultData(dest[:n]), 0
}

func (f *fuseFile) Write(ctx context.Context, data []byte, _ int64) (uint32, syscall.Errno) {
	caller, _ := fuse.FromContext(ctx)
	return uint32(len(data)), errno(f.board.write(f.path, string(data), processOf(caller.Pid)))
}

// processOf returns the process of the thread that FUSE names.
func processOf(thread uint32) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", thread))
	_, rest, _ := strings.Cut(string(status), "\nTgid:")
	process, _, _ := strings.Cut(rest, "\n")
	return int(number(process))
}
