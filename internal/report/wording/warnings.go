package wording

import (
	"strings"

	"jetlag/internal/analysis"
	"jetlag/internal/report/block"
)

// Warnings come first in a report, because they qualify all that follows.
func Warnings(i analysis.Integrity) []block.Block {
	var l list
	switch {
	case i.FirstWrong != nil:
		l.warning("WRONG RESULTS: %s, the first being frame %d.", counted(i.Wrong, "frame"), *i.FirstWrong)
	case i.Wrong > 0:
		l.warning("WRONG RESULTS: %s.", counted(i.Wrong, "frame"))
	}
	for at, problem := range i.Problems {
		l.warning("%s: %s.", strings.ToUpper(problemLabel(i, at)), problem)
	}
	if i.Recording {
		l.paragraph("It is still recording, so these are the figures so far.")
	}
	if i.Interrupted {
		l.warning("The run was interrupted before its planned end.")
	}
	return l
}

func problemLabel(i analysis.Integrity, at int) string {
	if i.ExcerptAsSent && at == 0 {
		return "excerpt"
	}
	return "incomplete"
}

// Caveats returns what the reader of a table or a trace of frames should know, and cannot see in it.
func Caveats(i analysis.Integrity, unserved int64) []string {
	var caveats []string
	for at, problem := range i.Problems {
		caveats = append(caveats, problemLabel(i, at)+": "+problem)
	}
	if i.Recording {
		caveats = append(caveats, "it is still recording, so this is what it has so far")
	}
	if unserved > 0 {
		caveats = append(caveats, counted(unserved, "frame")+" never ran: they are misses, and have no rows")
	}
	if i.Wrong > 0 {
		caveats = append(caveats, counted(i.Wrong, "frame")+" gave a wrong result")
	}
	return caveats
}

// RunCaveats returns a run's [Caveats], and its doubts.
func RunCaveats(s *analysis.Summary) []string {
	caveats := Caveats(s.Integrity, s.Unserved)
	for _, d := range s.Doubts {
		caveats = append(caveats, "in doubt: "+d.Text)
	}
	return caveats
}
