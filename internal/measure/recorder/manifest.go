package recorder

import (
	"cmp"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/host"

	"jetlag/internal/record"
	"jetlag/internal/sys/mono"
	"jetlag/profiles"
	"jetlag/tegra"
)

// NewManifest starts a manifest with the machine, and the state that it is in.
// Times will count from origin, on the monotonic clock.
func NewManifest(kind record.RunKind, o Options, origin time.Duration) *record.Manifest {
	m := &record.Manifest{
		Command:      kind.Command(),
		Version:      o.Version,
		Started:      time.Now().UTC().Format(time.RFC3339),
		OriginNS:     int64(origin),
		OriginUnixNS: unixNS(origin),
		Host:         describeHost(),
		MaxMiss:      o.MaxMiss,
		ResolutionUS: record.Microseconds(o.Resolution),
		TelemetryUS:  record.Microseconds(o.Telemetry.Interval),
		Profile:      o.Telemetry.Profile,
		Labels:       o.Labels,
	}
	m.Host.Name = cmp.Or(o.BoardName, m.Host.Name)
	if board := o.Telemetry.Board; board != nil {
		m.Host.Serial = board.Serial()
		m.Host.BootID = cmp.Or(board.BootID(), m.Host.BootID)
		m.Board = describeBoard(board)
		knobs, _ := board.Knobs() // those that could be found
		m.Clocks = describeKnobs(knobs)
	}
	return m
}

// unixNS returns a time of the monotonic clock by the machine's present date.
func unixNS(at time.Duration) (ns int64) {
	// The thread may be preempted between the two clocks, so the narrowest of a few brackets counts.
	narrowest := time.Duration(math.MaxInt64)
	for range 3 {
		before := mono.Now()
		date := time.Now().UnixNano()
		if width := mono.Now() - before; width < narrowest {
			narrowest = width
			ns = date - int64(before-at)
		}
	}
	return ns
}

// describeBoard returns nil for a machine that is no Jetson.
func describeBoard(board *tegra.Board) *record.Board {
	id := board.Identity()
	described := record.Board{Model: id.Model, Family: id.Family, L4T: id.L4T, JetPack: id.JetPack}
	if mode, ok := board.PowerMode(); ok {
		described.PowerMode = mode.Label()
	}
	if described == (record.Board{}) {
		return nil
	}
	return &described
}

// Driver returns the version of the NVIDIA driver, if that is known.
func Driver() string { return firstLine("/etc/nv_tegra_release", "/sys/module/nvidia/version") }

// describeHost leaves out what it cannot read.
func describeHost() record.Host {
	h := record.Host{Arch: runtime.GOARCH, Cores: runtime.NumCPU()}
	h.BootID = firstLine("/proc/sys/kernel/random/boot_id")
	h.Name, _ = os.Hostname()
	h.Kernel, _ = host.KernelVersion()
	if platform, _, version, err := host.PlatformInformation(); err == nil {
		h.OS = strings.TrimSpace(platform + " " + version)
	}
	if cores, _ := cpu.Info(); len(cores) > 0 {
		h.CPU = cpuName(cores[0])
	}
	return h
}

// cpuName also names the Arm cores that gopsutil does not know, such as Thor's.
func cpuName(core cpu.InfoStat) string {
	switch {
	case core.ModelName != "" && core.ModelName != "Undefined":
		return core.ModelName
	case core.VendorID == "ARM" && core.Model == "0xd83":
		return "Neoverse-V3AE"
	}
	return strings.TrimSpace(core.VendorID + " " + core.Model)
}

// firstLine returns the first line of the first file that can be read.
func firstLine(paths ...string) string {
	for _, path := range paths {
		if text, err := os.ReadFile(path); err == nil {
			line, _, _ := strings.Cut(string(text), "\n")
			return strings.Trim(line, "# ")
		}
	}
	return ""
}

// describeKnobs gives the CPU's many knobs one key for each kind, with their distinct settings.
func describeKnobs(knobs []*tegra.Knob) map[string]string {
	keys := map[tegra.Kind]string{tegra.CPUClock: "cpu", tegra.Governor: "cpu.governor", tegra.CPUIdle: "cpu.idle"}
	distinct := map[string][]string{}
	for _, k := range knobs {
		key := cmp.Or(keys[k.Kind], k.Name)
		now, err := k.Read()
		if err == nil && k.Kind != tegra.CoreParking && !slices.Contains(distinct[key], now.String()) {
			distinct[key] = append(distinct[key], now.String())
		}
	}
	words := map[string]string{}
	for key, list := range distinct {
		words[key] = strings.Join(list, " and ")
	}
	return words
}

// Profile returns a profile, and what it came to on the board, in the run file's terms.
func Profile(p profiles.Profile, plan profiles.Plan) *record.Profile {
	described := &record.Profile{Name: p.Name, TOML: string(p.TOML()), Knobs: len(plan.Changes)}
	for _, c := range plan.Changes {
		if c.To.Choice == "" {
			described.Requests = append(described.Requests, Request(c))
		}
	}
	return described
}

// InForce returns the profile that a board is under, however it was applied, or nil.
func InForce(board profiles.Controller) *record.Profile {
	name, knobs := board.InForce()
	if name == "" {
		return nil
	}
	return &record.Profile{Name: name, Knobs: knobs}
}

// Request returns what a change asks of its clock.
func Request(c profiles.Change) record.Request {
	// "max" keeps an owner's limit that lies between two steps, and devfreq rounds that up.
	reached := func(limit tegra.Hertz) float64 {
		if i, _ := slices.BinarySearch(c.Knob.Steps, limit); limit > 0 && i < len(c.Knob.Steps) {
			return c.Knob.Steps[i].MHz()
		}
		return limit.MHz()
	}
	return record.Request{Clock: c.Knob.Name, MinMHz: reached(c.To.Min), MaxMHz: reached(c.To.Max)}
}
