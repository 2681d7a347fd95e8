package inventory

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"jetlag/tegra"
)

// loggedFiles keeps what was read from a board's files. It lists each folder only once, since finding knobs and
// sensors asks for the same ones many times.
type loggedFiles struct {
	tegra.Files
	listings sync.Map // by folder, the function that gives its names

	mu   sync.Mutex
	seen map[string]string
}

func newLoggedFiles(files tegra.Files) *loggedFiles {
	return &loggedFiles{Files: files, seen: map[string]string{}}
}

func (f *loggedFiles) Read(path string) (string, error) {
	f.log(path, "(no answer)", nil) // This entry stays if the read hangs.
	text, err := f.Files.Read(path)
	f.log(path, text, err)
	return text, err
}

func (f *loggedFiles) List(dir string) ([]string, error) {
	listOnce := sync.OnceValues(func() ([]string, error) { return f.Files.List(dir) })
	list, _ := f.listings.LoadOrStore(dir, listOnce)
	names, err := list.(func() ([]string, error))()
	f.log(dir+"/", strings.Join(names, " "), err)
	return slices.Clone(names), err
}

func (f *loggedFiles) log(path, text string, err error) {
	if err != nil {
		text = "(" + err.Error() + ")"
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen[path] = text
}

// contents returns, by path, the text or the error that each file and folder last gave.
func (f *loggedFiles) contents() map[string]string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.seen)
}
