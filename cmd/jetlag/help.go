package main

import "jetlag/cmd/internal/cli"

// flagTopics are the headings of the help, after each command's common flags.
// A flag that is in none of them comes last, under "Other flags".
var flagTopics = []cli.Topic{
	{Name: "Judging", Flags: []string{"budget", "budgets", "max-miss", "margin", "tail-margin", "pipeline"}},
	{Name: "Timing", Flags: []string{"period", "for", "frames", "warmup", "rounds", "settle", "turns"}},
	{Name: "Clock", Flags: []string{"profile", "profiles", "gpu", "emc", "cpu-clock", "dry-run"}},
	{Name: "Output", Flags: []string{
		"out", "force", "json", "json-out", "results", "results-format", "sensors", "live", "record-args",
	}},
	{Name: "Fleet", Flags: []string{"to", "board", "label", "agent"}},
	{Name: "Event input", Flags: []string{
		"events", "source", "format", "size", "columns", "time-unit", "rate", "seed", "burst", "burst-every",
	}},
	{Name: "Built-in pipeline", Flags: []string{
		"backend", "work", "memory", "submit", "wait", "sched", "streams", "resident", "verify",
		"pace", "cpu", "priority", "lock-memory", "hang-timeout",
	}},
	{Name: "Agent's record", Flags: []string{"boot", "run"}},
	{Name: "Measurement", Flags: []string{"device-time", "telemetry", "resolution"}},
}
