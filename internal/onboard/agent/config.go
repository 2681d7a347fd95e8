package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"jetlag/internal/link"
	"jetlag/internal/onboard/spool"
	"jetlag/internal/report/block"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/boardname"
)

// DefaultConfig is where the configuration is.
const DefaultConfig = boardname.AgentConfig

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
	DeviceTime     string // of the programs with the preload
	// Budgets has only its path until [LoadConfig] has read the file.
	Budgets Budgets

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

// Defaults is the configuration of an empty file: no work on the GPU, and nothing sent.
func Defaults() Config {
	return Config{
		Labels:         map[string]string{},
		SpoolSize:      spool.DefaultCap,
		Telemetry:      time.Second,
		SyncEvery:      5 * time.Second,
		ControlTimeout: 5 * time.Minute,
		DeviceTime:     "off",
		Pipeline:       Pipeline{Mode: Off, Flags: map[string]string{}},
	}
}

// complete fills in the defaults that depend on the mode, and checks that the times suit it.
func (p *Pipeline) complete() error {
	switch p.Mode {
	case Continuous:
		p.For = cmp.Or(p.For, time.Hour)
		if p.Every != 0 {
			return errors.New(`pipeline.every has no effect on a continuous pipeline: ` +
				`take it out, or set mode = "interval"`)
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
	// With a resolution of a microsecond, frames take a third less room than with run's default.
	flags := map[string]string{"resolution": "1us", "for": cmp.Or(p.For, time.Second).String()}
	maps.Copy(flags, p.Flags)
	var args []string
	for _, flag := range pairs(flags) {
		args = append(args, "--"+flag)
	}
	return args
}

func (p *Pipeline) describe() string {
	command := "jetlag run " + strings.Join(p.Args(), " ")
	switch p.Mode {
	case Continuous:
		return "again and again: " + command
	case Interval:
		return fmt.Sprintf("every %v: %s", p.Every, command)
	}
	return Off
}

// Text says in words what an agent would do.
func (c *Config) Text(w io.Writer) error {
	link := noLink
	if c.To != nil {
		link = c.To.String()
	}
	control := "only asking is allowed"
	if c.AllowControl {
		control = fmt.Sprintf("allowed over the link, and undone after %v of silence", c.ControlTimeout)
	}
	board := append([]string{cmp.Or(c.Board, "the host's name")}, pairs(c.Labels)...)
	spool := fmt.Sprintf("%.0f MB, synced every %v; sensors every %v",
		float64(c.SpoolSize)/1e6, c.SyncEvery, c.Telemetry)
	return textreport.Render(w,
		block.Field{Label: "board", Text: strings.Join(board, ", ")},
		block.Field{Label: "spool", Text: spool},
		block.Field{Label: "socket", Text: "for the group " + cmp.Or(c.SocketGroup, defaultGroup)},
		block.Field{Label: "link", Text: link},
		block.Field{Label: "control", Text: control},
		block.Field{Label: "programs", Text: "those with the preload are recorded, with device_time " + c.DeviceTime},
		block.Field{Label: "pipeline", Text: c.Pipeline.describe()},
		block.Field{Label: "budgets", Text: cmp.Or(c.Budgets.Path, "none")},
		block.Field{Label: "textfile", Text: cmp.Or(c.Textfile, "none")},
	)
}

// pairs returns each key=value, sorted.
func pairs(values map[string]string) (all []string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		all = append(all, key+"="+values[key])
	}
	return all
}
