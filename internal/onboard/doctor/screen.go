package doctor

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"jetlag/internal/report/block"
	"jetlag/internal/report/textreport"
	"jetlag/internal/sys/inventory"
	"jetlag/internal/sys/sensorname"
	"jetlag/internal/sys/termtext"
)

// The screen leaves a row for the prompt, and a column since some terminals wrap early.
const (
	rows    = 23
	columns = 79
)

const (
	rowsPerFinding = 4 // at most
	shownSeconds   = 9 // of the last boot's end
)

// Screen writes the report in ASCII, on one screen. Findings that do not fit are named by their codes alone.
func (r *Report) Screen(w io.Writer) error {
	ending := r.ending()
	lines, hidden := r.layOut(ending)
	if len(hidden) > 0 && hidden[0].Level != Note {
		lines, _ = r.layOut(ending[:1]) // A fault tells more than the table of the last seconds.
	}
	var screen strings.Builder
	for _, line := range lines {
		line = termtext.ASCII(line)
		if len(line) > columns {
			line = line[:columns-3] + "..."
		}
		screen.WriteString(line + "\n")
	}
	_, err := io.WriteString(w, screen.String())
	return err
}

// layOut returns the screen's rows, and the findings for which those have no room.
func (r *Report) layOut(ending []string) (lines []string, hidden []Finding) {
	lines = []string{r.heading()}
	after := slices.Concat(stepRows(r.Next), []string{""}, r.facts(), ending)
	for i, f := range r.Findings {
		own := wrapped(fmt.Sprintf("%s %d", strings.ToUpper(string(f.Level)), f.Code), f.Text+" "+f.Fix)
		own = own[:min(len(own), rowsPerFinding)]
		left := len(r.Findings) - i
		rowsAfter := min(left-1, 1) + len(after) // any later findings need a row that counts them
		if len(lines)+len(own)+rowsAfter > rows {
			hidden = r.Findings[i:]
			more := fmt.Sprintf("and %d more, which this explains: jetlag doctor %s", left, codesOf(hidden))
			lines = append(lines, more)
			break
		}
		lines = append(lines, own...)
	}
	return append(lines, after...), hidden
}

func wrapped(label, text string) []string {
	lines := textreport.String(block.Field{Label: label, Text: text})
	return strings.Split(strings.TrimSuffix(lines, "\n"), "\n")
}

// heading shortens the board's name only where the codes would not fit.
func (r *Report) heading() string {
	text := ": code " + cmp.Or(codesOf(r.Findings), "0, nothing wrong was found")
	if r.Recorded != nil && r.Recorded.Boot > 0 {
		text = fmt.Sprint(", boot ", r.Recorded.Boot, text)
	}
	name := termtext.ASCII(r.Host)
	if room := max(columns-len(text), len("...")); len(name) > room {
		name = name[:room-len("...")] + "..."
	}
	return name + text
}

func codesOf(findings []Finding) string {
	var codes []string
	for _, f := range findings {
		codes = append(codes, fmt.Sprint(f.Code))
	}
	return strings.Join(codes, "-")
}

// A fact is one row, with the parts that are known.
type fact []string

func (f *fact) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

func (f fact) row(label string) string {
	return fmt.Sprintf("%-9s %s", label, cmp.Or(strings.Join(f, ", "), "unknown"))
}

// addReading adds a sensor's value, if it has one.
func (r *Report) addReading(to *fact, sensor, format string) {
	if value, ok := r.value(sensor); ok {
		to.add(format, value)
	}
}

func (r *Report) facts() []string {
	return []string{
		r.boardFact().row("board"),
		r.systemFact().row("system"),
		r.clocksFact().row("clocks"),
		r.heatFact().row("heat"),
		r.supplyFact().row("supply"),
		r.freeFact().row("free"),
	}
}

func (r *Report) boardFact() fact {
	if r.Board == nil {
		return nil
	}
	return fact{cmp.Or(r.Board.Board.Model, r.Board.Board.Family, "not a Jetson")}
}

func (r *Report) systemFact() (f fact) {
	addKnown := func(name, value string) {
		if value != "" {
			f.add("%s %s", name, value)
		}
	}
	if inv := r.Board; inv != nil {
		addKnown("JetPack", inv.Board.JetPack)
		addKnown("L4T", inv.Board.L4T)
		addKnown("power mode", inv.PowerMode)
	}
	if d := r.Driver; d != nil {
		addKnown("CUDA driver", d.CUDA)
		if d.CUDA == "" && d.Error == "" {
			f.add("no CUDA driver")
		}
	}
	return f
}

func (r *Report) clocksFact() (f fact) {
	if r.Board != nil && r.Board.Changed != nil && isAllPersisted(r.Board) {
		f.add("profile %s", r.Board.Persisted.Name()) // No finding names it.
	}
	r.addReading(&f, sensorname.GPUClock, "gpu %.0f MHz")
	r.addReading(&f, sensorname.MemoryClock, "memory %.0f MHz")
	// Only root can measure it.
	if mhz, measured := r.value("cpu0" + sensorname.ClockSuffix); measured {
		f.add("cpu %.0f MHz", mhz)
	} else {
		r.addReading(&f, "cpu0"+sensorname.RequestedSuffix, "cpu asked for %.0f MHz")
	}
	return f
}

func (r *Report) heatFact() (f fact) {
	if zones := r.readings(sensorname.TemperaturePrefix); len(zones) > 0 {
		hottest := slices.MaxFunc(zones, func(a, b inventory.Sensor) int { return cmp.Compare(*a.Value, *b.Value) })
		f.add("%.1f C at most (%s)", *hottest.Value, zoneName(hottest.Name))
		if hottest.Throttle > 0 {
			f.add("throttles at %g C", hottest.Throttle)
		}
	}
	r.addReading(&f, sensorname.FanDrive, "fan %.0f%%")
	r.addReading(&f, sensorname.FanSpeed, "%.0f rpm")
	return f
}

func (r *Report) supplyFact() (f fact) {
	r.addReading(&f, sensorname.SupplyVoltage, "%.2f V")
	r.addReading(&f, sensorname.TotalPower, "%.1f W")
	if events, known := r.overCurrents(); known {
		f.add("%.0f over-current events", events)
	}
	return f
}

func (r *Report) freeFact() (f fact) {
	s := r.Storage
	if s == nil {
		return nil
	}
	if s.MemoryBytes > 0 {
		f.add("%s of memory", size(s.MemoryAvailable))
	}
	for _, d := range s.Disks {
		f.add("%s on %s", size(d.Free), d.Path)
	}
	return f
}

// ending says how the last boot ended, with a table of its last seconds.
func (r *Report) ending() []string {
	const label = "last boot"
	if r.Recorded == nil || r.Recorded.Error != "" || r.Recorded.Denied {
		return []string{fact{}.row(label)}
	}
	b := r.Recorded.LastBoot
	if b == nil {
		return []string{fact{"none is on record"}.row(label)}
	}
	how := "ended uncleanly"
	if b.Orderly {
		how = "stopped its agent in order"
	}
	text := fmt.Sprintf("%d %s, %v after it began", b.Boot, how, time.Duration(b.UpS)*time.Second)
	return append([]string{fact{text}.row(label)}, b.table()...)
}

// table is empty if none of its sensors was read.
func (b *LastBoot) table() []string {
	lines := slices.Concat(
		b.tableRow("volts", sensorname.SupplyVoltage, "%7.2f", slices.Min),
		b.tableRow("watts", sensorname.TotalPower, "%7.1f", slices.Max),
		b.tableRow("hottest C", sensorname.TemperaturePrefix, "%7.1f", slices.Max),
	)
	if len(lines) == 0 {
		return nil
	}
	head := fmt.Sprintf("  %-9s", "second")
	for second := range shownSeconds {
		head += fmt.Sprintf("%7d", second+1-shownSeconds)
	}
	return slices.Insert(lines, 0, head)
}

// tableRow gives one line, with the worst value that some sensors had in each second, or no line if they had none.
func (b *LastBoot) tableRow(label, prefix, format string, worst func([]float64) float64) []string {
	line := fmt.Sprintf("  %-9s", label)
	known := false
	for _, values := range b.bySecond(prefix) {
		if len(values) == 0 {
			line += fmt.Sprintf("%7s", "-")
			continue
		}
		line += fmt.Sprintf(format, worst(values))
		known = true
	}
	if !known {
		return nil
	}
	return []string{line}
}

// bySecond sorts the last readings of some sensors by the second that they are nearest to.
func (b *LastBoot) bySecond(prefix string) (seconds [shownSeconds][]float64) {
	for i := range seconds {
		before := float64(shownSeconds - 1 - i)
		distance := func(r Reading) float64 { return math.Abs(r.BeforeS - before) }
		// One round of readings may lie in two seconds. A sensor that a second lacks lends it the nearest reading,
		// since the hottest of the cooler zones is not the hottest.
		var lent []float64
		for name, readings := range b.Final {
			if !strings.HasPrefix(name, prefix) || len(readings) == 0 {
				continue
			}
			earlier := len(seconds[i])
			for _, reading := range readings {
				if math.Round(reading.BeforeS) == before {
					seconds[i] = append(seconds[i], reading.Value)
				}
			}
			nearest := slices.MinFunc(readings, func(a, b Reading) int { return cmp.Compare(distance(a), distance(b)) })
			if len(seconds[i]) == earlier && distance(nearest) < 1 {
				lent = append(lent, nearest.Value)
			}
		}
		if len(seconds[i]) > 0 {
			seconds[i] = append(seconds[i], lent...)
		}
	}
	return seconds
}
