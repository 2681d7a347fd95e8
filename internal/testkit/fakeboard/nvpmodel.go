package fakeboard

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

const statusFile = "/var/lib/nvpmodel/status"

// powerMode is a POWER_MODEL of nvpmodel.conf.
type powerMode struct {
	id     int
	writes []modeWrite
}

type modeWrite struct {
	file  string
	value int64
}

func parseModes(conf string) []powerMode {
	var modes []powerMode
	var param string
	files := map[string]string{} // by parameter and argument
	for line := range strings.Lines(conf) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || words[0] == "#" || words[1] == "PM_CONFIG":
		case words[1] == "PARAM":
			param = strings.TrimPrefix(words[3], "NAME=")
		case words[1] == "POWER_MODEL":
			modes = append(modes, powerMode{id: int(number(strings.TrimPrefix(words[2], "ID=")))})
		case len(words) == 2:
			files[param+" "+words[0]] = words[1]
		default:
			mode := &modes[len(modes)-1]
			mode.writes = append(mode.writes, modeWrite{files[words[0]+" "+words[1]], number(words[2])})
		}
	}
	return modes
}

// firstMode returns the mode that the tree's status file names.
func (m *model) firstMode() int {
	id, _, _ := strings.Cut(strings.TrimPrefix(m.nodes[statusFile].text, "pmode:"), " ")
	return int(number(id))
}

// enterMode does what nvpmodel does, and tells whether the board has such a mode.
func (k *kernel) enterMode(id int) bool {
	i := slices.IndexFunc(k.modes, func(mode powerMode) bool { return mode.id == id })
	if i < 0 {
		return false
	}
	k.mode = id
	k.modeCaps = map[string]int64{}
	for _, w := range k.modes[i].writes {
		value := max(w.value, 0)
		if s := k.scalers[path.Dir(w.file)]; s != nil {
			// The file's figures are often off the table. Logs show the nearest step, above or below.
			value = s.steps.nearest(value)
			if w.value < 0 {
				value = s.steps.top()
			}
			k.modeCaps[w.file] = value
		}
		k.put(w.file, value)
	}
	k.values[statusFile] = fmt.Sprintf("pmode:%04d", id) + k.nodes[statusFile].text[len("pmode:0000"):]
	return true
}

// resolveModes replaces the paths of nvpmodel.conf, which pass through links, by the files' own.
func (m *model) resolveModes() error {
	k := kernel{model: m, visible: m.nodes}
	for _, mode := range m.modes {
		for i, w := range mode.writes {
			file, err := k.resolve(w.file)
			if err == nil {
				err = k.mayWrite(file)
			}
			if err != nil {
				return fmt.Errorf("power mode %d writes %q: %w", mode.id, w.file, err)
			}
			mode.writes[i].file = file
		}
	}
	return nil
}
