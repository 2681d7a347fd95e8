package report

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"jetlag/internal/analysis/compare"
	"jetlag/internal/record"
	"jetlag/internal/record/recordtest"
	"jetlag/internal/sys/termtext"
)

func stackFile(t *testing.T, stack recordtest.Stack) File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "stack.jetlag")
	if err := os.WriteFile(path, recordtest.File(recordtest.Pack(t, stack.Batches()...)...), 0o600); err != nil {
		t.Fatal(err)
	}
	return File{Path: path}
}

// troubledStack has five stalls on the GPU, two in a queue, and a lost message.
var troubledStack = recordtest.Stack{
	Messages: 501,
	Rival:    true,
	Drops:    func(message, hop int) bool { return message == 3 && hop == recordtest.Planner },
	Extra: func(message, hop int) (extra record.Passage) {
		if hop == recordtest.Detector && message%100 == 50 {
			extra.GPU = 55 * time.Millisecond
		}
		if hop == recordtest.Controller && message%250 == 20 {
			extra.Queue = 60 * time.Millisecond
		}
		return extra
	},
}

// wordsOf returns what is printed, with one space between its words.
func wordsOf(show func(termtext.Printer) error) (string, error) {
	var out bytes.Buffer
	err := show(termtext.Printer{Out: &out})
	return strings.Join(strings.Fields(out.String()), " "), err
}

func textOf(f File) (string, error) {
	return wordsOf(func(p termtext.Printer) error { return f.Show(p, "text") })
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in: %s", phrase, text)
		}
	}
}

func TestAChainsReportLeadsWithWhereItMissed(t *testing.T) {
	text, err := textOf(stackFile(t, troubledStack))
	const headline = "camera-to-command missed 80 ms in 7 of 500: " +
		"5 in /detector waiting for the GPU behind /segnet, 2 in /controller's queue. " +
		"Besides, 1 of 501 messages never arrived: 1 lost in /planner."
	if err != nil || !strings.HasPrefix(text, headline) {
		t.Fatal(err, text)
	}
	wantPhrases(t, text,
		"already 12 ms old",
		"assumed in /controller,",
		"/planner 0.200 6.00 - 6.20 6.20 6.20 0 1", // its hop
		"/detector 25.0 18.0 18.0 73.0 0",          // its pipeline
	)
	if strings.Contains(text, "process 103") {
		t.Error("a pipeline that did not miss has more than a row:", text)
	}
}

func TestAChainWhoseNormalMessageIsTooSlowSaysSo(t *testing.T) {
	text, _ := textOf(stackFile(t, recordtest.Stack{Budget: 25 * time.Millisecond}))
	wantPhrases(t, text, "500 since a normal message takes too long, longest in /detector.")
}

func TestWhyGivesAChainsCausesAndIncidents(t *testing.T) {
	file := stackFile(t, troubledStack)
	text, _ := wordsOf(func(p termtext.Printer) error { return file.Why(p, 1) })
	wantPhrases(t, text, "5 misses in /detector waiting for the GPU behind /segnet", "/controller queue 64.0 6.00 <--")

	printed, _ := wordsOf(func(p termtext.Printer) error {
		p.JSON = true
		return file.Why(p, 3)
	})
	var got struct {
		Chains []struct{ Causes, Incidents []map[string]any }
	}
	if err := json.Unmarshal([]byte(printed), &got); err != nil {
		t.Fatal(err)
	}
	top := got.Chains[0].Causes[0]
	if top["hop"] != "/detector" || top["part"] != "gpu" || top["other_pipeline"] != "/segnet" {
		t.Error(top)
	}
	if incidents := got.Chains[0].Incidents; len(incidents) != 3 {
		t.Error(incidents)
	}
}

func TestPipelineAlsoTakesAChain(t *testing.T) {
	file := stackFile(t, troubledStack)
	file.Series = "camera-to-command"
	text, err := textOf(file)
	if err != nil || !strings.HasPrefix(text, "camera-to-command missed") || strings.Contains(text, "pipeline (ms)") {
		t.Error(err, text)
	}
}

// The run's budget is that of its pipelines, and says nothing of the chain.
func TestAChainThatWasFoundNeverPassesAlone(t *testing.T) {
	var digest Digest
	for _, b := range (recordtest.Stack{Unnamed: true}).Batches() {
		if b.Manifest != nil {
			b.Manifest.BudgetUS = 25_000
		}
		digest.Add(b)
	}
	result, err := digest.Report("/camera/image_raw -> /cmd_vel", new(5.0))
	if err != nil || result.Verdict != "inconclusive" {
		t.Error(result, err)
	}
}

func comparisonOf(t *testing.T, before, after recordtest.Stack) (text, page string) {
	t.Helper()
	files := map[string]File{"old": stackFile(t, before), "new": stackFile(t, after)}
	read := func(name string) (*compare.Run, error) { return compare.From(name, "", files[name].read) }
	result, err := Comparison([][]string{{"old"}, {"new"}}, read, compare.DefaultMargins)
	if err != nil {
		t.Fatal(err)
	}
	text, _ = wordsOf(func(p termtext.Printer) error { return result.Write(p.Out, "text", "") })
	page, _ = wordsOf(func(p termtext.Printer) error { return result.Write(p.Out, "html", "") })
	return text, page
}

func TestAChainIsComparedWithItsNamesakeBesideThePipelines(t *testing.T) {
	text, page := comparisonOf(t, recordtest.Stack{}, recordtest.Stack{Extra: func(_, hop int) (extra record.Passage) {
		if hop == recordtest.Planner {
			extra.Host = 24 * time.Millisecond
		}
		return extra
	}})
	wantPhrases(t, text,
		"SLOWER: new against old: in camera-to-command, the median rose.",
		"end_to_end p50 +74.9% (too few frames for p99 and p99.9); misses from 0%",
		"camera-to-command 32.0 56.0",
		"/planner 6.00 30.0 +400% - +0.0% (slower)",
		"/detector 18.0 18.0 +0.0% - +0.0% (inconclusive)",
	)
	wantPhrases(t, page, "(slower)")
}

func TestAChainThatOneRunLacksLeavesAComparisonOpen(t *testing.T) {
	broken := recordtest.Stack{Drops: func(_, hop int) bool { return hop == recordtest.Controller }}
	text, _ := comparisonOf(t, recordtest.Stack{}, broken)
	if !strings.HasPrefix(text, "INCONCLUSIVE: some of the runs have no frames of camera-to-command, /controller.") {
		t.Error(text)
	}
}
