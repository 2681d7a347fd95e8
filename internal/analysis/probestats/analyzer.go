// Package probestats turns a probe's samples into figures, answers and advice.
package probestats

import (
	"jetlag/internal/analysis"
	"jetlag/internal/record"
)

// Summary is what a probe found. Its JSON keys are a contract; a figure that was not measured is absent.
type Summary struct {
	Manifest *record.Manifest `json:"manifest,omitempty"`
	Samples  int64            `json:"samples"` // without warm-up
	analysis.Integrity
	analysis.Conditions

	Sections []*Section `json:"sections"`
	Best     *Best      `json:"best,omitempty"`
	Advice   []string   `json:"advice"`

	advice []sentence
}

// Section is one question.
type Section struct {
	Name     string           `json:"name"`
	Question string           `json:"question"`
	Answer   string           `json:"answer,omitempty"`
	Cases    []*Case          `json:"cases,omitempty"`
	Skipped  []record.Skipped `json:"skipped,omitempty"`

	answer []sentence
}

// Best is the strategy to use: the lowest p99, with the p50 deciding a tie.
type Best struct {
	Name     string           `json:"name"`
	Strategy *record.Strategy `json:"strategy,omitempty"`
	Flags    string           `json:"flags,omitempty"`
	TiedWith []string         `json:"tied_with"`
}

// questions holds, for each section, what it asks and what answers it.
var questions = map[string]struct {
	text   string
	answer func(*Summary, *Section)
}{
	record.SectionEmpty:    {"What does an empty kernel cost, for each way of waiting?", answerEmpty},
	record.SectionIdle:     {"What does idling cost?", answerIdle},
	record.SectionCopy:     {"What do copies cost?", answerCopy},
	record.SectionOverlap:  {"Do two streams overlap on this GPU?", answerOverlap},
	record.SectionLaunch:   {"Does timing only the launch mislead?", answerLaunch},
	record.SectionSteady:   {"How steady is a kernel's time?", answerSteady},
	record.SectionStrategy: {"Which strategy is best for my frame?", answerStrategy},
	record.SectionBatch:    {"Is batching worth it?", answerBatch},
}

// Analyzer takes the batches of one probe, in order. The zero value is ready.
// It keeps the samples, as far as it has room.
type Analyzer struct {
	analysis.Ledger
	cases   map[int]*samples // by their number in the manifest, from 1
	samples int64
	size    int // in bytes

	// A visit is a stretch of samples of one case.
	visits, latestCase int
}

// These are about the bytes that are kept for each case, and for each of its samples.
const caseSize, sampleSize = 1000, 80

// Add takes the next batch.
func (a *Analyzer) Add(b *record.Batch) {
	a.Ledger.Add(b)
	if b.Frames == nil || b.Frames.Kind() != record.ProbeRun || b.Frames.Warmup || !a.HasRoom(a.size) {
		return
	}
	if a.cases == nil {
		a.cases = map[int]*samples{}
	}
	if a.cases[b.Frames.Case] == nil {
		a.cases[b.Frames.Case] = new(samples)
		a.size += caseSize
	}
	if b.Frames.Case != a.latestCase {
		a.visits++
		a.latestCase = b.Frames.Case
	}
	for f := range b.Frames.All() {
		a.cases[b.Frames.Case].add(f)
		a.samples++
		a.size += sampleSize
	}
}

// Done returns the share of the probe's visits that have begun, from 0 to 1. The probe's manifest must have come.
func (a *Analyzer) Done() float64 {
	return min(float64(a.visits)/float64(max(a.Manifest.Probe.Visits, 1)), 1)
}

// Summary answers the questions. The probe's manifest must have come.
func (a *Analyzer) Summary() *Summary {
	s := &Summary{
		Manifest:   a.Manifest,
		Samples:    a.samples,
		Integrity:  a.Integrity(a.Tally.Served - a.samples),
		Conditions: a.Conditions(),
		Sections:   []*Section{},
		Advice:     []string{},
	}
	for _, name := range record.Sections {
		section := a.section(name)
		if len(section.Cases) > 0 {
			questions[name].answer(s, section)
		}
		if len(section.Cases)+len(section.Skipped) > 0 {
			s.Sections = append(s.Sections, section)
		}
	}
	// Speed is no reason to choose what gave wrong results, nor to prefer it to what was not measured.
	if s.Wrong > 0 || len(a.cases) < len(a.Manifest.Probe.Cases) {
		s.withdrawAnswers()
	}
	return s
}

// section returns the figures of a section's cases, with no answer yet.
func (a *Analyzer) section(name string) *Section {
	section := &Section{Name: name, Question: questions[name].text}
	for i, c := range a.Manifest.Probe.Cases {
		if taken := a.cases[i+1]; c.Section == name && taken != nil {
			section.Cases = append(section.Cases, taken.summarize(c))
		}
	}
	for _, skipped := range a.Manifest.Probe.Skipped {
		if skipped.Section == name {
			section.Skipped = append(section.Skipped, skipped)
		}
	}
	return section
}

// withdrawAnswers leaves only the figures.
func (s *Summary) withdrawAnswers() {
	for _, section := range s.Sections {
		section.Answer = ""
		section.answer = nil
		for _, c := range section.Cases {
			c.Best = false
		}
	}
	s.Best = nil
	s.Advice = []string{}
	s.advice = nil
}
