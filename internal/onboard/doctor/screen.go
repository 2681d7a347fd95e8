package doctor

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/inventory"
	"jetlag/internal/sys/sensorname"
)

// The screen leaves a row for the prompt, and a column since some terminals wrap early.
const rows, columns = 23, 79

// Screen writes the report in ASCII, on one screen. Findings that do not fit are named by their codes alone.
func (r *Report) Screen(w io.Writer) error {
	lines := r.heading()
	facts := slices.Concat([]string{""}, r.facts(), r.ending())
	for i, f := range r.Findings {
		const longest = 4
		own := wrapped(fmt.Sprintf("%s %d", strings.ToUpper(string(f.Level)), f.Code), f.Text+" "+f.Fix)
		own = own[:min(len(own), longest)]
		if left := len(r.Findings) - i; len(lines)+len(own)+min(left-1, 1)+len(facts) > rows {
			lines = append(lines, fmt.Sprintf("and %d more, which jetlag doctor --json shows", left))
			break
		}
		lines = append(lines, own...)
	}
	var screen strings.Builder
	for _, line := range append(lines, facts...) {
		line = ascii(line)
		if len(line) > columns {
			line = line[:columns-3] + "..."
		}
		screen.WriteString(line + "\n")
	}
	_, err := io.WriteString(w, screen.String())
	return err
}

func ascii(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r > '~' {
			return '?'
		}
		return r
	}, text)
}

func wrapped(label, text string) []string {
	var out strings.Builder
	_ = textreport.Layout(&out, textreport.Block{Label: label, Text: text}) // a builder takes all
	return strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
}

func (r *Report) heading() []string {
	text := fmt.Sprintf("%.24s", r.Host)
	if r.Recorded != nil && r.Recorded.Boot > 0 {
		text += fmt.Sprint(", boot ", r.Recorded.Boot)
	}
	var codes []string
	for _, f := range r.Findings {
		codes = append(codes, fmt.Sprint(f.Code))
	}
	if len(codes) == 0 {
		return []string{text + ": code 0, nothing wrong was found"}
	}
	return []string{text + ": code " + strings.Join(codes, "-")}
}

// A fact is one row, with the parts that are known.
type fact []string

func (f *fact) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

func (f fact) row(label string) string {
	return fmt.Sprintf("%-9s %s", label, cmp.Or(strings.Join(f, ", "), "unknown"))
}

func (r *Report) facts() []string {
	var board, system, clocks, heat, supply, room fact
	if inv := r.Board; inv != nil {
		board.add("%s", cmp.Or(inv.Board.Model, inv.Board.Family, "not a Jetson"))
		for _, part := range [][2]string{{"JetPack", inv.Board.JetPack}, {"L4T", inv.Board.L4T}, {"power mode", inv.PowerMode}} {
			if part[1] != "" {
				system.add("%s %s", part[0], part[1])
			}
		}
	}
	if d := r.Driver; d != nil && d.CUDA != "" {
		system.add("CUDA driver %s", d.CUDA)
	} else if d != nil && d.Error == "" {
		system.add("no CUDA driver")
	}
	// Measuring a core's clock would stall it.
	for _, clock := range [][2]string{{sensorname.GPUClock, "gpu %.0f MHz"}, {sensorname.MemoryClock, "memory %.0f MHz"}, {"cpu0.requested", "cpu asked for %.0f MHz"}} {
		if mhz, ok := r.value(clock[0]); ok {
			clocks.add(clock[1], mhz)
		}
	}
	if zones := r.readings(sensorname.TemperaturePrefix); len(zones) > 0 {
		hottest := slices.MaxFunc(zones, func(a, b inventory.Sensor) int { return cmp.Compare(*a.Value, *b.Value) })
		heat.add("%.1f C at most (%s)", *hottest.Value, strings.TrimPrefix(hottest.Name, sensorname.TemperaturePrefix))
		if hottest.Throttle > 0 {
			heat.add("throttles at %g C", hottest.Throttle)
		}
	}
	for _, s := range []struct {
		to           *fact
		name, format string
	}{{&heat, sensorname.FanDrive, "fan %.0f%%"}, {&heat, sensorname.FanSpeed, "%.0f rpm"}, {&supply, sensorname.SupplyVoltage, "%.2f V"}, {&supply, sensorname.TotalPower, "%.1f W"}} {
		if value, ok := r.value(s.name); ok {
			s.to.add(s.format, value)
		}
	}
	if events, known := r.overCurrents(); known {
		supply.add("%.0f over-current events", events)
	}
	if s := r.Storage; s != nil {
		if s.MemoryBytes > 0 {
			room.add("%s of memory", size(s.MemoryAvailable))
		}
		for _, d := range s.Disks {
			room.add("%s on %s", size(d.Free), d.Path)
		}
	}
	return []string{board.row("board"), system.row("system"), clocks.row("clocks"), heat.row("heat"), supply.row("supply"), room.row("free")}
}

// ending says how the last boot ended, with a table of its last seconds.
func (r *Report) ending() []string {
	if r.Recorded == nil || r.Recorded.Error != "" {
		return []string{fact{}.row("last boot")}
	}
	b := r.Recorded.LastBoot
	if b == nil {
		return []string{fact{"none is on record"}.row("last boot")}
	}
	how := map[bool]string{true: "stopped its agent in order", false: "ended uncleanly"}[b.Orderly]
	lines := []string{fact{fmt.Sprintf("%d %s, %v after it began", b.Boot, how, time.Duration(b.UpS)*time.Second)}.row("last boot")}
	for _, line := range []struct {
		label, prefix, format string
		worst                 func([]float64) float64
	}{{"volts", sensorname.SupplyVoltage, "%7.2f", slices.Min[[]float64]}, {"watts", sensorname.TotalPower, "%7.1f", slices.Max[[]float64]}, {"hottest C", sensorname.TemperaturePrefix, "%7.1f", slices.Max[[]float64]}} {
		text := ""
		known := false
		for _, values := range b.bySecond(line.prefix) {
			if len(values) == 0 {
				text += fmt.Sprintf("%7s", "-")
			} else {
				text = text + fmt.Sprintf(line.format, line.worst(values))
				known = true
			}
		}
		if known {
			lines = append(lines, fmt.Sprintf("  %-9s%s", line.label, text))
		}
	}
	if len(lines) == 1 {
		return lines
	}
	head := fmt.Sprintf("  %-9s", "second")
	for second := range shownSeconds {
		head += fmt.Sprintf("%7d", second+1-shownSeconds)
	}
	return slices.Insert(lines, 1, head)
}

const shownSeconds = 9

// bySecond sorts the last readings of some sensors by the second that they are nearest to.
func (b *LastBoot) bySecond(prefix string) (seconds [shownSeconds][]float64) {
	for name, readings := range b.Final {
		for _, reading := range readings {
			if i := shownSeconds - 1 - int(reading.BeforeS+0.5); i >= 0 && strings.HasPrefix(name, prefix) {
				seconds[i] = append(seconds[i], reading.Value)
			}
		}
	}
	return seconds
}
