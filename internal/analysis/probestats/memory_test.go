package probestats

import (
	"strings"
	"testing"
	"time"

	"jetlag/internal/record"
)

func TestEndlessCasesAreLeftOutAndSaid(t *testing.T) {
	t.Parallel()
	var a Analyzer
	a.Add(&record.Batch{Manifest: &record.Manifest{Probe: &record.Probe{}}})
	columns := record.NewColumns(time.Microsecond)
	columns.Append(&record.Frame{Case: 1})
	for ; columns.Case <= 200_000; columns.Case++ {
		a.Add(&record.Batch{Seq: uint64(columns.Case), Frames: columns})
	}
	if s := a.Summary(); s.Samples == 200_000 || !strings.Contains(strings.Join(s.Problems, ""), "batches left out") {
		t.Errorf("%d samples, and the problems %q", s.Samples, s.Problems)
	}
}
