package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// OpenState opens a folder in which the program keeps files of its own. It follows no link that another user could have
// planted. The folders that it makes stay this user's even under sudo, and anyone may enter them whatever the umask.
func OpenState(path string) (*os.Root, error) {
	w := newWalk()
	defer w.close()
	// A folder that is open only as a path has no fchmod. A disk that has no modes refuses.
	w.made = func(folder int) { _ = unix.Fchmodat(folder, ".", 0o755, 0) }
	if err := w.toFolder(path); err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	if !w.endsAt(root) {
		return nil, errors.Join(fmt.Errorf("%s has just been replaced, and %w", path, ErrUntrusted), root.Close())
	}
	return root, nil
}

func (w *walk) endsAt(root *os.Root) bool {
	folder, err := root.Open(".")
	if err != nil {
		return false
	}
	defer folder.Close()
	opened, openedErr := status(int(folder.Fd()), "")
	walked, walkedErr := status(w.dir, "")
	return openedErr == nil && walkedErr == nil && isSame(opened, walked)
}
