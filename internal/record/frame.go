package record

import "time"

//msgp:ignore Frame Figure Flags

// Frame is one sample. Its spans follow the table in docs/figures.md.
type Frame struct {
	Index          int64
	Warmup         bool
	Flags          Flags
	Events, Excess int64

	Due        time.Duration // since the manifest's origin
	Wake, Work time.Duration

	Split         bool // whether Work is split into Stage, Submit and the wait
	Stage, Submit time.Duration

	// These hold only in a stamped frame. All but Device are negative where they were not measured.
	Device, CopyIn, Kernels, CopyOut, Running time.Duration

	// These hold only in a watched program's frame, whose Wake is zero unless it began late.
	// What its calls leave of Work is host code.
	Series                    int
	Launch, Copy, Alloc, Wait time.Duration
	Missing                   int64 // periods with no frame, just before this one
	Bytes                     int64 // copied to the GPU

	// These hold only in a probe. A ClockMHz of zero was not measured.
	Case     int
	CPU      time.Duration
	ClockMHz int64
}

// Flags say what is special about a frame.
type Flags byte

// The labels.
const (
	Miss      Flags = 1 << iota // it ended after its budget, judged before any rounding
	Starved                     // its events were not decoded when it was due
	Stamped                     // the GPU stamped it, which took time
	Throttled                   // the GPU ran below 90% of its rated clock
	Wrong                       // in a probe, its result differed from the CPU's; a run learns that too late for a label
	Slow                        // a watched frame's own work outlasted the budget
	Unsplit                     // a watched frame crossed threads or overlapped another, so its parts are not known
	// ImplicitSync says that a third of a watched frame went in calls that wait for the whole GPU.
	ImplicitSync
)

// AllFlags lists each label.
var AllFlags = []Flags{Miss, Starved, Stamped, Throttled, Wrong, Slow, Unsplit, ImplicitSync}

// String returns the name of a single label.
func (l Flags) String() string {
	return map[Flags]string{
		Miss: "miss", Starved: "starved", Stamped: "stamped", Throttled: "throttled", Wrong: "wrong", Slow: "slow", Unsplit: "unsplit",
		ImplicitSync: "implicit_sync",
	}[l]
}

// Has reports whether the frame has a label.
func (f *Frame) Has(label Flags) bool { return f.Flags&label != 0 }

// Latency returns its end_to_end.
func (f *Frame) Latency() time.Duration { return f.Wake + f.Work }

// End returns when it ended, since the manifest's origin.
func (f *Frame) End() time.Duration { return f.Due + f.Latency() }

// Figure is one of the spans that a frame may have.
type Figure int

// The figures, in the order of reports.
const (
	EndToEnd Figure = iota
	Wake
	Work
	Stage
	Submit
	HostCode
	Launch
	Copy
	Alloc
	Wait
	Device
	CopyIn
	Kernels
	Running
	CopyOut
	Overhead
	FigureCount
)

// Stages add up to end_to_end, in the order of a frame. Work stands for itself only where it is not split.
var Stages = [...]Figure{Wake, Work, Stage, Submit, HostCode, Launch, Copy, Alloc, Wait}

var figureNames = [FigureCount]string{
	"end_to_end", "wake", "work", "stage", "submit", "host", "launch", "copy", "alloc", "wait",
	"device", "copy_in", "kernels", "running", "copy_out", "overhead",
}

// String returns the figure's name in JSON and CSV.
func (f Figure) String() string { return figureNames[f] }

// Figures returns all of a frame's figures. One that was not measured is negative.
func (f *Frame) Figures() [FigureCount]time.Duration {
	v := [FigureCount]time.Duration{f.Latency(), f.Wake, f.Work, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1}
	if f.Series > 0 {
		f.addWatched(&v)
		return v
	}
	if f.Split {
		v[Stage], v[Submit], v[Wait] = f.Stage, f.Submit, f.Work-f.Stage-f.Submit
	}
	if f.Has(Stamped) {
		v[CopyIn], v[Kernels], v[Running], v[CopyOut] = f.CopyIn, f.Kernels, f.Running, f.CopyOut
		v[Device] = f.Device
		v[Overhead] = max(f.Work-f.Stage-v[Device], 0)
	}
	return v
}

func (f *Frame) addWatched(v *[FigureCount]time.Duration) {
	if f.Wake == 0 {
		v[Wake] = -1 // only the program knows when an on-time frame was due
	}
	if f.Has(Unsplit) {
		return
	}
	v[Launch], v[Copy], v[Alloc], v[Wait] = f.Launch, f.Copy, f.Alloc, f.Wait
	v[HostCode] = max(f.Work-f.Launch-f.Copy-f.Alloc-f.Wait, 0)
	if f.Has(Stamped) {
		v[Device], v[Overhead] = f.Device, max(f.Launch+f.Copy+f.Wait-f.Device, 0)
	}
}

// Microseconds converts a span to the unit of reports.
func Microseconds(d time.Duration) float64 { return float64(d) / 1e3 }
