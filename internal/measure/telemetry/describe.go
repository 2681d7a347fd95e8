package telemetry

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/host"

	"jetlag/internal/record"
	"jetlag/profiles"
	"jetlag/tegra"
)

// NewManifest starts a manifest with the machine, and the state that it is in. Times will count from origin.
func NewManifest(o Options, origin time.Duration) *record.Manifest {
	m := &record.Manifest{
		Started: time.Now().UTC().Format(time.RFC3339), OriginNS: int64(origin), Host: describeHost(),
		TelemetryUS: record.Microseconds(o.Interval), Profile: o.Profile,
	}
	if o.Board == nil {
		return m
	}
	id := o.Board.Identity()
	board := record.Board{Model: id.Model, Family: id.Family, L4T: id.L4T, JetPack: id.JetPack}
	if mode, ok := o.Board.PowerMode(); ok {
		board.PowerMode = mode.Label()
	}
	if board != (record.Board{}) {
		m.Board = &board
	}
	knobs, _ := o.Board.Knobs()
	m.Clocks = settings(knobs)
	return m
}

// Driver returns the version of the NVIDIA driver, if that is known.
func Driver() string { return firstLine("/etc/nv_tegra_release", "/sys/module/nvidia/version") }

// describeHost leaves out what it cannot read.
func describeHost() record.Host {
	h := record.Host{Arch: runtime.GOARCH, Cores: runtime.NumCPU(), BootID: firstLine("/proc/sys/kernel/random/boot_id")}
	h.Name, _ = os.Hostname()
	h.Kernel, _ = host.KernelVersion()
	if platform, _, version, err := host.PlatformInformation(); err == nil {
		h.OS = strings.TrimSpace(platform + " " + version)
	}
	if cores, _ := cpu.Info(); len(cores) > 0 {
		h.CPU = cores[0].ModelName
	}
	return h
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

// settings gives the CPU's many knobs one key for each kind, with their distinct settings.
func settings(knobs []*tegra.Knob) map[string]string {
	keys := map[tegra.Kind]string{tegra.CPUClock: "cpu", tegra.Governor: "cpu.governor", tegra.CPUIdle: "cpu.idle"}
	distinct := map[string][]string{}
	for _, k := range knobs {
		key := cmp.Or(keys[k.Kind], k.Name)
		if now, err := k.Read(); err == nil && k.Kind != tegra.CoreParking && !slices.Contains(distinct[key], now.String()) {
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

// Request returns what a change asks of its clock.
func Request(c profiles.Change) record.Request {
	return record.Request{Clock: c.Knob.Name, MinMHz: c.To.Min.MHz(), MaxMHz: c.To.Max.MHz()}
}
