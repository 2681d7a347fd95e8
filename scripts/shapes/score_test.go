package main

import (
	"slices"
	"testing"
	"time"

	"jetlag/scripts/shapes/robot"
)

func account(frames int, p50US time.Duration, misses, missing int) robot.Account {
	return robot.Account{Frames: frames, P50: p50US * time.Microsecond, Misses: misses, Missing: missing}
}

func resultOf(ending string, own robot.Account, exitCode int, found ...robot.Account) result {
	return result{ending: ending, own: own, exitCode: exitCode, found: found}
}

var (
	good     = account(100, 8000, 0, 0)
	slow     = account(100, 8000, 40, 0)
	dropping = account(100, 8000, 0, 30)
)

func TestEachFlawIsFound(t *testing.T) {
	for name, c := range map[string]struct {
		result result
		want   string
	}{
		"at the tolerances":  {resultOf("finished", good, 0, account(95, 8800, 3, 0)), ""},
		"one of several":     {resultOf("finished", slow, 1, good, account(100, 8000, 46, 0)), ""},
		"no pipeline":        {resultOf("finished", slow, 3), wrongFigures},
		"too few frames":     {resultOf("finished", good, 0, account(94, 8000, 0, 0)), wrongFigures},
		"too short":          {resultOf("finished", good, 0, account(100, 7100, 0, 0)), wrongFigures},
		"invented misses":    {resultOf("finished", good, 0, account(100, 8000, 4, 0)), wrongFigures},
		"too few misses":     {resultOf("finished", slow, 1, account(100, 8000, 33, 0)), wrongFigures},
		"overlooked drops":   {resultOf("finished", dropping, 1, good), wrongMissing},
		"passed misses":      {resultOf("finished", slow, 0, slow), wrongPass},
		"passed drops":       {resultOf("finished", dropping, 0, dropping), wrongPass},
		"passed a crash":     {resultOf("crashed", good, 0, good), wrongPass},
		"failed the healthy": {resultOf("finished", good, 1, good), healthyFailed},
		"left the healthy":   {resultOf("finished", good, 3, good), healthyInconclusive},
		"an error":           {resultOf("finished", good, 2, good), endedInError},
	} {
		var want []string
		if c.want != "" {
			want = []string{c.want}
		}
		if got := c.result.flaws(); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestTheScoreHasItsLimits(t *testing.T) {
	tooTight := resultOf("finished", good, 0, good)
	tooTight.passesTooTight = true
	for name, c := range map[string]struct {
		flawed  result
		allowed int
	}{
		"wrong figures":  {resultOf("finished", good, 0), 10},
		"healthy failed": {resultOf("finished", good, 1, good), 2},
		"wrong passes":   {resultOf("hung", good, 0, good), 0},
		"tight passes":   {tooTight, 0},
		"errors":         {resultOf("finished", good, 2, good), 0},
	} {
		for _, count := range []int{c.allowed, c.allowed + 1} {
			results := slices.Repeat([]result{resultOf("finished", good, 0, good)}, 100-count)
			results = append(results, slices.Repeat([]result{c.flawed}, count)...)
			if got := total(results).goodEnough(); got != (count == c.allowed) {
				t.Errorf("with %d %s in 100, good enough is %v", count, name, got)
			}
		}
	}
}
