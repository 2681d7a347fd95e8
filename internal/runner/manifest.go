package runner

import (
	"cmp"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v3/cpu"
	"github.com/shirou/gopsutil/v3/host"

	"jetlag/internal/mono"
	"jetlag/internal/record"
	"jetlag/internal/sample"
	"jetlag/internal/worker"
	"jetlag/pipeline"
)

const boundary = "from the frame being due, with its events decoded in host memory, to the host being able to read the result"

// newManifest fills in what is known before the worker starts.
func newManifest(o Options, plan worker.Plan) *record.Manifest {
	m := &record.Manifest{
		Command: "run", Version: o.Version, Boundary: boundary,
		Started: time.Now().UTC().Format(time.RFC3339), OriginNS: int64(cmp.Or(o.Origin, mono.Now())),
		PeriodUS: record.Microseconds(o.Pipeline.Period), BudgetUS: record.Microseconds(plan.Budget),
		MaxMiss: o.MaxMiss, ResolutionUS: record.Microseconds(o.Resolution), VerifyEvery: verifyEvery,
		Input: o.Input.description, Notes: append([]string(nil), o.Input.notes...),
		Requested: record.Thread(o.Pipeline.Thread), Host: describeHost(),
	}
	o.Telemetry.Describe(m)
	if plan.Frames != endless {
		m.PlannedFrames = plan.Frames
	}
	if o.Pipeline.Work == pipeline.Empty {
		m.VerifyEvery = 0
	} else if o.VerifyAll {
		m.VerifyEvery = 1
	}
	return m
}

// addSetup fills in what the worker found.
func addSetup(m *record.Manifest, s worker.Setup) {
	m.Probe = s.Probe
	m.Backend, m.Work, m.Pace, m.DeviceTime = string(s.Backend), string(s.Work), string(s.Pace), string(s.DeviceTime)
	m.MarginUS, m.Granted = record.Microseconds(s.Margin), record.Thread(s.Granted.Thread)
	if g := s.GPU; g != nil {
		if s.Probe == nil {
			m.Strategy = sample.Strategy(s.Strategy)
		}
		m.GPU = &record.GPU{
			Name: g.Name, Capability: g.Capability.String(), Multiprocessors: g.Multiprocessors, ClockMHz: g.ClockMHz, Integrated: g.Integrated,
			CUDA: g.CUDA.String(), Driver: firstLine("/etc/nv_tegra_release", "/sys/module/nvidia/version"),
			TimerStepNS: int64(g.Timer.Step), TimerTickNS: g.Timer.Tick,
		}
	}
	if s.NoDriver {
		m.Notes = append(m.Notes, "no NVIDIA driver is installed, so this run is on the CPU back end and says nothing about a GPU")
	}
	if m.Granted.Priority > 0 && m.Host.Cores == 1 {
		m.Notes = append(m.Notes, "the real-time loop shares its only core with the rest of jetlag, which it starves if it runs late")
	}
	if why := s.Granted.PriorityDenied; why != "" {
		m.Notes = append(m.Notes, "real-time priority was denied: "+why)
	}
	if why := s.Granted.LockMemoryDenied; why != "" {
		m.Notes = append(m.Notes, "locked memory was denied: "+why)
	}
}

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
