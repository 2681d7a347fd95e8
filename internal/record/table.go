package record

import "time"

// Table has an entry for each number that a run file stores of a frame, in the file's order. Encoding, decoding,
// checking and the CSV all follow it, so a new field of [Frame] needs an entry here and nothing else.
var Table = [...]Column{
	count("events", func(f *Frame) *int64 { return &f.Events }),
	count("excess", func(f *Frame) *int64 { return &f.Excess }).headed("excess_events"),
	instant("due", func(f *Frame) *time.Duration { return &f.Due }),
	span("wake", func(f *Frame) *time.Duration { return &f.Wake }),
	span("work", func(f *Frame) *time.Duration { return &f.Work }).after("wake"),

	span("stage", func(f *Frame) *time.Duration { return &f.Stage }).after("wake").inAll(isSplit),
	span("submit", func(f *Frame) *time.Duration { return &f.Submit }).after("stage").inAll(isSplit),

	span("input_age", func(f *Frame) *time.Duration { return &f.InputAge }).inSome(isLive),
	span("input_lump", func(f *Frame) *time.Duration { return &f.InputLump }).inSome(isLive).shownIf(isAged),

	span("cpu", func(f *Frame) *time.Duration { return &f.CPU }).inSome(inProbe),
	count("clock_mhz", func(f *Frame) *int64 { return &f.ClockMHz }).inSome(inProbe).shownIf(hasClock),

	span("launch", func(f *Frame) *time.Duration { return &f.Launch }).after("wake").inAll(isWatched),
	span("copy", func(f *Frame) *time.Duration { return &f.Copy }).after("launch").inAll(isWatched),
	span("alloc", func(f *Frame) *time.Duration { return &f.Alloc }).after("copy").inAll(isWatched),
	span("wait", func(f *Frame) *time.Duration { return &f.Wait }).after("alloc").inAll(isWatched),
	count("missing", func(f *Frame) *int64 { return &f.Missing }).inAll(isWatched),
	count("bytes", func(f *Frame) *int64 { return &f.Bytes }).inSome(isWatched).shownIf(hasUpload),
	span("blocked", func(f *Frame) *time.Duration { return &f.Blocked }).after("wait").inSome(isWatched),
	count("blocked_on", func(f *Frame) *int64 { return (*int64)(&f.BlockedOn) }).inSome(isWatched).shownIf(wasBlocked),
	span("sync_cost", func(f *Frame) *time.Duration { return &f.SyncCost }).inSome(isWatched),

	span("device", func(f *Frame) *time.Duration { return &f.Device }).inAllStamped(lacksKernels),
	span("copy_in", func(f *Frame) *time.Duration { return &f.CopyIn }).after("device").inSomeStamped(),
	span("kernels", func(f *Frame) *time.Duration { return &f.Kernels }).after("copy_in").inSomeStamped(),
	span("copy_out", func(f *Frame) *time.Duration { return &f.CopyOut }).after("kernels").inSomeStamped(),
	span("running", func(f *Frame) *time.Duration { return &f.Running }).inSomeStamped(),
}

func always(*Frame) bool       { return true }
func isSplit(f *Frame) bool    { return f.Split }
func isLive(f *Frame) bool     { return f.Has(Live) }
func isAged(f *Frame) bool     { return f.Has(Aged) }
func isPlain(f *Frame) bool    { return f.Kind() == PlainRun }
func inProbe(f *Frame) bool    { return f.Kind() == ProbeRun }
func isWatched(f *Frame) bool  { return f.Kind() == WatchRun }
func wasBlocked(f *Frame) bool { return f.BlockedOn != NotBlocked }
func hasUpload(f *Frame) bool  { return f.Bytes > 0 }
func hasClock(f *Frame) bool   { return f.ClockMHz > 0 }

// lacksKernels reports whether the GPU's time is known only as a whole. Otherwise it is the sum of its parts.
func lacksKernels(f *Frame) bool { return f.Kernels < 0 }
