//go:build !arm

package fakeboard

import (
	"context"
	"errors"
	"hash/fnv"
	"os"
	"strconv"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// serve mounts the board's /sys on a folder, and answers until it is unmounted.
func (b *Board) serve(dir string) error {
	// No child may be forked until the library's descriptor is marked close-on-exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	// Without timeouts among the options, the kernel caches no name and no attribute.
	_, err := fs.Mount(dir, &fuseNode{board: b, path: "/sys"}, &fs.Options{
		MountOptions: fuse.MountOptions{
			DirectMountStrict:  true,
			Name:               "fakeboard",
			DisableXAttrs:      true,
			DisableReadDirPlus: true,
		},
	})
	if err != nil {
		return err
	}
	return hideDevicesFromChildren()
}

// hideDevicesFromChildren marks every descriptor of /dev/fuse close-on-exec, which the library omits for a direct
// mount. A child that held one would keep the mount alive after an interrupted test, and wait on it for ever.
func hideDevicesFromChildren() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); target == "/dev/fuse" {
			fd, _ := strconv.Atoi(entry.Name())
			syscall.CloseOnExec(fd)
		}
	}
	return err
}

// fuseNode is a file, folder or link of a mounted board. It holds no state but its path.
type fuseNode struct {
	fs.Inode
	board *Board
	path  string
}

var _ interface {
	fs.NodeLookuper
	fs.NodeGetattrer
	fs.NodeSetattrer
	fs.NodeAccesser
	fs.NodeReadlinker
	fs.NodeOpendirer
	fs.NodeReaddirer
	fs.NodeOpener
	fs.NodeCreater
	fs.NodeFlusher
} = (*fuseNode)(nil)

// describe fills in what stat(2) shows. The kernel's side of FUSE has followed the links.
func (f *fuseNode) describe(attr *fuse.Attr) (node, syscall.Errno) {
	f.board.mu.Lock()
	defer f.board.mu.Unlock()
	n, err := f.board.kernel.lookup(f.path)
	attr.Mode = uint32(n.mode.Perm())
	attr.Nlink = 1
	switch n.mode {
	case folder:
		attr.Mode |= syscall.S_IFDIR
	case link:
		attr.Mode |= syscall.S_IFLNK
	default:
		attr.Mode |= syscall.S_IFREG
		attr.Size = 4096 // as in sysfs, whatever the content
	}
	return n, errno(err)
}

func (f *fuseNode) Lookup(ctx context.Context, name string, out *fuse.EntryOut) (*fs.Inode, syscall.Errno) {
	child := &fuseNode{board: f.board, path: f.path + "/" + name}
	if _, failure := child.describe(&out.Attr); failure != 0 {
		return nil, failure
	}
	// A path must keep its inode, or two flocks on it would not meet.
	inode := fnv.New64a()
	inode.Write([]byte(child.path))
	return f.NewInode(ctx, child, fs.StableAttr{Mode: out.Mode & syscall.S_IFMT, Ino: inode.Sum64()}), 0
}

func (f *fuseNode) Getattr(_ context.Context, _ fs.FileHandle, out *fuse.AttrOut) syscall.Errno {
	_, failure := f.describe(&out.Attr)
	return failure
}

// Setattr accepts the truncation of O_TRUNC, and ignores it as sysfs does.
func (f *fuseNode) Setattr(
	ctx context.Context, file fs.FileHandle, _ *fuse.SetAttrIn, out *fuse.AttrOut,
) syscall.Errno {
	return f.Getattr(ctx, file, out)
}

func (f *fuseNode) Access(_ context.Context, mask uint32) syscall.Errno {
	return f.permit(mask&unix.R_OK != 0, mask&unix.W_OK != 0)
}

func (f *fuseNode) permit(read, write bool) syscall.Errno {
	_, err := f.board.find(f.path, func(k *kernel, file string) error {
		switch {
		case write:
			return k.mayWrite(file)
		case read:
			return k.mayRead(file)
		}
		return nil
	})
	return errno(err)
}

func (f *fuseNode) Readlink(context.Context) ([]byte, syscall.Errno) {
	n, failure := f.describe(&fuse.Attr{})
	return []byte(relativeTarget(f.path, n)), failure
}

func (f *fuseNode) Opendir(context.Context) syscall.Errno { return f.permit(true, false) }

func (f *fuseNode) Readdir(context.Context) (fs.DirStream, syscall.Errno) {
	names, err := f.board.List(f.path)
	var entries []fuse.DirEntry
	for _, name := range names {
		var attr fuse.Attr
		child := &fuseNode{board: f.board, path: f.path + "/" + name}
		if _, failure := child.describe(&attr); failure == 0 {
			entries = append(entries, fuse.DirEntry{Name: name, Mode: attr.Mode})
		}
	}
	return fs.NewListDirStream(entries), errno(err)
}

func (f *fuseNode) Open(_ context.Context, flags uint32) (fs.FileHandle, uint32, syscall.Errno) {
	how := uint32(fuse.FOPEN_DIRECT_IO)
	if within(f.path, debugfs+"/clock") || within(f.path, debugfs+"/clk") {
		how |= fuse.FOPEN_NONSEEKABLE
	}
	return &fuseFile{board: f.board, path: f.path}, how, f.permit(true, flags&syscall.O_ACCMODE != syscall.O_RDONLY)
}

func (f *fuseNode) Create(
	context.Context, string, uint32, uint32, *fuse.EntryOut,
) (*fs.Inode, fs.FileHandle, uint32, syscall.Errno) {
	return nil, nil, 0, syscall.EACCES
}

// Flush asks the kernel to send no more, so that a child of this process never waits for it to close a file.
func (f *fuseNode) Flush(context.Context, fs.FileHandle) syscall.Errno { return syscall.ENOSYS }

func errno(err error) syscall.Errno {
	var failure syscall.Errno
	if err != nil && !errors.As(err, &failure) {
		return syscall.EIO
	}
	return failure
}
