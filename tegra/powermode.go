package tegra

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"jetlag/internal/sys/sensorname"
)

// PowerMode is the mode that nvpmodel has set.
//
// Caps and Floors are by knob name, and as nvpmodel applies them: the step nearest to the figure in
// nvpmodel.conf where that names a table, else the figure itself, which may lie between two steps.
// An uncapped knob has its Highest. A knob of which nothing is known is absent.
type PowerMode struct {
	ID     int
	Name   string // empty without nvpmodel.conf
	Caps   map[string]Hertz
	Floors map[string]Hertz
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
	name, bounds := parseMode(b.read.optional("/etc/nvpmodel.conf"), id)
	mode := PowerMode{ID: id, Name: name, Caps: map[string]Hertz{}, Floors: map[string]Hertz{}}
	for _, k := range b.clocks() {
		limit, _ := k.Cap()
		var floor Hertz
		for _, bound := range bounds {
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
	return mode, true
}

// on returns the rate to which the bound holds k, or 0 if it is another clock's or is not known.
func (b bound) on(k *Knob) Hertz {
	unit := hertz
	switch {
	case b.isCPU && slices.Contains(k.cores, b.core):
		unit = kilohertz
	case b.name == "GPU" && k.Kind == GPUClock, b.name == "EMC" && k.Kind == MemoryClock:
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
