package test

import (
	"os"
	"strings"
	"testing"
)

func TestAProgramWithoutCUDAIsReportedAlikeWithFlagsAndABudgetsFile(t *testing.T) {
	t.Parallel()
	d := newDeveloper(t)
	budgets := func(name, keys string) {
		text := "version = 1\n[[pipeline]]\nname = '*'\nbudget = '10s'\n" + keys
		if err := os.WriteFile(d.path(name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	neverSays := func(p *process, parts ...string) {
		t.Helper()
		said := strings.Join(strings.Fields(p.stdout.String()+p.stderr.String()), " ")
		for _, part := range parts {
			if strings.Contains(said, part) {
				t.Errorf("%v said %q: %s", p.Args[1:], part, said)
			}
		}
	}
	budgets("same.toml", "frame = 'nvtx:frame'\nperiod = '10ms'")
	budgets("other.toml", "frame = 'nvtx:fr*'\nperiod = '20ms'")
	budgets("bare.toml", "")
	script := repeat(30, "tick 10000;"+push+"spin 100;"+pop)
	for name, flags := range map[string]string{
		"flags": "--frame nvtx:frame --period 10ms --budget 10s",
		"same":  "--budgets same.toml",
		"other": "--budgets other.toml",
	} {
		run := d.watch(flags, script).exits(0, "no times for the GPU", "your own code")
		neverSays(run, "out of reach", "To cut frames", "detected period", "launch calls", "waiting for GPU")
		d.runs("mv", "r", name)
	}
	neverSays(d.start("compare flags same").exits(0),
		"different rules", "differ in period", "differs period_us", "differs budget_us", "differs watch.frame")
	d.start("compare same other").exits(0, "different rules", "differ in period")
	d.watch("--budgets bare.toml", script).exits(0, `frame = "nvtx:NAME" in the budgets file with one of: frame`)
}
