package preload

import (
	"strings"
	"time"

	"jetlag/internal/measure/watch/calls"
	"jetlag/internal/sys/mono"
)

// reader turns one thread's records into calls. The program can write anything into the ring at
// any moment, so each value is copied before it is checked, and all of the reader's tables are fixed.
type reader struct {
	ring     *ring
	paged    bool // its memory has been allocated
	position uint32
	thread   *calls.Thread
	lastEnd  time.Duration
	names    [nameSlots]string
	kernels  [nameSlots]string // the names demangled, once a launch has used them
	text     []byte            // the parts of a name so far
	call     calls.Call

	dropped, droppedBeforeCall wrappingCounter
	unreadable                 int64 // records since the last call that made no sense
	lost                       int64 // since it was last taken
}

const (
	mostTextParts = 4
	mostBytes     = 1 << 48
	longestDevice = time.Hour
)

// drain delivers the calls that are ready. With all, it also delivers those that are held back.
func (r *reader) drain(all bool, deliver func(*calls.Call)) {
	end := r.ring.ready.Load()
	if all {
		end = r.ring.written.Load()
	}
	now := mono.Now()
	// A counter that is out of range is put right by the thread's next call.
	if end-r.position <= capacity {
		for ; r.position != end; r.position++ {
			next := r.ring.records[r.position%capacity]
			r.ring.read.Store(r.position)
			switch {
			case isText(&next):
				r.addText(&next)
			case r.plausible(&next, now):
				deliver(r.decode(&next))
			default:
				r.unreadable++
				r.lost++
			}
		}
	}
	r.ring.read.Store(r.position)
	r.lost += r.dropped.advance(r.ring.dropped.Load())
}

func isText(part *record) bool {
	return part.kind == kindText && part.name > 0 && part.name < nameSlots && part.flags < mostTextParts
}

func (r *reader) addText(part *record) {
	r.text = append(r.text[:min(len(r.text), int(part.flags)*textPart)], part.text()...)
	r.names[part.name] = printable(r.text)
	r.kernels[part.name] = ""
}

// kernelIn demangles the name in a slot only once, however often the kernel is launched.
func (r *reader) kernelIn(slot uint16) string {
	if r.kernels[slot] == "" {
		r.kernels[slot] = kernelName(r.names[slot])
	}
	return r.kernels[slot]
}

func (r *reader) plausible(c *record, now time.Duration) bool {
	known := c.kind < uint8(calls.Exit) && c.api < nameSlots && c.name < nameSlots
	inOrder := int64(r.lastEnd) <= c.start && c.start <= c.end && c.end <= int64(now)
	return known && inOrder && c.bytes >= 0 && c.bytes < mostBytes
}

func (r *reader) decode(c *record) *calls.Call {
	if r.thread == nil {
		r.thread = r.ring.thread()
	}
	start := time.Duration(c.start)
	end := time.Duration(c.end)
	gap := start - r.lastEnd
	api, _, _ := strings.Cut(r.names[c.api], "_")
	r.call = calls.Call{
		Thread:    r.thread,
		Kind:      calls.Kind(c.kind),
		Flags:     calls.Flags(c.flags),
		API:       api,
		Name:      r.names[c.name],
		Start:     start,
		End:       end,
		Held:      min(time.Duration(c.held), gap),
		Bytes:     c.bytes,
		Object:    c.object,
		CPU:       within(c.cpu, end-start),
		CPUBefore: within(c.cpuBefore, gap),
		Device:    -1,
		Dropped:   r.takeDropped(c.dropped),
	}
	if c.cpuBefore >= preempted-1 { // the mark may have been added to -1, an unknown time
		r.call.Preempted = true
		r.call.CPUBefore = within(c.cpuBefore-preempted, gap)
	}
	if r.call.Kind == calls.Launch {
		r.call.Name = r.kernelIn(c.name)
	}
	if device := float64(c.deviceMS) * float64(time.Millisecond); device >= 0 && device < float64(longestDevice) {
		r.call.Device = time.Duration(device)
	}
	// After a loss, the CPU time covers only the gap since the last of the lost calls.
	if r.call.Dropped > 0 {
		r.call.CPUBefore = -1
	}
	r.lastEnd = end
	return &r.call
}

// within returns a part of a span, or -1 if it was not measured or cannot be true.
func within(part int64, whole time.Duration) time.Duration {
	if part < 0 || part > int64(whole) {
		return -1
	}
	return time.Duration(part)
}

func (r *reader) takeDropped(counter uint32) int64 {
	dropped := r.unreadable + r.droppedBeforeCall.advance(counter)
	r.unreadable = 0
	return dropped
}

// finish delivers the thread's exit, at the end of its last call, and empties the ring for another thread.
func (r *reader) finish(deliver func(*calls.Call)) {
	if r.thread != nil {
		r.call = calls.Call{
			Thread: r.thread, Kind: calls.Exit, Start: r.lastEnd, End: r.lastEnd, CPU: -1, CPUBefore: -1, Device: -1,
			Dropped: r.takeDropped(r.dropped.seen),
		}
		deliver(&r.call)
	}
	r.ring.written.Store(0)
	r.ring.ready.Store(0)
	r.ring.dropped.Store(0)
	r.ring.read.Store(0)
	r.ring.identity = identity{}
}
