// Package files writes files in ways that lose nothing, and that another user cannot misdirect.
// What a user asks to be written goes through [Create] or a [Folder].
package files

import (
	"bufio"
	"crypto/rand"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Replace puts the content on the disk whole and readable to all, or leaves the old. It follows no link in the folder,
// and none of another user's on the way there. The new name outlasts a power cut only once the folder is synced.
func Replace(path string, content []byte) error {
	w := newWalk()
	defer w.close()
	folder, name := filepath.Split(path)
	if err := w.toFolder(folder); err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	w.invoker = nil // the file is the program's own, and no user's output
	draftName := "." + name + rand.Text()
	fd, err := w.create(draftName, unix.O_WRONLY, 0o600)
	if err != nil {
		return &fs.PathError{Op: "open", Path: path, Err: err}
	}
	draft := os.NewFile(uintptr(fd), path)
	defer draft.Close() // by then it is synced or removed
	return w.replace(draft, draftName, name, func(out io.Writer) error {
		if _, err := out.Write(content); err != nil {
			return err
		}
		return draft.Chmod(0o644)
	})
}

// replace has write fill an empty draft, through a buffer, then syncs the draft and renames it. The names count from
// the current folder. After an error the draft is removed, and the old file is as it was.
func (w *walk) replace(draft *os.File, from, to string, write func(io.Writer) error) (err error) {
	defer func() {
		if err != nil {
			_ = unix.Unlinkat(w.dir, from, 0) // the first error is the one to tell
		}
	}()
	buffered := bufio.NewWriterSize(draft, 64<<10)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	if err := unix.Renameat(w.dir, from, w.dir, to); err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}
