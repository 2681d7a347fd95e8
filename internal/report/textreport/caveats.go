package textreport

import "jetlag/internal/analysis"

// Caveats returns what a reader of the table should know, and cannot see in it.
func Caveats(s analysis.Integrity, unserved int64) (caveats []string) {
	for _, problem := range s.Problems {
		caveats = append(caveats, "incomplete: "+problem)
	}
	if unserved > 0 {
		caveats = append(caveats, counted(unserved, "frame")+" never ran: they are misses, and have no rows")
	}
	if s.Wrong > 0 {
		caveats = append(caveats, counted(s.Wrong, "frame")+" gave a wrong result")
	}
	return caveats
}
