package record

import "testing"

func TestTheKindOfARunIsKnownWithOrWithoutItsManifest(t *testing.T) {
	sweptProgram := &Manifest{Command: "sweep", Sweep: &Sweep{}, Watch: &Watch{}}
	for name, c := range map[string]struct {
		batches []Batch
		want    RunKind
	}{
		"nothing that tells":    {[]Batch{{Tally: &Tally{}}}, UnknownRun},
		"a run":                 {[]Batch{{Manifest: &Manifest{Command: "run"}}}, PlainRun},
		"the agent":             {[]Batch{{Manifest: &Manifest{Command: "agent"}}}, AgentRun},
		"a probe":               {[]Batch{{Manifest: &Manifest{Probe: &Probe{}}}}, ProbeRun},
		"a program":             {[]Batch{{Manifest: &Manifest{Watch: &Watch{}}}}, WatchRun},
		"a sweep of a program":  {[]Batch{{Manifest: sweptProgram}, {Frames: &Columns{Series: 1}}}, SweepRun},
		"a run's frames":        {[]Batch{{Frames: &Columns{}}}, PlainRun},
		"a probe's frames":      {[]Batch{{Frames: &Columns{Case: 2}}}, ProbeRun},
		"a program's frames":    {[]Batch{{Frames: &Columns{Series: 1}}}, WatchRun},
		"a program's series":    {[]Batch{{Series: &Series{ID: 1}}}, WatchRun},
		"a sweep's frames":      {[]Batch{{InRound: 1, Frames: &Columns{Series: 1}}}, SweepRun},
		"a manifest at the end": {[]Batch{{Frames: &Columns{}}, {Manifest: sweptProgram}}, SweepRun},
	} {
		var kind RunKind
		for _, b := range c.batches {
			kind.Learn(&b)
		}
		if kind != c.want {
			t.Errorf("%s: got kind %d, want %d", name, kind, c.want)
		}
	}
	if got := sweptProgram.Workload(); got != WatchRun {
		t.Errorf("the rounds are of kind %d", got)
	}
}
