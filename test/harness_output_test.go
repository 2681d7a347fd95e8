package test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"os"
	"strconv"
	"testing"
)

// These types repeat the JSON keys instead of importing the types that write them, so that renaming a key fails a test.

type summary struct {
	Manifest       map[string]any
	Frames, Events int64
	Misses, Lost   int64
	LongestMissRun int64 `json:"longest_miss_run"`
	Unserved       int64
	Checked, Wrong int64
	Complete       bool
	Interrupted    bool
	Problems       []string
	Verdict        string
	Latency        map[string]struct{ Count, P50, P99, P999, Max float64 } `json:"latency_us"`
	Warmup         struct{ Frames int64 }
	Cost           map[string]float64
	Telemetry      map[string]readings
	Clocks         map[string]clock
	Throttled      []string
}

type readings struct{ Count, Min, Mean, Max float64 }

type clock struct {
	Requested *struct{ Min, Max float64 } `json:"requested_mhz"`
	Achieved  *readings                   `json:"achieved_mhz"`
	Reached   *bool
}

type watchSummary struct {
	summary
	Slow, Late, Missing int64
	Calls               map[string]int64
	Dropped             int64 `json:"dropped_calls"`
	Findings            []struct {
		ID, Call, Kernel string
		CostUS           float64 `json:"cost_us"`
	}
	Pipelines []struct {
		Name, Cut      string
		Frames, Misses int64
		Examples       []struct {
			Typical bool
			Frame   int64
			Calls   []struct{ API, Name string }
		}
	}
	Program struct{ Signal string }
}

type sweepSummary struct {
	Rounds                int
	Complete, Interrupted bool
	Verdict               string
	Pick                  *struct{ Name, By string }
	Manifest              struct{ Sweep struct{ Order []int } }
	Profiles              []struct {
		Name, Verdict   string
		Frames          int64
		ThrottledRounds int `json:"throttled_rounds"`
		Clocks          map[string]clock
		Figures         map[string]struct{ Value, Low, High float64 }
	}
}

func (p *process) summary() summary {
	p.t.Helper()
	return decode[summary](p)
}

func decode[T any](p *process) (s T) {
	p.t.Helper()
	if err := json.Unmarshal(p.stdout.Bytes(), &s); err != nil {
		p.t.Fatalf("%v\n%s", err, &p.stdout)
	}
	return s
}

func decodeFile[T any](t *testing.T, path string) T {
	saved := &process{t: t}
	saved.stdout.Write(must(os.ReadFile(path)))
	return decode[T](saved)
}

// table returns the columns of a CSV text by name.
func table(text *bytes.Buffer) map[string][]string {
	rows := must(csv.NewReader(text).ReadAll())
	columns := map[string][]string{}
	for _, row := range rows[1:] {
		for i, cell := range row {
			columns[rows[0][i]] = append(columns[rows[0][i]], cell)
		}
	}
	return columns
}

func numbers(cells []string) (values []float64) {
	for _, cell := range cells {
		if cell != "" {
			values = append(values, must(strconv.ParseFloat(cell, 64)))
		}
	}
	return values
}
