package test

import (
	"strings"
	"testing"
)

func TestAFlagWithoutEffectIsNamed(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	const run = "run --dry-run "
	const twice = " is given more than once, and the last "
	for line, want := range map[string]string{
		run + "--budget 1ms --budget=2ms":           "--budget" + twice + "value counts: 2ms",
		run + "--verify --verify=false":             "the last value counts: false",
		run + "--label a=1 --label b=2 --label a=3": "--label a" + twice + "value counts: a=3",
		run + "--to agent --to agent":               "--to" + twice + "URL counts",
		run + "--out=":                              "--out is given an empty value",
		run + "--force":                             "--force has no effect without --out",
		"probe --dry-run --sections idle --rate 5":  "--rate has no effect without the section strategy or batch",
		"receive absent.log --runs 1":               "--runs has no effect on a log",
		"watch --out /dev/null true --max-miss 1":   "--max-miss follows the program's name",

		run + "--label a=1 --label b=2":                             "",
		"probe --dry-run --sections idle --sections batch --rate 5": "",
		"compare --old a --old b --new c":                           "",
		"watch --out /dev/null -- true --out a --out b":             "",
	} {
		p := d.start(line)
		_ = p.Wait()
		var warnings string
		for said := range strings.Lines(p.stderr.String()) {
			if strings.HasPrefix(said, "warning: --") {
				warnings += said
			}
		}
		if !strings.Contains(warnings, want) || (warnings == "") != (want == "") || strings.Count(warnings, "\n") > 1 {
			t.Errorf("%s: got %q, want %q", line, &p.stderr, want)
		}
	}
	d.runs(hubBinary(), "members", "--data", "a", "--data", "b").exits(0, "the last value counts: b")
}

func TestAMisspeltPipelineIsNamedBesideTheSummaryAndNeverPasses(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	const gate = "--frame sync --budget 10s --max-miss 50 "
	d.watch(gate+"--pipeline radar", repeat(100, frame)).exits(3, `there is no pipeline "radar"`, "100 frames")
	d.start("report r --max-miss 50").exits(0)
	if s := d.start("report r --json --pipeline radar").exits(2).summary(); s.Frames != 100 || s.Verdict == "pass" {
		t.Errorf("%+v", s)
	}
	d.start("why r --pipeline radar").exits(2, `there is no pipeline "radar"`, "100 frames")
}
