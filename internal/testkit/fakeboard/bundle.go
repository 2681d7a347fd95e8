package fakeboard

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// FromBundle writes the board of a bundle, as jetlag selftest or doctor saved it, as ordinary files, and returns their
// root. As with [Plain], nothing answers a write there. A file that was only listed, or could not be read, is empty.
func FromBundle(t testing.TB, path string) string {
	t.Helper()
	var bundle struct {
		Inventory struct{ Files map[string]string }
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &bundle); err != nil {
		t.Fatal(err)
	}
	root := t.TempDir()
	failed := func(text string) bool { return strings.HasPrefix(text, "(") && strings.HasSuffix(text, ")") }
	inRoot := func(name string) string { return filepath.Join(root, filepath.Clean("/"+name)) }
	folders := []string{inRoot("sys")}
	files := map[string]string{}
	for name, text := range bundle.Inventory.Files {
		if failed(text) {
			continue
		}
		if !strings.HasSuffix(name, "/") {
			folders = append(folders, filepath.Dir(inRoot(name)))
			files[inRoot(name)] = text
			continue
		}
		folders = append(folders, inRoot(name))
		for entry := range strings.FieldsSeq(text) {
			files[inRoot(name+entry)] += "" // adds an empty file, and keeps the text of one that was read
		}
	}
	slices.Sort(folders)
	for _, folder := range slices.Compact(folders) {
		if err := os.MkdirAll(folder, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for file, text := range files {
		if _, err := os.Stat(file); err == nil {
			continue // it is a folder
		}
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return root
}
