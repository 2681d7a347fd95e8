package preload

import (
	"time"

	"jetlag/internal/measure/watch/calls"
	runfile "jetlag/internal/record"
)

// decoder checks a ring's records and turns them into calls. It keeps what earlier records have told.
type decoder struct {
	process          *calls.Process
	threadIDs        *threadIDs
	functions        []string
	processEndpoints endpoints
	opened           time.Duration

	thread  *calls.Thread // nil between an exit and a birth
	lastEnd time.Duration
	context uint64
	names   [nameSlots]string
	kernels [nameSlots]string // the names demangled, once a launch has used them
	text    []byte            // the parts of a name so far
	call    calls.Call

	endpoints endpoints       // those that this ring has been told of
	running   *calls.Endpoint // whose callback the thread is in
}

const (
	mostTextParts = 4
	mostBytes     = 1 << 48
	mostTID       = 1<<22 - 1
	longestDevice = time.Hour
	// writtenFlags are those that the stand-in sets.
	writtenFlags = calls.Unfinished - 1
)

func isText(part *record) bool {
	return part.kind == kindText && part.name > 0 && part.name < nameSlots && part.flags < mostTextParts
}

func (d *decoder) addText(part *record) {
	d.text = append(d.text[:min(len(d.text), int(part.flags)*textPart)], part.text()...)
	d.names[part.name] = printable(d.text)
	d.kernels[part.name] = ""
}

// kernelIn demangles the name in a slot only once, however often the kernel is launched.
func (d *decoder) kernelIn(slot uint16) string {
	if d.kernels[slot] == "" {
		d.kernels[slot] = kernelName(d.names[slot])
	}
	return d.kernels[slot]
}

// instant returns a call that takes no time.
func instant(thread *calls.Thread, kind calls.Kind, at time.Duration) calls.Call {
	return calls.Call{Thread: thread, Kind: kind, Start: at, End: at, CPU: -1, CPUBefore: -1, Device: -1}
}

func (d *decoder) beginThread(birth *record) *calls.Call {
	const longestName = 16
	name := d.names[birth.name]
	name = printable([]byte(name[:min(len(name), longestName)]))
	d.thread = &calls.Thread{Process: d.process, TID: d.threadIDs.here(int(birth.object & mostTID)), Name: name}
	d.running = nil
	d.lastEnd = max(time.Duration(birth.start), d.opened)
	d.call = instant(d.thread, calls.Birth, d.lastEnd)
	d.call.At = d.lastEnd
	return &d.call
}

func (d *decoder) plausible(c *record, now time.Duration) bool {
	kind := calls.Kind(c.kind)
	known := isCall(c) && kind != calls.Birth && int(c.api) < len(d.functions) && c.name < nameSlots
	inOrder := d.thread != nil && int64(d.lastEnd) <= c.start && c.start <= c.end && c.end <= int64(now)
	switch {
	case !known || !inOrder:
		return false
	case kind == calls.Block:
		return c.on >= uint16(runfile.BlockedSleep) && c.on <= uint16(runfile.BlockedJoin)
	case kind >= calls.Invoke && kind <= calls.Deliver:
		return d.plausibleROS(c)
	case kind == calls.Stamped:
		return c.amount >= int64(d.opened) && c.amount <= c.end
	default:
		return c.amount >= 0 && c.amount < mostBytes
	}
}

// decode takes a plausible record. The call is reused.
func (d *decoder) decode(c *record, context uint64) *calls.Call {
	start := time.Duration(c.start)
	end := time.Duration(c.end)
	gap := start - d.lastEnd
	d.call = calls.Call{
		Thread:    d.thread,
		Kind:      calls.Kind(c.kind),
		Flags:     calls.Flags(c.flags) & writtenFlags,
		Name:      d.names[c.name],
		Start:     start,
		End:       end,
		Held:      min(time.Duration(c.held), gap),
		Object:    c.object,
		CPU:       within(c.cpu, end-start),
		CPUBefore: within(c.cpuBefore, gap),
		Preempted: c.flags&preempted != 0,
		Faulted:   c.flags&faulted != 0,
		Device:    -1,
	}
	switch call := &d.call; {
	case call.IsDrivers():
		d.decodeDrivers(c, context)
	case call.IsROS():
		d.decodeROS(c)
	case call.Kind == calls.Block:
		call.API = d.functions[c.api]
		call.On = runfile.BlockKind(c.on)
		call.Site = uint32(c.stream)
		call.Waker = d.threadIDs.here(int(c.stream >> 32 & mostTID))
		if call.On == runfile.BlockedSleep {
			call.At = time.Duration(max(c.amount, 0))
		} else {
			call.Origin = d.threadIDs.here(int(c.amount & mostTID))
			call.Queue = uint32(c.amount >> 32)
		}
	case (call.Kind == calls.RangeBegin || call.Kind == calls.Mark) && c.on != 0:
		call.Key = int64(c.stream)
		call.HasPayload = true
	case call.Kind == calls.Stamp:
		call.Stream = c.stream
	case call.Kind == calls.Stamped:
		call.Stream = c.stream
		call.At = time.Duration(c.amount)
	}
	return &d.call
}

func (d *decoder) decodeDrivers(c *record, context uint64) {
	call := &d.call
	call.API = d.functions[c.api]
	call.Bytes = c.amount
	call.Stream = c.stream
	if call.Stream <= calls.PerThreadStream || call.Kind == calls.NewStream {
		call.Context = context
	}
	if call.Kind == calls.Launch {
		call.Name = d.kernelIn(c.name)
	}
	if device := float64(c.deviceMS) * float64(time.Millisecond); device >= 0 && device < float64(longestDevice) {
		call.Device = time.Duration(device)
	}
}

// within returns a part of a span, or -1 if it was not measured or cannot be true.
func within(part float32, whole time.Duration) time.Duration {
	// Rounding may have made the part a little larger than the whole.
	if part >= 0 && part <= float32(whole) {
		return min(time.Duration(part), whole)
	}
	return -1
}
