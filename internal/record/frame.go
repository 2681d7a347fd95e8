package record

import "time"

//msgp:ignore Frame Figure

// NotMeasured stands for a span that nothing measured. Any negative span means the same.
const NotMeasured time.Duration = -1

// Frame is one sample. Its spans follow the table in docs/reference/figures.md.
// A field is stored once it has an entry in [Table].
type Frame struct {
	Index          int64
	Warmup         bool
	Flags          Flags
	Events, Excess int64

	Due        time.Duration // since the manifest's origin
	Wake, Work time.Duration

	// These hold only in an aged frame. InputAge is how old the oldest of its events was when that arrived.
	// InputLump is for how long the source had been gathering them.
	InputAge, InputLump time.Duration

	Split         bool // whether Work is split into Stage, Submit and the wait
	Stage, Submit time.Duration

	// These hold only in a stamped frame. All but Device are negative where they were not measured.
	Device, CopyIn, Kernels, CopyOut, Running time.Duration

	// These hold only in a watched program's frame, whose Wake is zero unless it began late.
	// What its calls leave of Work is host code.
	Series                    int // from 1; a plain run is series 0
	Launch, Copy, Alloc, Wait time.Duration
	Missing                   int64 // periods with no frame, just before this one
	Bytes                     int64 // copied to the GPU
	// Blocked is the part of Work in which its threads waited for something other than the GPU.
	// BlockedOn is the kind of the longest such wait.
	Blocked   time.Duration
	BlockedOn BlockKind
	// SyncCost holds only in a timed frame. It is from the later of the GPU's end and the start of the frame's last
	// wait for it, to when that wait returned.
	SyncCost time.Duration

	// These hold only in a probe. A ClockMHz of zero was not measured.
	Case     int
	CPU      time.Duration
	ClockMHz int64
}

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
	Blocked
	Launch
	Copy
	Alloc
	Wait
	SyncCost
	Device
	CopyIn
	Kernels
	Running
	CopyOut
	Overhead
	InputAge
	FigureCount
)

// Stages add up to end_to_end, in the order of a frame. Work stands for itself only where it is not split.
var Stages = [...]Figure{Wake, Work, Stage, Submit, HostCode, Blocked, Launch, Copy, Alloc, Wait}

var figureNames = [FigureCount]string{
	EndToEnd: "end_to_end",
	Wake:     "wake",
	Work:     "work",
	Stage:    "stage",
	Submit:   "submit",
	HostCode: "host",
	Blocked:  "blocked",
	Launch:   "launch",
	Copy:     "copy",
	Alloc:    "alloc",
	Wait:     "wait",
	SyncCost: "sync_cost",
	Device:   "device",
	CopyIn:   "copy_in",
	Kernels:  "kernels",
	Running:  "running",
	CopyOut:  "copy_out",
	Overhead: "overhead",
	InputAge: "input_age",
}

// String returns the figure's name in JSON and CSV.
func (f Figure) String() string { return figureNames[f] }

// Figures returns all of a frame's figures. One that was not measured is negative.
func (f *Frame) Figures() [FigureCount]time.Duration {
	var figures [FigureCount]time.Duration
	var places [FigureCount]int
	for i := range figures {
		figures[i] = NotMeasured
		places[i] = i
	}
	f.putFigures(figureTable{cells: figures[:], next: &places})
	return figures
}

// putFigures puts each figure that the frame may have, once.
func (f *Frame) putFigures(v figureTable) {
	v.put(EndToEnd, f.Latency())
	v.put(Work, f.Work)
	if f.Kind() == WatchRun {
		f.putWatched(v)
		return
	}
	v.put(Wake, f.Wake)
	if f.Has(Aged) {
		v.put(InputAge, f.InputAge)
	}
	if f.Split {
		v.put(Stage, f.Stage)
		v.put(Submit, f.Submit)
		v.put(Wait, f.Work-f.Stage-f.Submit)
	}
	if f.Has(Stamped) {
		v.put(Device, f.Device)
		v.put(CopyIn, f.CopyIn)
		v.put(Kernels, f.Kernels)
		v.put(Running, f.Running)
		v.put(CopyOut, f.CopyOut)
		v.put(Overhead, max(f.Work-f.Stage-f.Device, 0))
	}
}

func (f *Frame) putWatched(v figureTable) {
	if f.Wake != 0 { // Only the program knows when an on-time frame was due.
		v.put(Wake, f.Wake)
	}
	if f.Has(Timed) {
		v.put(SyncCost, f.SyncCost)
	}
	if f.Has(Unsplit) {
		return
	}
	v.put(Launch, f.Launch)
	v.put(Copy, f.Copy)
	v.put(Alloc, f.Alloc)
	v.put(Wait, f.Wait)
	v.put(HostCode, max(f.Work-f.Launch-f.Copy-f.Alloc-f.Wait-f.Blocked, 0))
	if f.Blocked > 0 {
		v.put(Blocked, f.Blocked)
	}
	if f.Has(Stamped) {
		v.put(Device, f.Device)
		v.put(Overhead, max(f.Launch+f.Copy+f.Wait-f.Device, 0))
	}
}

// SetDevice gives a frame the GPU's time as a whole, with none of its parts. A negative span leaves it unstamped.
func (f *Frame) SetDevice(span time.Duration) {
	for i := range Table {
		if column := &Table[i]; column.need.perStamp() {
			*column.field(f) = int64(NotMeasured)
		}
	}
	f.Device = span
	if span >= 0 {
		f.Flags |= Stamped
	}
}

// Microseconds converts a span to the unit of reports.
func Microseconds(d time.Duration) float64 { return float64(d) / 1e3 }
