package pipeline

import (
	"errors"
	"fmt"
	"time"
	"unsafe"

	"jetlag/cudaops"
	"jetlag/internal/sys/kernels"
	"jetlag/internal/sys/mono"
)

const (
	// lease is how long a launch of the resident kernel lives, well inside any GPU's watchdog.
	lease = time.Second
	// renewal is the age at which it is relaunched between frames. A sleep may follow, and still end within the lease.
	renewal = lease - 2*longestSleep
	// maxRelaunches is how often the kernel is launched again for one frame before that fails.
	maxRelaunches = 3
)

// Each bell and each receipt costs the host a cache miss, but more bells start the GPU sooner, and
// more blocks fit the flow faster. docs/performance.md has the measurements.
const (
	residentBlocks = 40
	blocksPerBell  = 4
)

// mailbox is the mapped memory through which the host and the resident kernel talk.
type mailbox struct {
	bells    [maxResidentBlocks]bell        // Only the host writes these.
	receipts [maxResidentBlocks + 1]receipt // During a run, only the GPU writes these.
}

// residentEngine serves frames with a kernel that stays on the GPU. Each bell rings as soon as
// its slice is staged, so the GPU works while the host still copies, and each block posts a
// receipt of its own, so no block waits for another unless there is flow to fit. The list has a receipt too.
type residentEngine struct {
	*gpu
	kernel   *cudaops.Kernel
	bells    []bell
	receipts []receipt // one for each block, and with flow one more for the list
	format   narrowFormat
	running  bool
	launched time.Duration
}

func newResidentEngine(g *gpu) (engine, error) {
	if g.timer.Tick == 0 {
		return nil, fmt.Errorf("%w: this GPU's timer stands still, so a resident kernel could not bound its life",
			errors.ErrUnsupported)
	}
	memory, buffer, err := g.context.AllocMapped(int(unsafe.Sizeof(mailbox{})))
	if err != nil {
		return nil, err
	}
	// With a multiprocessor each, all blocks are sure to run at once.
	blocks := min(max(g.context.Device().Multiprocessors, 1), residentBlocks)
	mail := kernels.View[mailbox](memory)
	e := &residentEngine{
		gpu:      g,
		bells:    mail.bells[:ceilDiv(blocks, blocksPerBell)],
		receipts: mail.receipts[:blocks+int(g.job.withFlow)],
		format:   newNarrowFormat(g.job.width, g.job.height),
	}
	g.job.blocks = uint32(blocks)
	g.job.blocksPerBell = blocksPerBell
	g.job.lease = g.timer.Ticks(lease)
	g.job.xBits = e.format.xBits
	g.job.yBits = e.format.yBits
	g.job.bells = buffer.Pointer()
	g.job.receipts = buffer.From(int(unsafe.Offsetof(mail.receipts))).Pointer()
	e.kernel, err = kernels.Find(g.context, "resident", &g.job)
	return e, err
}

func (e *residentEngine) process(in Input, f *Frame) error {
	f.Host.Start = mono.Now()
	e.setHeader(in, f.Stamped)
	e.stage(in.Events)
	f.Host.Staged = mono.Now()
	f.Host.Submitted = f.Host.Staged

	if err := e.collect(f); err != nil {
		return err
	}
	f.Host.Done = mono.Now()

	if f.Stamped {
		ticks, err := e.awaitTicks()
		if err != nil {
			return err
		}
		span := e.timer.Duration(ticks)
		f.Device = DeviceTimes{Span: span, Running: span, CopyIn: -1, Kernels: -1, CopyOut: -1}
	}
	e.job.header.frame++
	return nil
}

// stage hands the events over, bell by bell.
func (e *residentEngine) stage(events []Event) {
	h := &e.job.header
	perBell := chunkFor(len(events), int(e.job.blocks)) * blocksPerBell
	narrow := true
	for i := range e.bells {
		from := min(i*perBell, len(events))
		to := e.staging[from*eventSize:]
		part := events[from:min(from+perBell, len(events))]
		// If one slice does not fit the narrow format, the frame's later ones are unlikely to.
		narrow = narrow && e.format.pack(to, part)
		if !narrow {
			copy(to, eventBytes(part))
		}
		countAndFlags := h.count | h.timed*bellTimed | boolWord(narrow)*bellNarrow
		message := quad{uint32(h.origin), uint32(h.origin >> 32), countAndFlags}
		message[3] = message.seal(h.frame)
		kernels.Fence()
		e.bells[i].message = message
	}
	kernels.Fence()
}

// collect waits for the frame's result. The slices' receipts come in while the GPU still fits the flow.
func (e *residentEngine) collect(f *Frame) error {
	f.Digest = mix(e.job.header.frame)
	for i := range e.job.blocks {
		digest, outside, err := e.awaitSealed(&e.receipts[i].message)
		if err != nil {
			return err
		}
		f.Digest += digest
		f.Outside += int(outside)
	}
	if e.job.withFlow == 0 {
		return nil
	}
	digest, length, err := e.awaitSealed(&e.receipts[e.job.blocks].message)
	if err != nil {
		return err
	}
	// No fence keeps the receipt from overtaking the list, so the list is read until it has the receipt's digest.
	return e.await(func() bool {
		f.Flow = e.takeList(length)
		return digestOf(f.Flow) == digest
	})
}

// awaitTicks returns the time from the first block's start to the last one's end.
func (e *residentEngine) awaitTicks() (uint32, error) {
	var base uint32
	var first, last int32
	for i := range e.receipts {
		began, ended, err := e.awaitSealed(&e.receipts[i].times)
		if err != nil {
			return 0, err
		}
		if i == 0 {
			base = began
		}
		first = min(first, int32(began-base))
		last = max(last, int32(ended-base))
	}
	return uint32(last - first), nil
}

// awaitSealed returns the two words that the GPU posts in a quad for this frame.
func (e *residentEngine) awaitSealed(posted *quad) (first, second uint32, err error) {
	var got quad
	err = e.await(func() bool {
		for i := range got {
			got[i] = kernels.Load(&posted[i])
		}
		return got[3] == got.seal(e.job.header.frame)
	})
	return got[0], got[1], err
}

func (e *residentEngine) await(arrived func() bool) error {
	for launches := 0; !e.poller.Until(e.launched+lease, arrived); launches++ {
		// The host was stalled past the lease, or the kernel has faulted. The bells keep ringing for a new launch.
		if err := e.stream.Synchronize(); err != nil {
			return err
		}
		if launches == maxRelaunches {
			return errors.New("the resident kernel does not answer its doorbell: use submit stream or graph")
		}
		if err := e.launch(); err != nil {
			return err
		}
	}
	return nil
}

func (e *residentEngine) launch() error {
	e.running = true
	e.launched = mono.Now()
	e.job.launch++
	return e.stream.Launch(e.kernel, int(e.job.blocks), kernels.Threads)
}

// maintain also renews the kernel's lease, while no frame waits for it.
func (e *residentEngine) maintain() error {
	e.reclaimStaging()
	if e.running && mono.Now()-e.launched < renewal {
		return nil
	}
	if err := e.quiesce(); err != nil {
		return err
	}
	return e.launch()
}

func (e *residentEngine) quiesce() error {
	if !e.running {
		return nil
	}
	e.running = false
	e.ringAll(e.job.header.frame, bellQuit)
	return e.stream.Synchronize()
}

func (e *residentEngine) ringAll(frame, flags uint32) {
	message := quad{0: e.job.launch, 2: flags}
	message[3] = message.seal(frame)
	for i := range e.bells {
		e.bells[i].message = message
	}
	kernels.Fence()
}

func (e *residentEngine) reset() error {
	e.ringAll(^uint32(0), 0)
	stale := e.bells[0].message // sealed for a frame before the first
	for i := range e.receipts {
		e.receipts[i] = receipt{message: stale, times: stale}
	}
	return e.gpu.reset()
}
