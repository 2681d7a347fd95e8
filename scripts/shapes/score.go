package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/scripts/shapes/robot"
)

// maxMiss is the limit that jetlag is given, in percent.
const maxMiss = 5

// The exit codes of jetlag.
const (
	exitPass = iota
	exitFail
	exitError
	exitInconclusive
)

// A result holds a program's own account beside what jetlag made of the same run.
type result struct {
	number      int
	shape       robot.Shape
	ending      string
	own, second robot.Account

	found     []robot.Account
	exitCode  int
	complaint string // what jetlag wrote, if it ended with an error
	// passesTooTight says that the run also passed a budget which most of its frames missed.
	passesTooTight bool
}

// healthy goes by the run and not by the shape, since a busy machine can make any program miss.
func (r result) healthy() bool {
	return r.ending == "finished" && max(r.own.BadPercent(), r.second.BadPercent()) <= maxMiss
}

func (r result) right() bool { return slices.ContainsFunc(r.found, r.own.Matches) }

// miscountsMissing leaves out programs that broke off, whose own account cannot say how many inputs they left.
func (r result) miscountsMissing() bool {
	agrees := func(a robot.Account) bool { return r.own.Matches(a) && robot.CountsAgree(r.own.Missing, a.Missing) }
	return r.ending == "finished" && r.right() && !slices.ContainsFunc(r.found, agrees)
}

func (r result) verdict() string {
	names := map[int]string{exitPass: "pass", exitFail: "fail", exitInconclusive: "inconclusive"}
	return cmp.Or(names[r.exitCode], "error")
}

// The flaws that a result can have.
const (
	wrongFigures        = "wrong figures"
	wrongMissing        = "wrong count of missing frames"
	wrongPass           = "WRONG PASS"
	tightPass           = "PASSED A BUDGET UNDER ITS P50"
	healthyFailed       = "HEALTHY FAILED"
	healthyInconclusive = "healthy left inconclusive"
	endedInError        = "ERROR"
)

func (r result) flaws() []string {
	var flaws []string
	switch {
	case r.exitCode == exitError:
		flaws = append(flaws, endedInError)
	case r.exitCode == exitPass && !r.healthy():
		flaws = append(flaws, wrongPass)
	case r.exitCode == exitFail && r.healthy():
		flaws = append(flaws, healthyFailed)
	case r.exitCode == exitInconclusive && r.healthy():
		flaws = append(flaws, healthyInconclusive)
	}
	if r.passesTooTight {
		flaws = append(flaws, tightPass)
	}
	if !r.right() {
		flaws = append(flaws, wrongFigures)
	}
	if r.miscountsMissing() {
		flaws = append(flaws, wrongMissing)
	}
	return flaws
}

func (r result) String() string {
	const mostShown = 4
	var text strings.Builder
	fmt.Fprintf(&text, "%d: %s: %s budget=%v\n", r.number, cmp.Or(strings.Join(r.flaws(), ", "), "right"),
		strings.Join(r.shape.Arguments(), " "), r.shape.Budget)
	fmt.Fprintf(&text, "    own:    %s, %v", r.ending, r.own)
	if r.shape.Second > 0 {
		fmt.Fprintf(&text, "; second pipeline: %v", r.second)
	}
	fmt.Fprintf(&text, "\n    jetlag: %s, %d pipelines", r.verdict(), len(r.found))
	for _, a := range r.found[:min(len(r.found), mostShown)] {
		fmt.Fprintf(&text, "; %v", a)
	}
	return text.String() + "\n" + r.complaint
}

type totals struct {
	programs, healthy, failingInconclusive int
	flaws                                  map[string]int
}

func total(results []result) totals {
	t := totals{programs: len(results), flaws: map[string]int{}}
	for _, r := range results {
		if r.healthy() {
			t.healthy++
		} else if r.exitCode == exitInconclusive {
			t.failingInconclusive++
		}
		for _, flaw := range r.flaws() {
			t.flaws[flaw]++
		}
	}
	return t
}

func (t totals) goodEnough() bool {
	return 10*t.flaws[wrongFigures] <= t.programs && 50*t.flaws[healthyFailed] <= t.healthy &&
		t.flaws[wrongPass] == 0 && t.flaws[tightPass] == 0 && t.flaws[endedInError] == 0
}

func (t totals) String() string {
	right := t.programs - t.flaws[wrongFigures]
	return fmt.Sprintf("%d of %d programs have the right frames, p50 and misses (%.1f%%)\n",
		right, t.programs, 100*float64(right)/float64(t.programs)) +
		fmt.Sprintf("  of those, %d have a wrong count of missing frames\n", t.flaws[wrongMissing]) +
		fmt.Sprintf("  of %d failing ones, %d passed wrongly and %d were left inconclusive\n",
			t.programs-t.healthy, t.flaws[wrongPass], t.failingInconclusive) +
		fmt.Sprintf("  of %d healthy ones, %d failed and %d were left inconclusive\n",
			t.healthy, t.flaws[healthyFailed], t.flaws[healthyInconclusive]) +
		fmt.Sprintf("  %d passed a budget 15%% under their own p50\n", t.flaws[tightPass]) +
		fmt.Sprintf("  %d ended in an error\n", t.flaws[endedInError])
}

func traitsOf(s robot.Shape) []robot.Parameter {
	return append(s.Traits(), robot.Parameter{Name: "second", Value: fmt.Sprint(s.Second > 0)})
}

// printTraits prints the share of programs that are right, for each value of each trait.
func printTraits(results []result) {
	fmt.Println("\nright, by trait")
	for i, trait := range traitsOf(robot.Shape{}) {
		all := map[string]int{}
		right := map[string]int{}
		for _, r := range results {
			value := traitsOf(r.shape)[i].Value
			all[value]++
			if r.right() {
				right[value]++
			}
		}
		name := trait.Name
		for _, value := range slices.Sorted(maps.Keys(all)) {
			percent := 100 * right[value] / all[value]
			fmt.Printf("%-13s %-15s %3d%%  %d of %d\n", name, value, percent, right[value], all[value])
			name = ""
		}
	}
}
