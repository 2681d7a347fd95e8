package htmlreport

import (
	"io"
	"slices"

	"jetlag/internal/analysis/probestats"
	"jetlag/internal/record"
	"jetlag/internal/report/textreport"
)

// Probe writes the page of a probe, under a name such as its file's.
func Probe(w io.Writer, name string, s *probestats.Summary) error {
	d := &document{
		Kind: "probe", Name: name, Manifest: s.Manifest, Warnings: textreport.Warnings(s.Integrity),
		Badge: "probe", Answer: []textreport.Block{{Text: "What launching, copying and synchronizing cost here."}},
	}
	if s.Wrong > 0 {
		d.Badge = "wrong results"
		d.Tone = bad
	} else if !s.Complete {
		d.Badge = "incomplete"
		d.Tone = unclear
	}
	for _, advice := range s.Advice {
		d.Steps = append(d.Steps, step{Text: advice})
	}
	for _, q := range s.Sections {
		if q.Name == record.SectionStrategy && s.Best != nil {
			d.Answer = []textreport.Block{{Text: "The best strategy here is " + s.Best.Name + "."}, {Text: q.Answer}}
		}
		d.add(probeSection(q))
	}
	d.addSetup("What was measured", textreport.ProbeSetup(s), s.Manifest)
	d.add(section{Title: "Sensors", Parts: partsOf(textreport.Sensors(s.Conditions))})
	return d.writeTo(w)
}

func probeSection(q *probestats.Section) section {
	cases := slices.DeleteFunc(slices.Clone(q.Cases), func(c *probestats.Case) bool { return c.Role == record.RoleBehind })
	figure := record.Work
	if q.Name == record.SectionSteady {
		figure = record.Running
	}
	var longest float64
	for _, c := range cases {
		longest = max(longest, c.P99(figure))
	}
	s := section{Title: q.Question, Parts: partsOf(textreport.ProbeSection(q))}
	for _, p := range s.Parts {
		if p.Table == nil {
			continue
		}
		s.Note, p.Table.BarHead = "Medians in microseconds, unless a column says otherwise.", figure.String()+": p50 and p99"
		for i, c := range cases {
			r := &p.Table.Rows[i]
			r.Bars = spreadBars(c.P50(figure), c.P99(figure), longest)
			if c.Best {
				r.Tone = good
			}
		}
	}
	return s
}
