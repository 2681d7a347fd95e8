package recordtest

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/record"
)

// A Stack is a watched robot of four ROS 2 nodes, each in its own process. /camera publishes an image 25 times a
// second, which /detector, /planner and /controller turn into a command in 30 to 34 ms. Each node takes its messages
// in order, so a slow one fills its own queue. The chain is camera-to-command, with a budget of 80 ms, and the
// pipelines have none. The zero value runs for 20 seconds with no fault.
type Stack struct {
	Messages int
	Budget   time.Duration
	// Unnamed leaves out the budgets file, so that the chain is one that was found.
	Unnamed bool
	// Extra is added to the time of a message in a hop. Its Hop is ignored.
	Extra func(message, hop int) record.Passage
	// Drops says whether a hop's queue loses a message.
	Drops func(message, hop int) bool
	// Rival adds a fifth node, /segnet, which is on the GPU whenever a hop has extra time there.
	Rival bool
	// Neighbour adds /logger to the process of /planner. It runs whenever that has extra time in its queue.
	Neighbour bool
}

// The hops of a [Stack].
const (
	Detector = iota
	Planner
	Controller
)

// StackPeriod is the time from one image of a [Stack] to the next.
const StackPeriod = 40 * time.Millisecond

const (
	cameraSeries    = 1
	rivalSeries     = 5
	neighbourSeries = 6
)

var (
	stackNodes = []string{"/camera", "/detector", "/planner", "/controller", "/segnet", "/logger"}
	stackHops  = []record.Hop{
		{Name: "/detector", Input: "/camera/image_raw", Output: "/detections", Depth: 0, Series: 2},
		{Name: "/planner", Input: "/detections", Output: "/plan", Depth: 1, Series: 3},
		{Name: "/controller", Input: "/plan", Output: "/cmd_vel", Depth: 2, Series: 4, Assumed: true},
	}
	stackPassages = []record.Passage{
		{Hop: Detector, Queue: time.Millisecond, Host: 3 * time.Millisecond, GPU: 15 * time.Millisecond},
		{Hop: Planner, Queue: 200 * time.Microsecond, Host: 6 * time.Millisecond},
		{Hop: Controller, Queue: 4 * time.Millisecond, Host: 800 * time.Microsecond},
	}
)

// Batches returns the whole run.
func (s Stack) Batches() []*record.Batch {
	r := s.begin()
	for message := range cmp.Or(s.Messages, 500) {
		r.publish(message)
		if (message+1)%int(time.Second/StackPeriod) == 0 {
			r.flush()
		}
	}
	r.chain.MissingAtEnd = r.missing
	r.flush()
	end := &record.End{Program: &record.Program{ExitCode: new(0)}}
	r.out.Send(record.Batch{Kind: record.KindEnd, End: end, Tally: new(r.tally), Manifest: r.manifest})
	return r.batches
}

// A stackRun is a [Stack] under way.
type stackRun struct {
	Stack
	out      *record.Stream
	batches  []*record.Batch
	manifest *record.Manifest
	tally    record.Tally
	evidence []record.Evidence

	chain            record.Chain
	messages         *record.Messages
	arrived, missing int64
	nodes            [neighbourSeries + 1]stackNode // by the ID of their series
}

type stackNode struct {
	frames  *record.Columns
	served  int64
	backlog record.Backlog
	freeAt  time.Duration
}

func (s Stack) begin() *stackRun {
	r := &stackRun{Stack: s}
	r.out = record.NewStream(func(b *record.Batch) error {
		r.batches = append(r.batches, b)
		return nil
	})
	r.chain = record.Chain{
		ID:       1,
		Name:     "/camera/image_raw -> /cmd_vel",
		From:     "/camera/image_raw",
		To:       "/cmd_vel",
		PeriodUS: record.Microseconds(StackPeriod),
		Hops:     slices.Clone(stackHops),
	}
	watch := &record.Watch{Frame: "auto", Definition: record.FrameDefinition}
	if !s.Unnamed {
		c := &r.chain
		c.Name = "camera-to-command"
		c.Named = true
		c.BudgetUS = record.Microseconds(cmp.Or(s.Budget, 80*time.Millisecond))
		entry := record.ChainBudget{Name: c.Name, From: c.From, To: c.To, BudgetUS: c.BudgetUS}
		watch.Budgets = &record.Budgets{Chains: []record.ChainBudget{entry}}
	}
	r.manifest = &record.Manifest{Command: record.WatchRun.Command(), Started: "2025-06-01T12:00:00Z", Watch: watch}
	r.out.Send(record.Batch{Kind: record.KindManifest, Manifest: r.manifest})
	return r
}

// publish takes one image as far as it gets.
func (r *stackRun) publish(message int) {
	const capture = 500 * time.Microsecond
	at := time.Duration(message+1) * StackPeriod
	r.addFrame(cameraSeries, at-capture, record.Passage{Host: capture})
	m := record.Message{Index: r.arrived, Start: at, Age: 12 * time.Millisecond, Missing: r.missing}
	for hop, p := range stackPassages {
		if r.Drops != nil && r.Drops(message, hop) {
			r.chain.Hops[hop].Lost++
			r.missing++
			return
		}
		var extra record.Passage
		if r.Extra != nil {
			extra = r.Extra(message, hop)
		}
		if hop == Controller {
			p.Queue += time.Duration(message%5) * time.Millisecond // The timer's phase drifts.
		}
		id := stackHops[hop].Series
		p.Queue = max(p.Queue+extra.Queue, r.nodes[id].freeAt-at)
		p.Host += extra.Host
		p.GPU += extra.GPU
		r.addFrame(id, at+p.Queue, p)
		if r.Rival && extra.GPU > 0 {
			r.addFrame(rivalSeries, at+p.Queue, record.Passage{GPU: extra.GPU})
		}
		if r.Neighbour && hop == Planner && extra.Queue > 0 {
			r.addFrame(neighbourSeries, at+p.Queue-extra.Queue, record.Passage{Host: extra.Queue})
		}
		m.Passages = append(m.Passages, p)
		at += p.Length()
	}
	if r.messages == nil {
		r.messages = &record.Messages{Chain: r.chain.ID, UnitNS: int64(time.Microsecond)}
	}
	r.messages.Append(&m)
	r.messages.Bad = r.messages.Bad || r.chain.Misses(&m) || m.Missing > 0
	r.arrived++
	r.missing = 0
}

func (r *stackRun) addFrame(id int, start time.Duration, p record.Passage) {
	node := &r.nodes[id]
	f := record.Frame{Series: id, Index: node.served, Due: start, Work: p.Host + p.GPU, Wait: p.GPU}
	f.SetDevice(record.NotMeasured)
	if node.frames == nil {
		node.frames = record.NewColumns(time.Microsecond)
	}
	node.frames.Append(&f)
	node.backlog.Take(&f)
	if node.backlog.WasLong() {
		us := f.Work.Microseconds()
		calm := map[string]int64{record.CountSpan: us, record.CountCPU: us, record.CountRunQueue: 0}
		r.evidence = append(r.evidence, record.Evidence{Series: id, Frame: f.Index, Counts: calm})
	}
	node.served++
	node.freeAt = f.End()
	r.tally.Served++
}

func (r *stackRun) flush() {
	for id := range r.nodes {
		node := &r.nodes[id]
		if node.frames == nil {
			continue
		}
		name := stackNodes[id-1]
		series := &record.Series{ID: id, Name: name, Owner: name, PID: 100 + id, TID: 100 + id, Cut: "a callback"}
		if id == neighbourSeries {
			series.PID = 100 + stackHops[Planner].Series
		}
		r.out.Send(record.Batch{Kind: record.KindSeries, Series: series})
		r.out.Send(record.Batch{Kind: record.KindFrames, Frames: node.frames})
		node.frames = nil
	}
	if len(r.evidence) > 0 {
		r.out.Send(record.Batch{Kind: record.KindEvidence, Evidence: r.evidence})
		r.evidence = nil
	}
	chain := r.chain
	chain.Hops = slices.Clone(chain.Hops)
	r.out.Send(record.Batch{Kind: record.KindChain, Chain: &chain})
	if r.messages != nil {
		r.out.Send(record.Batch{Kind: record.KindMessages, Messages: r.messages})
		r.messages = nil
	}
	r.out.Send(record.Batch{Kind: record.KindTally, Tally: new(r.tally)})
}
