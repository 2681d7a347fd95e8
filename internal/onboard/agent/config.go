package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/link/linkurl"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/bytesize"
	"jetlag/internal/sys/tomlfile"
)

// DefaultConfig is where the configuration is.
const DefaultConfig = "/etc/jetlag/agent.toml"

// Config is what the file says.
type Config struct {
	Board  string // the default is the host's name
	Labels map[string]string
	To     link.Link // nil sends nothing

	SpoolSize int64
	Telemetry time.Duration
	SyncEvery time.Duration

	AllowControl   bool
	ControlTimeout time.Duration
	SocketGroup    string // the default is video, if there is one
	Textfile       string

	Pipeline Pipeline
}

// The modes of the built-in pipeline.
const (
	Off        = "off"
	Continuous = "continuous"
	Interval   = "interval"
)

// Pipeline says when and how the agent runs the built-in pipeline.
type Pipeline struct {
	Mode       string
	Every, For time.Duration
	Flags      map[string]string // of jetlag run, which alone can judge them
}

// pipelineFlags leaves out those that change clocks, or say where a run goes.
var pipelineFlags = strings.Fields("events rate period budget backend work memory submit wait sched pace cpu priority resolution hang_timeout")

// Defaults is the configuration of an empty file: no work on the GPU, and nothing sent.
func Defaults() Config {
	return Config{
		SpoolSize: spool.DefaultCap, Telemetry: time.Second, SyncEvery: 5 * time.Second, ControlTimeout: 5 * time.Minute,
		Labels: map[string]string{}, Pipeline: Pipeline{Mode: Off, Flags: map[string]string{}},
	}
}

// settings has a function for each key of a table that takes a single value.
type settings map[string]func(text string) error

func (c *Config) settings() settings {
	return settings{
		"board":           plain(&c.Board),
		"to":              c.setLink,
		"spool_size":      c.setSpoolSize,
		"telemetry":       duration(&c.Telemetry, 50*time.Millisecond, 10*time.Second),
		"sync_every":      duration(&c.SyncEvery, 50*time.Millisecond, 10*time.Second),
		"allow_control":   c.setControl,
		"control_timeout": duration(&c.ControlTimeout, time.Second, 24*time.Hour),
		"socket_group":    plain(&c.SocketGroup),
		"textfile":        c.setTextfile,
	}
}

func (p *Pipeline) settings() settings {
	all := settings{"mode": p.setMode, "every": duration(&p.Every, time.Second, 24*time.Hour), "for": duration(&p.For, 10*time.Millisecond, 24*time.Hour)}
	for _, key := range pipelineFlags {
		all[key] = func(text string) error {
			p.Flags[strings.ReplaceAll(key, "_", "-")] = text
			return nil
		}
	}
	return all
}

// ReadConfig parses a file. It opens no link.
func ReadConfig(r io.Reader) (Config, error) {
	values, err := tomlfile.Format{Noun: "configuration", Example: `to = "serial:/dev/ttyTHS1"`, Version: 1}.Read(r)
	if err != nil {
		return Config{}, err
	}
	c := Defaults()
	labels, labelsErr := takeTable(values, "labels", `labels = { site = "north" }`)
	pipeline, pipelineErr := takeTable(values, "pipeline", `[pipeline] on one line, and mode = "continuous" on the next`)
	delete(values, "version")
	top := c.settings()
	inner := c.Pipeline.settings()
	if err := cmp.Or(labelsErr, pipelineErr, top.apply(values, "", inner), inner.apply(pipeline, "pipeline.", top), c.setLabels(labels)); err != nil {
		return Config{}, err
	}
	_, hasMode := pipeline["mode"]
	if !hasMode && len(pipeline) > 0 {
		return Config{}, errors.New(`pipeline: add mode = "continuous", "interval" or "off"`)
	}
	return c, c.Pipeline.settle()
}

func takeTable(values map[string]any, key, example string) (map[string]any, error) {
	value, given := values[key]
	delete(values, key)
	table, ok := value.(map[string]any)
	if given && !ok {
		return nil, fmt.Errorf("%s is a table: write %s", key, example)
	}
	return table, nil
}

// apply knows the other table's keys, since TOML gives a line to whichever heading is above it.
func (s settings) apply(values map[string]any, prefix string, others settings) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		text, err := single(values[key])
		switch {
		case s[key] == nil && others[key] != nil && prefix == "":
			return fmt.Errorf("%s is a setting of the pipeline: move it below a line [pipeline]", key)
		case s[key] == nil && others[key] != nil:
			return fmt.Errorf("%s is no setting of the pipeline: move it above the line [pipeline]", key)
		case s[key] == nil:
			known := slices.Sorted(maps.Keys(s))
			if prefix == "" {
				known = append(known, "labels", "pipeline", "version")
			}
			return fmt.Errorf("unknown setting %.40q: the nearest is %s; all are %s", prefix+key, nearest(key, known), strings.Join(known, ", "))
		case err == nil:
			err = s[key](text)
		}
		if err != nil {
			return fmt.Errorf("%s%s: %w", prefix, key, err)
		}
	}
	return nil
}

// single takes a number or a switch alike with quotes and without.
func single(value any) (string, error) {
	switch v := value.(type) {
	case map[string]any, []any:
		return "", errors.New("give one value, and no list or table")
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	}
	return strings.TrimSpace(fmt.Sprint(value)), nil
}

func (c *Config) setLabels(values map[string]any) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		// A setting would silently have no effect here, and a link's password would be published.
		if c.settings()[key] != nil {
			return fmt.Errorf("%s is a setting, and no label: move it above the line [labels]", key)
		}
		text, err := single(values[key])
		if _, isFraction := values[key].(float64); isFraction {
			err = errors.New("put the value in quotes, or 1.10 would become 1.1")
		}
		c.Labels[key] = text
		if err != nil {
			return fmt.Errorf("label %.40q: %w", key, err)
		}
	}
	return record.CheckLabels(c.Labels)
}

func plain(value *string) func(string) error {
	return func(text string) error {
		*value = text
		if len(text) > 100 {
			return errors.New("give at most 100 bytes")
		}
		return nil
	}
}

func duration(value *time.Duration, least, most time.Duration) func(string) error {
	return func(text string) (err error) {
		if *value, err = time.ParseDuration(strings.ReplaceAll(text, " ", "")); err != nil {
			return fmt.Errorf(`%.40q: give a time with its unit, such as "500ms", "10s" or "5m"`, text)
		} else if *value < least || *value > most {
			return fmt.Errorf("give from %v to %v", least, most)
		}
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
	if c.SpoolSize < 1e6 || c.SpoolSize > 8e9 { // a reader opens all segments at once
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

func (c *Config) setTextfile(path string) error {
	c.Textfile = path
	if path != "" && !strings.HasSuffix(path, ".prom") {
		return errors.New(`node_exporter reads only *.prom: give a file such as "/var/lib/prometheus/node-exporter/jetlag.prom"`)
	}
	return nil
}

func (p *Pipeline) setMode(text string) error {
	p.Mode = strings.ToLower(text)
	if !slices.Contains([]string{Off, Continuous, Interval}, p.Mode) {
		return fmt.Errorf("%.40q: choose from off, continuous and interval", text)
	}
	return nil
}

// settle fills in the defaults that depend on the mode.
func (p *Pipeline) settle() error {
	switch p.Mode {
	case Continuous:
		p.For = cmp.Or(p.For, time.Hour)
		if p.Every != 0 {
			return errors.New(`pipeline.every has no effect on a continuous pipeline: take it out, or set mode = "interval"`)
		}
	case Interval:
		p.For = cmp.Or(p.For, 5*time.Second)
		p.Every = cmp.Or(p.Every, 10*time.Minute)
		if p.For >= p.Every {
			return fmt.Errorf("pipeline.for is %v: give less than pipeline.every, which is %v", p.For, p.Every)
		}
	}
	return nil
}

// Args returns the flags of jetlag run that say how to measure.
func (p *Pipeline) Args() []string {
	// A microsecond takes a third less room than run's default.
	flags := map[string]string{"resolution": "1us", "for": cmp.Or(p.For, time.Second).String()}
	maps.Copy(flags, p.Flags)
	var args []string
	for _, flag := range pairs(flags) {
		args = append(args, "--"+flag)
	}
	return args
}

// Text says in words what an agent would do.
func (c *Config) Text(w io.Writer) error {
	link := noLink
	control := "only asking is allowed"
	pipeline := Off
	if c.To != nil {
		link = c.To.String()
	}
	if c.AllowControl {
		control = fmt.Sprintf("allowed over the link, and undone after %v of silence", c.ControlTimeout)
	}
	if command := "jetlag run " + strings.Join(c.Pipeline.Args(), " "); c.Pipeline.Mode == Continuous {
		pipeline = "again and again: " + command
	} else if c.Pipeline.Mode == Interval {
		pipeline = fmt.Sprintf("every %v: %s", c.Pipeline.Every, command)
	}
	return textreport.Layout(w, []textreport.Block{
		{Label: "board", Text: strings.Join(append([]string{cmp.Or(c.Board, "the host's name")}, pairs(c.Labels)...), ", ")},
		{Label: "spool", Text: fmt.Sprintf("%.0f MB, synced every %v; sensors every %v", float64(c.SpoolSize)/1e6, c.SyncEvery, c.Telemetry)},
		{Label: "socket", Text: "for the group " + cmp.Or(c.SocketGroup, defaultGroup)},
		{Label: "link", Text: link},
		{Label: "control", Text: control},
		{Label: "pipeline", Text: pipeline},
		{Label: "textfile", Text: cmp.Or(c.Textfile, "none")},
	}...)
}

// pairs returns each key=value, sorted.
func pairs(values map[string]string) (all []string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		all = append(all, key+"="+values[key])
	}
	return all
}
