package fakeboard

import (
	"embed"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

//go:embed trees/*.txt
var trees embed.FS

// Names returns the names of all boards, sorted.
func Names() []string {
	entries, _ := trees.ReadDir("trees")
	var names []string
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".txt"))
	}
	return names
}

// models parses each tree once, when it is first used.
var models = func() map[string]func() (*model, error) {
	loaders := map[string]func() (*model, error){}
	for _, name := range Names() {
		loaders[name] = sync.OnceValues(func() (*model, error) { return loadModel(name) })
	}
	return loaders
}()

// Kernel versions at which behaviour changed, as major × 100 + minor.
const (
	linux49  = 409
	linux510 = 510
	linux68  = 608
)

// model is a board's hardware: all that no write changes.
type model struct {
	tree
	version  int64
	named    map[string][]string // files by base name, sorted
	settings []string
	scalers  map[string]*scaler // by folder
	policies []*scaler          // those of the CPU
	gpu      clock
	memory   clock
	modes    []powerMode
}

// clock is the GPU's or the memory's. Its folder is empty where the board has none.
type clock struct {
	dir   string
	steps steps
}

func loadModel(name string) (*model, error) {
	source, err := trees.ReadFile("trees/" + name + ".txt")
	if err != nil {
		return nil, err
	}
	t, err := parseTree(string(source))
	if err != nil {
		return nil, err
	}
	m := &model{tree: t, named: map[string][]string{}, scalers: map[string]*scaler{}}
	release := strings.Split(t.nodes["/proc/sys/kernel/osrelease"].text, ".")
	m.version = number(release[0])*100 + number(release[1])
	for _, file := range slices.Sorted(maps.Keys(t.nodes)) {
		if t.nodes[file].mode.IsRegular() {
			m.named[path.Base(file)] = append(m.named[path.Base(file)], file)
		}
		if t.nodes[file].mode == setting {
			m.settings = append(m.settings, file)
		}
	}
	m.findScalers()
	m.gpu = m.findClock("gpu")
	m.memory = m.findClock("memory")
	m.modes = parseModes(t.nodes["/etc/nvpmodel.conf"].text)
	return m, m.resolveModes()
}

func (m *model) findClock(name string) clock {
	dir := m.facts[name]
	table := m.facts[name+"_steps"]
	if s := m.scalers[dir]; s != nil {
		return clock{dir, s.steps}
	}
	if path.IsAbs(table) {
		table = m.nodes[table].text
	}
	return clock{dir, parseSteps(table)}
}
