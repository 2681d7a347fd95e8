// Package inventory describes a board's clocks and sensors as they are now.
package inventory

import (
	"strings"
	"time"

	"jetlag/internal/sys/sensorname"
	"jetlag/profiles"
	"jetlag/tegra"
)

// Inventory is a board at one moment. Its JSON keys are a contract; a figure that could not be read is absent.
type Inventory struct {
	Version   string         `json:"version"` // of jetlag
	Board     tegra.Identity `json:"board"`
	Kernel    string         `json:"kernel,omitempty"`
	PowerMode string         `json:"power_mode,omitempty"`
	Changed   *Changed       `json:"changed,omitempty"`
	// Persisted is there if a profile is to be applied at each boot.
	Persisted  *profiles.Persisted `json:"persisted,omitempty"`
	Knobs      []Knob              `json:"knobs"`
	Sensors    []Sensor            `json:"sensors"`
	Shortfalls []Shortfall         `json:"shortfalls,omitempty"`
	Problems   []string            `json:"problems,omitempty"`
	// Files is all that was read to learn this, as it was read, so that a mismatch can be traced
	// without the board. A folder's name ends in a slash.
	Files map[string]string `json:"files"`
}

// Changed is what jetlag has changed, and not restored.
type Changed struct {
	Unknown    bool                     `json:"unknown,omitempty"` // the journal cannot be read
	Profiles   []string                 `json:"profiles,omitempty"`
	Unfinished bool                     `json:"unfinished,omitempty"`
	Unguarded  bool                     `json:"unguarded,omitempty"`
	Released   string                   `json:"released,omitempty"`
	Originals  map[string]tegra.Setting `json:"originals,omitempty"`
	Journal    string                   `json:"journal,omitempty"`
}

// Knob is one thing that can be set.
type Knob struct {
	Name      string         `json:"name"`
	Kind      tegra.Kind     `json:"kind"`
	Setting   *tegra.Setting `json:"setting,omitempty"`
	Error     string         `json:"error,omitempty"`
	Steps     []tegra.Hertz  `json:"steps_hz,omitempty"`
	Lowest    tegra.Hertz    `json:"lowest_hz,omitempty"`
	Highest   tegra.Hertz    `json:"highest_hz,omitempty"`
	Cap       tegra.Hertz    `json:"cap_hz,omitempty"` // of the power mode
	Choices   []string       `json:"choices,omitempty"`
	Lock      bool           `json:"lock,omitempty"`
	Throttled bool           `json:"throttled,omitempty"`
	Paths     []string       `json:"paths"`
}

// Sensor is one figure. Of those that disturb a measurement, only the CPUs' clocks are read, once.
type Sensor struct {
	Name     string   `json:"name"`
	Unit     string   `json:"unit"`
	Value    *float64 `json:"value,omitempty"`
	Disturbs bool     `json:"disturbs,omitempty"`
	Throttle float64  `json:"throttle_trip,omitempty"`
	Critical float64  `json:"critical_trip,omitempty"`
}

// Take reads the board under the controller's root.
func Take(c profiles.Controller, version string) *Inventory {
	files := newLoggedFiles(tegra.Dir(c.Root))
	board := tegra.Open(files)
	kernel, _ := files.Read("/proc/sys/kernel/osrelease") // A failure leaves the figure absent, and shows in Files.
	inv := &Inventory{
		Version: version,
		Board:   board.Identity(),
		Kernel:  strings.TrimSpace(kernel),
		Knobs:   []Knob{},
		Sensors: []Sensor{},
	}
	mode, ok := board.PowerMode()
	if ok {
		inv.PowerMode = mode.Label()
	}
	inv.addKnobs(board, mode)
	inv.addSensors(board)
	inv.addShortfalls(board.NamedGPUClock())
	inv.addChanges(c)
	inv.Files = files.contents()
	return inv
}

func (inv *Inventory) addChanges(c profiles.Controller) {
	var err error
	if inv.Persisted, err = c.Persisted(); err != nil {
		inv.Persisted = &profiles.Persisted{Profiles: []string{"unknown"}, NotApplied: err.Error()}
	}
	status, err := c.Status()
	if err != nil {
		inv.Changed = &Changed{Unknown: true}
		inv.Problems = append(inv.Problems, err.Error())
		return
	}
	if status.Journal == "" {
		return
	}
	inv.Changed = &Changed{
		Profiles:   status.Profiles,
		Unfinished: status.Unfinished,
		Unguarded:  status.Unguarded,
		Released:   status.Released,
		Originals:  map[string]tegra.Setting{},
		Journal:    status.Journal,
	}
	for _, change := range status.Restore {
		inv.Changed.Originals[change.Knob.Name] = change.To
	}
}

func (inv *Inventory) addKnobs(board *tegra.Board, mode tegra.PowerMode) {
	knobs, problems := board.Knobs()
	for _, problem := range problems {
		inv.Problems = append(inv.Problems, problem.Error())
	}
	for _, k := range knobs {
		knob := Knob{
			Name:      k.Name,
			Kind:      k.Kind,
			Steps:     k.Steps,
			Lowest:    k.Lowest,
			Highest:   k.Highest,
			Cap:       mode.Caps[k.Name],
			Choices:   k.Choices,
			Lock:      k.Lock,
			Throttled: k.Throttled(),
			Paths:     k.Paths(),
		}
		if knob.Cap == 0 {
			knob.Cap, _ = k.Cap()
		}
		if setting, err := k.Read(); err != nil {
			knob.Error = err.Error()
		} else {
			knob.Setting = &setting
		}
		inv.Knobs = append(inv.Knobs, knob)
	}
}

func (inv *Inventory) addSensors(board *tegra.Board) {
	zones := map[string]tegra.Zone{}
	for _, zone := range board.Zones() {
		zones[zone.Sensor.Name] = zone
	}
	var wanted []tegra.Sensor
	for _, s := range board.Sensors() {
		inv.Sensors = append(inv.Sensors, Sensor{
			Name:     s.Name,
			Unit:     s.Unit,
			Disturbs: s.Disturbs,
			Throttle: zones[s.Name].Throttle,
			Critical: zones[s.Name].Critical,
		})
		// What the governor asked for hides a core that the firmware holds down.
		if !s.Disturbs || strings.HasSuffix(s.Name, sensorname.ClockSuffix) {
			wanted = append(wanted, s)
		}
	}
	values := tegra.NewSampler(wanted).Sample(time.Second)
	for i, s := range inv.Sensors {
		if value, ok := values[s.Name]; ok {
			inv.Sensors[i].Value = &value
		}
	}
}

// Value returns a sensor's reading, if it has one.
func (inv *Inventory) Value(name string) (float64, bool) {
	for _, s := range inv.Sensors {
		if s.Name == name && s.Value != nil {
			return *s.Value, true
		}
	}
	return 0, false
}
