package tegra

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"

	"jetlag/internal/sys/sensorname"
)

// PowerMode is one of the modes that nvpmodel can set.
//
// Caps and Floors are by knob name, and as nvpmodel applies them: the step nearest to the figure in
// nvpmodel.conf where that names a table, else the figure itself, which may lie between two steps.
// An uncapped knob has its Highest. A knob of which nothing is known is absent.
type PowerMode struct {
	ID     int
	Name   string // empty without nvpmodel.conf
	Caps   map[string]Hertz
	Floors map[string]Hertz
	// Others is what the mode sets besides clocks, by nvpmodel's name for it, such as CPU_ONLINE.
	// The values serve only to compare two modes.
	Others map[string]string
}

// Label is what users call the mode: its name, or its number where the name is unknown.
func (m PowerMode) Label() string { return cmp.Or(m.Name, strconv.Itoa(m.ID)) }

const statusFile = "/var/lib/nvpmodel/status"

var statusMode = regexp.MustCompile(`\bpmode:(\d{1,9})\b`)

// PowerMode returns the present power mode, or false if nvpmodel has recorded none.
func (b *Board) PowerMode() (PowerMode, bool) {
	id, err := readModeID(b.read)
	if err != nil {
		return PowerMode{}, false
	}
	blocks := parseModes(b.modeConf())
	block := &modeBlock{id: id}
	if i := slices.IndexFunc(blocks, func(m *modeBlock) bool { return m.id == id }); i >= 0 {
		block = blocks[i]
	}
	clocks := b.cappedClocks()
	mode := block.on(clocks)
	for _, k := range clocks {
		if limit, ok := k.Cap(); ok {
			mode.Caps[k.Name] = lowestKnown(mode.Caps[k.Name], limit)
		}
	}
	return mode, true
}

// PowerModes returns all the modes of nvpmodel's configuration, in its order.
func (b *Board) PowerModes() (modes []PowerMode) {
	blocks := parseModes(b.modeConf())
	if len(blocks) == 0 {
		return nil
	}
	clocks := b.cappedClocks()
	for _, block := range blocks {
		modes = append(modes, block.on(clocks))
	}
	return modes
}

// modeConf returns the configuration that nvpmodel was last given. If that cannot be read there is none, since the
// usual one may give the same number to another mode.
func (b *Board) modeConf() string {
	file := b.read.optional("/var/lib/nvpmodel/conf_file_path")
	if !path.IsAbs(file) {
		file = "/etc/nvpmodel.conf" // The folder from which a relative path counted is not known.
	}
	return b.read.optional(path.Clean(file))
}

func (b *Board) cappedClocks() []*Knob { return present(append(b.clocks(), b.videoClock())) }

// on returns what the mode comes to on these clocks.
func (m *modeBlock) on(clocks []*Knob) PowerMode {
	mode := PowerMode{ID: m.id, Name: m.name, Caps: map[string]Hertz{}, Floors: map[string]Hertz{}}
	for _, k := range clocks {
		var limit, floor Hertz
		for _, bound := range m.bounds {
			switch rate := bound.on(k); {
			case rate == 0:
			case bound.upper:
				limit = lowestKnown(limit, rate)
			default:
				floor = max(floor, rate)
			}
		}
		if limit != 0 {
			mode.Caps[k.Name] = limit
		}
		if floor != 0 {
			mode.Floors[k.Name] = lowestKnown(limit, floor)
		}
	}
	mode.Others = m.others
	return mode
}

// on returns the rate to which the bound holds k, or 0 if it is another clock's or is not known.
func (b bound) on(k *Knob) Hertz {
	unit := hertz
	switch {
	case b.isCPU && slices.Contains(k.cores, b.core):
		unit = kilohertz
	case b.name == "GPU" && k.Kind == GPUClock, b.name == "EMC" && k.Kind == MemoryClock:
	case b.name == "VIDEO" && k.Kind == VideoClock:
	default:
		return 0
	}
	rate, ok := unit.times(b.value)
	if !ok || b.upper && rate == 0 { // -1 is the highest rate, and a cap of 0 is none
		return k.Highest
	}
	rate = k.clamp(rate)
	if b.hasTable && len(k.Steps) > 0 {
		distance := func(step Hertz) Hertz { return max(step-rate, rate-step) }
		return slices.MinFunc(k.Steps, func(x, y Hertz) int { return cmp.Compare(distance(x), distance(y)) })
	}
	return rate
}

func readModeID(read reader) (int, error) {
	status, err := read(statusFile)
	if err != nil {
		return 0, err
	}
	match := statusMode.FindStringSubmatch(status)
	if match == nil {
		return 0, fmt.Errorf("%s holds %.40q, which names no power mode", statusFile, status)
	}
	return strconv.Atoi(match[1])
}

func (b *Board) powerModeSensor() Sensor {
	modeID := func(read reader) (float64, error) {
		id, err := readModeID(read)
		return float64(id), err
	}
	return Sensor{Name: sensorname.PowerMode, Unit: "id", board: b, files: []string{statusFile}, value: modeID}
}
