package fakeboard

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Plain writes a freshly booted board as ordinary files and links, and returns their root folder.
// Nothing answers a write there, and a file whose reads would fail is empty.
func Plain(t testing.TB, name string) string {
	t.Helper()
	root := t.TempDir()
	if err := WritePlain(name, root); err != nil {
		t.Fatal(err)
	}
	return root
}

// WritePlain is [Plain] for a benchmark that is no Go test.
func WritePlain(name, root string) error {
	k, err := boot(name)
	if err != nil {
		return err
	}
	return k.export(root, func(string) bool { return true })
}

// export writes the wanted files below root, or brings them up to date.
func (k *kernel) export(root string, wanted func(file string) bool) error {
	for _, file := range slices.Sorted(maps.Keys(k.visible)) { // a folder sorts before its files
		n := k.visible[file]
		if !wanted(file) || k.vanished(file, n) {
			continue
		}
		var err error
		switch n.mode {
		case folder:
			err = os.MkdirAll(root+file, 0o755)
		case link:
			if _, missing := os.Lstat(root + file); missing != nil {
				err = os.Symlink(relativeTarget(file, n), root+file)
			}
		default:
			text, _ := k.read(file)
			err = replaceFile(root+file, text, n.mode)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// relativeTarget keeps a link inside the root folder, wherever that is.
func relativeTarget(file string, n node) string {
	target, _ := filepath.Rel(filepath.Dir(file), n.text) // cannot fail: both are absolute
	return target
}

// replaceFile writes by a rename, so that a running program never reads half a file.
func replaceFile(name, text string, mode os.FileMode) error {
	if err := os.WriteFile(name+".new", []byte(text), mode); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}
