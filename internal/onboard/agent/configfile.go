package agent

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"jetlag/internal/link/linkurl"
	"jetlag/internal/measure/watch"
	"jetlag/internal/record"
	"jetlag/internal/sys/bytesize"
	"jetlag/internal/sys/tomlfile"
)

var configFormat = tomlfile.Format{Noun: "configuration", Example: `to = "serial:/dev/ttyTHS1"`, Version: 1}

// A value is what a file gives for a key, or nil. No narrower type would do, since a number or a switch means the same
// with quotes and without.
type value = any

// configFile is the layout of the file.
type configFile struct {
	mainSettings
	Labels   map[string]value `toml:"labels"`
	Pipeline pipelineSettings `toml:"pipeline"`
}

type mainSettings struct {
	Board          value `toml:"board"`
	Budgets        value `toml:"budgets"`
	To             value `toml:"to"`
	SpoolSize      value `toml:"spool_size"`
	Telemetry      value `toml:"telemetry"`
	SyncEvery      value `toml:"sync_every"`
	AllowControl   value `toml:"allow_control"`
	ControlTimeout value `toml:"control_timeout"`
	SocketGroup    value `toml:"socket_group"`
	Textfile       value `toml:"textfile"`
	DeviceTime     value `toml:"device_time"`
}

type pipelineSettings struct {
	Mode  value `toml:"mode"`
	Every value `toml:"every"`
	For   value `toml:"for"`
	runFlags
}

// runFlags are passed on to jetlag run. Its flags that change clocks, or say where a run goes, are left out.
type runFlags struct {
	Events      value `toml:"events"`
	Format      value `toml:"format"`
	Size        value `toml:"size"`
	Columns     value `toml:"columns"`
	TimeUnit    value `toml:"time_unit"`
	Source      value `toml:"source"`
	Rate        value `toml:"rate"`
	Period      value `toml:"period"`
	Budget      value `toml:"budget"`
	Backend     value `toml:"backend"`
	Work        value `toml:"work"`
	Memory      value `toml:"memory"`
	Submit      value `toml:"submit"`
	Wait        value `toml:"wait"`
	Sched       value `toml:"sched"`
	Pace        value `toml:"pace"`
	CPU         value `toml:"cpu"`
	Priority    value `toml:"priority"`
	Resolution  value `toml:"resolution"`
	HangTimeout value `toml:"hang_timeout"`
}

// ReadConfig parses a file. It opens no link.
func ReadConfig(r io.Reader) (Config, error) {
	var file configFile
	err := configFormat.Decode(r, &file)
	if bad, ok := errors.AsType[*tomlfile.KeyError](err); ok {
		return Config{}, explainKey(bad)
	}
	if err != nil {
		return Config{}, err
	}
	c := Defaults()
	if err := c.apply(file.mainSettings); err != nil {
		return Config{}, err
	}
	if err := c.Pipeline.apply(file.Pipeline); err != nil {
		return Config{}, err
	}
	if err := c.setLabels(file.Labels); err != nil {
		return Config{}, err
	}
	return c, nil
}

func (c *Config) apply(s mainSettings) error {
	return applyAll("", []setting{
		{"allow_control", s.AllowControl, c.setControl},
		{"board", s.Board, setName(&c.Board)},
		{"budgets", s.Budgets, c.setBudgets},
		{"control_timeout", s.ControlTimeout, setDuration(&c.ControlTimeout, time.Second, 24*time.Hour)},
		{"device_time", s.DeviceTime, c.setDeviceTime},
		{"socket_group", s.SocketGroup, setName(&c.SocketGroup)},
		{"spool_size", s.SpoolSize, c.setSpoolSize},
		{"sync_every", s.SyncEvery, setDuration(&c.SyncEvery, 50*time.Millisecond, 10*time.Second)},
		{"telemetry", s.Telemetry, setDuration(&c.Telemetry, 50*time.Millisecond, 10*time.Second)},
		{"textfile", s.Textfile, c.setTextfile},
		{"to", s.To, c.setLink},
	})
}

func (p *Pipeline) apply(s pipelineSettings) error {
	settings := []setting{
		{"every", s.Every, setDuration(&p.Every, time.Second, 24*time.Hour)},
		{"for", s.For, setDuration(&p.For, 10*time.Millisecond, 24*time.Hour)},
		{"mode", s.Mode, p.setMode},
	}
	for field, given := range reflect.ValueOf(s.runFlags).Fields() {
		key := field.Tag.Get("toml")
		settings = append(settings, setting{key, given.Interface(), p.setFlag(key)})
	}
	if err := applyAll("pipeline.", settings); err != nil {
		return err
	}
	if s.Mode == nil && s != (pipelineSettings{}) {
		return errors.New(`pipeline: add mode = "continuous", "interval" or "off"`)
	}
	return p.complete()
}

// A setting is a key, its value, and the function that checks and stores that.
type setting struct {
	key   string
	value value
	set   func(text string) error
}

func applyAll(prefix string, settings []setting) error {
	for _, s := range settings {
		if s.value == nil {
			continue
		}
		text, err := textOf(s.value)
		if err == nil {
			err = s.set(text)
		}
		if err != nil {
			return fmt.Errorf("%s%s: %w", prefix, s.key, err)
		}
	}
	return nil
}

func textOf(v value) (string, error) {
	switch v := v.(type) {
	case map[string]any, []any:
		return "", errors.New("give one value, and no list or table")
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	}
	return strings.TrimSpace(fmt.Sprint(v)), nil
}

func (c *Config) setLabels(labels map[string]value) error {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		// A setting would silently have no effect here, and a link's password would be published.
		if slices.Contains(keysOf[mainSettings](), key) {
			return fmt.Errorf("%s is a setting, and no label: move it above the line [labels]", key)
		}
		if _, isFraction := labels[key].(float64); isFraction {
			return fmt.Errorf("label %.40q: put the value in quotes, or 1.10 would become 1.1", key)
		}
		text, err := textOf(labels[key])
		if err != nil {
			return fmt.Errorf("label %.40q: %w", key, err)
		}
		c.Labels[key] = text
	}
	return record.CheckLabels(c.Labels)
}

func setName(name *string) func(string) error {
	return func(text string) error {
		if len(text) > 100 {
			return errors.New("give at most 100 bytes")
		}
		*name = text
		return nil
	}
}

func setDuration(duration *time.Duration, least, most time.Duration) func(string) error {
	return func(text string) error {
		d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err != nil {
			return fmt.Errorf(`%.40q: give a time with its unit, such as "500ms", "10s" or "5m"`, text)
		}
		if d < least || d > most {
			return fmt.Errorf("give from %v to %v", least, most)
		}
		*duration = d
		return nil
	}
}

func (c *Config) setLink(url string) (err error) {
	if url != "" {
		c.To, err = linkurl.Parse(url)
	}
	return err
}

func (c *Config) setSpoolSize(text string) error {
	c.SpoolSize = bytesize.Parse(text)
	// A larger spool would have too many segments for a reader, which opens them all at once.
	if c.SpoolSize < 1e6 || c.SpoolSize > 8e9 {
		return fmt.Errorf(`%.40q: give from 1MB to 8GB, with the unit, such as "256MB"`, text)
	}
	return nil
}

func (c *Config) setControl(text string) error {
	c.AllowControl = strings.EqualFold(text, "true")
	if !c.AllowControl && !strings.EqualFold(text, "false") {
		return fmt.Errorf("%.40q is neither true nor false", text)
	}
	return nil
}

func (c *Config) setBudgets(path string) error {
	if path != "" && !filepath.IsAbs(path) {
		return fmt.Errorf("%.60q: give the whole path of the file, such as %q", path, DefaultBudgets)
	}
	c.Budgets.Path = path
	return nil
}

func (c *Config) setDeviceTime(text string) error {
	c.DeviceTime = strings.ToLower(text)
	if !slices.Contains(watch.DeviceTimes, c.DeviceTime) {
		return fmt.Errorf("%.40q: choose from %s", text, strings.Join(watch.DeviceTimes, ", "))
	}
	return nil
}

func (c *Config) setTextfile(path string) error {
	if path != "" && !strings.HasSuffix(path, ".prom") {
		return errors.New(`node_exporter reads only *.prom: ` +
			`give a file such as "/var/lib/prometheus/node-exporter/jetlag.prom"`)
	}
	c.Textfile = path
	return nil
}

func (p *Pipeline) setMode(text string) error {
	p.Mode = strings.ToLower(text)
	if !slices.Contains([]string{Off, Continuous, Interval}, p.Mode) {
		return fmt.Errorf("%.40q: choose from off, continuous and interval", text)
	}
	return nil
}

func (p *Pipeline) setFlag(key string) func(string) error {
	return func(text string) error {
		p.Flags[strings.ReplaceAll(key, "_", "-")] = text
		return nil
	}
}
