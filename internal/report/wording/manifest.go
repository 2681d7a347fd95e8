package wording

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jetlag/internal/record"
	"jetlag/internal/report/block"
	"jetlag/internal/sys/termtext"
)

func manifest(n termtext.Notation, m *record.Manifest) []block.Block {
	var l list
	if m.Board != nil {
		l.field("board", "%s", boardName(m.Board))
	}
	if m.Profile != nil {
		l.field("profile", "%s", m.Profile.Name)
	}
	if g := m.GPU; g != nil {
		l.field("gpu", "%s, capability %s, CUDA %s", g.Name, g.Capability, g.CUDA)
	}
	l.field("host", "%s", joinKnown(m.Host.Name, m.Host.CPU, m.Host.Arch, m.Host.Kernel))
	switch {
	case m.Workload() == record.WatchRun:
		l.field("command", "%s", m.Input.Name)
	case m.Kind() != record.AgentRun || m.Work != "":
		l.field("input", "%s (%s, %dx%d)", m.Input.Name, m.Input.Format, m.Input.Width, m.Input.Height)
		l.field("work", "%s", describeWork(m))
		l.field("loop", "%s", describeLoop(n, m))
	}
	if len(m.Labels) > 0 {
		var labels []string
		for _, key := range slices.Sorted(maps.Keys(m.Labels)) {
			labels = append(labels, key+"="+m.Labels[key])
		}
		l.field("labels", "%s", strings.Join(labels, ", "))
	}
	for _, note := range m.Notes {
		l.field("note", "%s", note)
	}
	return l
}

func boardName(b *record.Board) string {
	labelled := func(label, value string) string { return markIf(value != "", label+" "+value) }
	return joinKnown(
		cmp.Or(b.Model, b.Family),
		labelled("JetPack", b.JetPack),
		labelled("L4T", b.L4T),
		labelled("power mode", b.PowerMode),
	)
}

func describeWork(m *record.Manifest) string {
	work := m.Work + " on " + m.Backend
	if m.Strategy == nil {
		return work
	}
	choices := strings.ReplaceAll(m.Strategy.Flags(), " --", ", ")
	return work + ": " + strings.TrimPrefix(choices, "--")
}

func describeLoop(n termtext.Notation, m *record.Manifest) string {
	parts := []string{"back to back"}
	if m.PeriodUS > 0 {
		parts = []string{"every " + n.ExactSpan(m.PeriodUS), "pace " + m.Pace}
	}
	if m.MarginUS > 0 {
		parts = append(parts, "margin "+n.Span(m.MarginUS))
	}
	if m.Granted.Priority > 0 {
		parts = append(parts, fmt.Sprintf("real-time priority %d", m.Granted.Priority))
	} else {
		parts = append(parts, "normal priority")
	}
	if m.Granted.CPU != nil {
		parts = append(parts, fmt.Sprintf("cpu %d", *m.Granted.CPU))
	}
	if m.Granted.LockMemory {
		parts = append(parts, "memory locked")
	}
	return strings.Join(parts, ", ")
}
