package record

//msgp:ignore RunKind

// RunKind says which command wrote a run. This file is the only place that works it out.
type RunKind int

// The kinds of run.
const (
	UnknownRun RunKind = iota // no batch so far has shown it
	PlainRun                  // the built-in pipeline, whose frames are one series
	WatchRun                  // a watched program, with a series for each of its loops
	ProbeRun                  // cases, each with frames of its own
	SweepRun                  // rounds, each of them a plain run or a watched program's
	AgentRun                  // the agent's telemetry and notes, with no frames
)

var commands = [...]string{
	PlainRun: "run",
	WatchRun: "watch",
	ProbeRun: "probe",
	SweepRun: "sweep",
	AgentRun: "agent",
}

// Command returns the name of the command, as [Manifest.Command] has it.
func (k RunKind) Command() string { return commands[k] }

// KindOfCommand undoes [RunKind.Command], for where nothing else of a manifest is kept.
func KindOfCommand(command string) RunKind {
	for kind, name := range commands {
		if name == command {
			return RunKind(kind)
		}
	}
	return UnknownRun
}

// Compares reports whether such a run sets cases or rounds side by side, and so has no one timeline of frames.
func (k RunKind) Compares() bool { return k == ProbeRun || k == SweepRun }

// Learn takes a run's next batch. The manifest decides. Where that is lost, the first batch that shows a kind does.
func (k *RunKind) Learn(b *Batch) {
	switch {
	case b.Manifest != nil:
		*k = b.Manifest.Kind()
	case *k != UnknownRun:
	case b.InRound > 0:
		*k = SweepRun
	case b.Series != nil, b.Chain != nil, b.Messages != nil:
		*k = WatchRun
	case b.Frames != nil:
		*k = b.Frames.Kind()
	}
}

// Kind may be asked of a nil manifest. A sweep, a probe and a watched program are sure to have their own part of it.
func (m *Manifest) Kind() RunKind {
	if m != nil && m.Sweep != nil {
		return SweepRun
	}
	return m.Workload()
}

// Workload is like [Manifest.Kind], but of a sweep it returns the kind of its rounds.
func (m *Manifest) Workload() RunKind {
	switch {
	case m == nil:
		return UnknownRun
	case m.Probe != nil:
		return ProbeRun
	case m.Watch != nil:
		return WatchRun
	case m.Command == AgentRun.Command():
		return AgentRun
	}
	return PlainRun
}

// Kind returns the workload that made the frame: [PlainRun], [WatchRun] or [ProbeRun].
func (f *Frame) Kind() RunKind { return frameKind(f.Case, f.Series) }

// Kind returns the [Frame.Kind] of all its frames.
func (c *Columns) Kind() RunKind { return frameKind(c.Case, c.Series) }

func frameKind(probeCase, series int) RunKind {
	switch {
	case probeCase > 0:
		return ProbeRun
	case series > 0:
		return WatchRun
	}
	return PlainRun
}
