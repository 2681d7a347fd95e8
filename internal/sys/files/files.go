// Package files writes files in ways that lose nothing.
package files

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// CreateDated makes a new file in the working folder, such as run-20260131-235959.jetlag.
// If that name is taken, it adds -2, -3 and so on before the extension.
func CreateDated(prefix, extension string) (*os.File, error) {
	stem := prefix + time.Now().Format("-20060102-150405")
	name := stem
	for n := 2; ; n++ {
		file, err := os.OpenFile(name+extension, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
		name = fmt.Sprint(stem, "-", n)
	}
}

// Replace puts the content on the disk whole and readable to all, or leaves the old. It follows no link, so the folder
// may be another user's. The new name outlasts a power cut only once the folder is synced.
func Replace(path string, content []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	defer draft.Close() // by then it is synced or removed
	return ReplaceVia(draft, path, func(w io.Writer) error {
		if _, err := w.Write(content); err != nil {
			return err
		}
		return draft.Chmod(0o644)
	})
}

// ReplaceVia is [Replace] for content that is too large for memory. It has write fill an empty draft, through a buffer,
// then syncs the draft and renames it to path. After an error the draft is removed, and path is as it was.
//
// The caller makes the draft, and so chooses its mode and its name: with a fixed name, killed processes leave no more
// than one behind. The caller also closes it, and may go on using it as the new file until then.
func ReplaceVia(draft *os.File, path string, write func(io.Writer) error) (err error) {
	defer func() {
		if err != nil {
			_ = os.Remove(draft.Name()) // the first error is the one to tell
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
	return os.Rename(draft.Name(), path)
}
