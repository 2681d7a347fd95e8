// Package files writes files in ways that lose nothing.
package files

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// CreateDated makes a new file in the working folder, such as run-20260131-235959.jetlag, or -2 after that if it is taken.
func CreateDated(prefix, extension string) (*os.File, error) {
	stem := prefix + time.Now().Format("-20060102-150405")
	for n, name := 2, stem; ; n, name = n+1, fmt.Sprint(stem, "-", n) {
		file, err := os.OpenFile(name+extension, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
}

// Replace puts the content on the disk whole and readable to all, or leaves the old. It follows no link, so the folder
// may be another user's. The new name outlasts a power cut only once the folder is synced.
func Replace(path string, content []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path))
	if err != nil {
		return err
	}
	_, err = draft.Write(content)
	if err = cmp.Or(err, draft.Chmod(0o644), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name()) // the first error is the one to tell
	}
	return err
}
