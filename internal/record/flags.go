package record

import "math/bits"

//msgp:ignore Flags flagInfo

// Flags say what is special about a frame. The run file and the manual call them labels.
type Flags uint16

// The flags. The file keeps the first eight under "labels", and any others under "more_labels".
const (
	Miss         Flags = 1 << iota // it ended after its budget, judged before any rounding
	Starved                        // its events were not decoded when it was due
	Stamped                        // the GPU stamped it, which took time
	Throttled                      // the GPU ran below 90% of its rated clock
	Wrong                          // in a probe, its result differed from the CPU's; a run learns that too late
	Slow                           // a watched frame's own work outlasted the budget
	Unsplit                        // a watched frame crossed threads or overlapped another, so its parts are not known
	ImplicitSync                   // a third of a watched frame went in calls that wait for the whole GPU
	Timed                          // an event showed when the GPU ended a watched frame, so its sync cost is known
	Restarted                      // a watched frame is the first since its series went on in another process
	Live                           // it held the events that had arrived from a live source when it was due
	Aged                           // it is live, and the age of its events is known
	LateInput                      // the source of a stream had stalled before it
)

type flagInfo struct {
	name   string
	judged func(*Frame) bool // whether the flag's absence from a frame means anything
}

// flagTable has an entry for each flag, in the order of their bits.
var flagTable = [...]flagInfo{
	{"miss", always},
	{"starved", always},
	{"stamped", always},
	{"throttled", hasClock},
	{"wrong", func(f *Frame) bool { return inProbe(f) && f.Events > 0 }},
	{"slow", isWatched},
	{"unsplit", isWatched},
	{"implicit_sync", isWatched},
	{"timed", isWatched},
	{"restarted", isWatched},
	{"live", isPlain},
	{"aged", isPlain},
	{"late_input", isPlain},
}

// AllFlags lists each flag.
var AllFlags = func() (all []Flags) {
	for bit := range flagTable {
		all = append(all, 1<<bit)
	}
	return all
}()

func (l Flags) info() *flagInfo { return &flagTable[bits.TrailingZeros16(uint16(l))] }

// String returns the name of one of [AllFlags].
func (l Flags) String() string { return l.info().name }

// Has reports whether the frame has a flag.
func (f *Frame) Has(flag Flags) bool { return f.Flags&flag != 0 }

// Judged reports whether anything looked at the frame for one of [AllFlags].
func (f *Frame) Judged(flag Flags) bool { return flag.info().judged(f) }
