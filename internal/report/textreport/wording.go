package textreport

import (
	"jetlag/internal/analysis"
	"jetlag/internal/analysis/causes"
	"jetlag/internal/analysis/compare"
	"jetlag/internal/analysis/probestats"
	"jetlag/internal/analysis/sweepstats"
	"jetlag/internal/record"
)

// This file hands the text reports' wording to other layouts, so that all say the same.

// Block is a paragraph, a field with its label, or a table whose first row is its head.
// Its text has not passed through [termtext.Printable].
type Block struct {
	Label, Text string
	Rows        [][]string
}

func blocksOf(write func(*page)) []Block {
	var p page
	write(&p)
	return p.blocks
}

// Depth is how many figures this one is part of.
func Depth(f record.Figure) int { return depth[f] }

// Warnings qualify all else in a report.
func Warnings(i analysis.Integrity) []Block { return blocksOf(func(p *page) { writeIntegrity(p, i) }) }

// RunAnswer says whether the budget held. It leaves out the [Warnings].
func RunAnswer(s *analysis.Summary) []Block {
	return blocksOf(func(p *page) { writeVerdict(p, s) })[len(Warnings(s.Integrity)):]
}

// Notes says what happened during a run, each under its time.
func Notes(notes []record.Note) []Block { return blocksOf(func(p *page) { writeNotes(p, notes) }) }

// Unseen names the causes that could be neither shown nor ruled out.
func Unseen(unseen []causes.Unseen) []Block {
	return blocksOf(func(p *page) { writeUnseen(p, unseen) })
}

// RunSetup says what ran, on what and in which state.
func RunSetup(s *analysis.Summary) []Block {
	return blocksOf(func(p *page) {
		if s.Manifest != nil {
			writeManifest(p, s.Manifest)
		}
		writeConditions(p, s.Conditions)
		if s.Watched != nil {
			writeProgram(p, s)
		} else {
			writeCounts(p, s)
		}
	})
}

// Sensors is a table of their ranges, or nothing.
func Sensors(c analysis.Conditions) []Block {
	return blocksOf(func(p *page) { writeTelemetry(p, c.Telemetry) })
}

// PipelineFacts describes a pipeline, without its times.
func PipelineFacts(pipeline *analysis.Series) []Block {
	bare := *pipeline
	summary := *pipeline.Summary
	bare.Summary = &summary
	summary.Latency = nil
	return blocksOf(func(p *page) { writePipeline(p, &bare, true) })
}

// Finding gives a fault, its cost and the change to make.
func Finding(f record.Finding) []Block { return blocksOf(func(p *page) { writeFinding(p, f) }) }

// Examples lists the calls of the slowest frame, and of a typical one.
func Examples(examples []record.Example) []Block {
	return blocksOf(func(p *page) { writeExamples(p, examples) })
}

// ProbeSetup is like [RunSetup].
func ProbeSetup(s *probestats.Summary) []Block {
	return blocksOf(func(p *page) { writeProbeSetup(p, s) })
}

// ProbeSection answers one question. Its table has a row for each case but those of [record.RoleBehind].
func ProbeSection(s *probestats.Section) []Block {
	return blocksOf(func(p *page) { writeSection(p, s, true) })
}

// Sweep is the parts of a sweep's report. Without a manifest, it has only the answer.
type Sweep struct{ Answer, Setup, Profiles, Rounds []Block }

// SweepParts words a sweep.
func SweepParts(s *sweepstats.Summary) Sweep {
	if s.Manifest == nil || s.Manifest.Sweep == nil {
		return Sweep{Answer: []Block{{Text: sweepWithoutManifest}}}
	}
	measured := measuredProfiles(s)
	return Sweep{
		Answer: blocksOf(func(p *page) { writePick(p, s) }),
		Setup:  blocksOf(func(p *page) { writeSweepSetup(p, s) }),
		Profiles: blocksOf(func(p *page) {
			writeProfiles(p, s, measured)
			writeFlags(p, s, measured)
		}),
		Rounds: blocksOf(func(p *page) { writeRounds(p, measured) }),
	}
}

// ComparisonAnswer gives each comparison's verdict, with its warnings.
func ComparisonAnswer(r *compare.Result) []Block {
	return blocksOf(func(p *page) {
		for _, c := range r.Comparisons {
			writeChange(p, r.Old, c)
		}
	})
}

// ComparisonReach says what the intervals cover, and how to cover more.
func ComparisonReach(r *compare.Result) []Block { return blocksOf(func(p *page) { writeReach(p, r) }) }

// ComparisonSides names both sides, and what differs between them.
func ComparisonSides(old compare.Side, c *compare.Comparison) []Block {
	return blocksOf(func(p *page) {
		writeSide(p, "old", old)
		writeSide(p, "new", c.New)
		writeDifferences(p, c.Differences)
	})
}
