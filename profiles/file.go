package profiles

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"jetlag/internal/sys/tomlfile"
)

const (
	fileVersion = 1
	// Dir holds the user's own profiles, each as NAME.toml.
	Dir = "/etc/jetlag/profiles"
)

// file is a profile as it is written.
type file struct {
	Version     int    `toml:"version"`
	Description string `toml:"description,omitempty"`
	Mode        string `toml:"power_mode,omitempty"`
	GPU         string `toml:"gpu,omitempty"`
	EMC         string `toml:"emc,omitempty"`
	CPU         string `toml:"cpu_clock,omitempty"`
	Video       string `toml:"video_clock,omitempty"`
	Governor    string `toml:"governor,omitempty"`
	RailGating  *bool  `toml:"rail_gating,omitempty"`
	CPUIdle     *bool  `toml:"cpu_idle,omitempty"`
}

// TOML returns the profile as a file's content. Its name is that of the file.
func (p Profile) TOML() []byte {
	// These types always encode.
	text, _ := toml.Marshal(file{
		Version:     fileVersion,
		Description: p.Description,
		Mode:        p.Mode,
		GPU:         p.GPU.String(),
		Video:       p.Video.String(),
		EMC:         p.EMC.String(),
		CPU:         p.CPU.String(),
		Governor:    p.Governor,
		RailGating:  p.RailGating,
		CPUIdle:     p.CPUIdle,
	})
	return text
}

// Find returns a built-in profile, a power mode's as in "mode:15W", one in [Dir] under root, or the file at a path
// (which has a slash, or ends in .toml).
func Find(root, name string) (Profile, error) {
	if strings.Contains(name, "/") || strings.EqualFold(filepath.Ext(name), ".toml") {
		return readFile(name)
	}
	if mode, ok := strings.CutPrefix(strings.ToLower(name), ModePrefix); ok {
		return modeProfile(root, mode)
	}
	names := Names(root)
	switch i := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) }); {
	case i < 0:
		return Profile{}, fmt.Errorf("unknown profile %q: choose from %s, or give the path of a TOML file",
			name, strings.Join(names, ", "))
	case i < len(Builtin()):
		return Builtin()[i], nil
	default:
		return readFile(filepath.Join(root, Dir, names[i]+".toml"))
	}
}

// Names returns the names that [Find] knows: the built-in ones, those in [Dir] under root, and the power modes.
func Names(root string) (names []string) {
	for _, p := range Builtin() {
		names = append(names, p.Name)
	}
	entries, _ := os.ReadDir(filepath.Join(root, Dir)) // Most boards have no such folder.
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".toml"); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return append(names, modeNames(powerModes(root))...)
}

func readFile(path string) (Profile, error) {
	f, err := os.Open(path)
	if err != nil {
		return Profile{}, fmt.Errorf("reading the profile: %w", err)
	}
	defer f.Close()
	p, err := Read(f)
	if err != nil {
		return Profile{}, fmt.Errorf("%s: %w", path, err)
	}
	p.Name = strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return p, nil
}

// Read parses a profile of at most 64 KiB, in UTF-8 or in UTF-16 with a byte order mark. It has no name.
func Read(r io.Reader) (p Profile, err error) {
	values, err := tomlfile.Format{Noun: "profile", Example: `gpu = "852MHz"`, Version: fileVersion}.Read(r)
	if err != nil {
		return p, err
	}
	if len(values) == 0 {
		return p, errors.New(`the profile is empty: add a line such as gpu = "max"`)
	}
	delete(values, "version")
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := p.set(key, values[key]); err != nil {
			return Profile{}, fmt.Errorf("%s: %w", key, err)
		}
	}
	return p, nil
}

func (p *Profile) set(key string, value any) (err error) {
	text := fmt.Sprint(value)
	switch v := value.(type) {
	case map[string]any, []any:
		return errors.New(`a profile has no sections or lists: write each setting like gpu = "852MHz"`)
	case float64:
		text = strconv.FormatFloat(v, 'f', -1, 64)
	}
	switch key {
	case "description":
		p.Description = text
	case "gpu":
		p.GPU, err = ParseClock(text)
	case "emc":
		p.EMC, err = ParseClock(text)
	case "cpu_clock":
		p.CPU, err = ParseClock(text)
	case "video_clock":
		p.Video, err = ParseClock(text)
	case "power_mode":
		p.Mode = strings.TrimSpace(text)
	case "governor":
		p.Governor = strings.TrimSpace(text)
	case "rail_gating":
		p.RailGating, err = parseSwitch(text)
	case "cpu_idle":
		p.CPUIdle, err = parseSwitch(text)
	default:
		err = errors.New("unknown setting: " +
			"choose from gpu, emc, cpu_clock, video_clock, power_mode, governor, rail_gating, cpu_idle and description")
	}
	return err
}

func parseSwitch(text string) (*bool, error) {
	switch strings.ToLower(text) {
	case "true", "on":
		return new(true), nil
	case "false", "off":
		return new(false), nil
	}
	return nil, fmt.Errorf("%q is neither true nor false", text)
}
