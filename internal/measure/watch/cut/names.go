package cut

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"jetlag/internal/measure/watch/calls"
)

// A label is all that names a pipeline, and that is the same from run to run.
type label struct {
	base      string // the process's name, and the thread's if that has its own
	folder    string
	arguments string
	opener    string // the name of its first kernel
	callback  calls.Endpoint
}

func labelOf(t *thread) label {
	process := t.id.Process
	l := label{base: process.Name, folder: process.Folder, arguments: process.Arguments}
	if t.callback != nil {
		l.base = t.callback.Node
		l.callback = t.callback.Endpoint
		return l
	}
	name := t.id.Name
	if t.pattern != nil {
		l.opener = t.pattern.kernel
		if t.pattern.shared {
			name = stem(name)
		}
	}
	if name != "" && name != process.Name && t.id.TID != process.PID {
		l.base += "/" + name
	}
	return l
}

// trigger names what runs a callback.
func (l *label) trigger() string { return cmp.Or(l.callback.Topic, "timer") }

// rename gives each pipeline with this base a name of its own, by the first things that tell them apart.
// The rest are numbered in the order of their arguments, which gives nothing of those away.
// The order in which they began changes from run to run, so it counts only where nothing else does.
func (c *Cutter) rename(base string) {
	namesakes := slices.DeleteFunc(slices.Clone(c.pipelines), func(p *Pipeline) bool { return p.label.base != base })
	for _, p := range namesakes {
		p.Name = base
	}
	for _, distinguish := range []func(*Pipeline) string{
		func(p *Pipeline) string { return p.Name + ":" + p.label.trigger() },
		func(p *Pipeline) string { return fmt.Sprint(p.Name, "@", p.label.callback.Period) },
		func(p *Pipeline) string { return path.Base(p.label.folder) + "/" + p.Name },
		func(p *Pipeline) string { return p.Name + ":" + cmp.Or(p.label.opener, "copies") },
	} {
		for _, alike := range byName(namesakes) {
			differs := func(p *Pipeline) bool { return distinguish(p) != distinguish(alike[0]) }
			if slices.ContainsFunc(alike, differs) {
				for _, p := range alike {
					p.Name = distinguish(p)
				}
			}
		}
	}
	for _, alike := range byName(namesakes) {
		slices.SortStableFunc(alike, func(a, b *Pipeline) int {
			return cmp.Or(cmp.Compare(a.label.arguments, b.label.arguments), cmp.Compare(a.firstTID, b.firstTID))
		})
		for i, p := range alike[1:] {
			p.Name = fmt.Sprintf("%s#%d", p.Name, i+2)
		}
	}
	for _, p := range namesakes {
		p.Limits = c.limitsOf(p.Name, base)
	}
}

func byName(pipelines []*Pipeline) map[string][]*Pipeline {
	groups := map[string][]*Pipeline{}
	for _, p := range pipelines {
		groups[p.Name] = append(groups[p.Name], p)
	}
	return groups
}

// rangeName is what is known of the NVTX ranges and marks of one name.
type rangeName struct {
	depth int // the least at which it was seen
	count int64
}

const maxNames = 1024

// noteName counts an NVTX name, without its running number.
func (c *Cutter) noteName(t *thread, e *event) {
	if e.Kind == calls.RangeEnd {
		t.depth = max(t.depth-1, 0)
		return
	}
	name := unnumbered(e.Name)
	known, seen := c.names[name]
	if !seen {
		known.depth = t.depth
	}
	if name != "" && (seen || len(c.names) < maxNames || t.depth == 0 && len(c.names) < 2*maxNames) {
		c.names[name] = rangeName{min(known.depth, t.depth), known.count + 1}
	}
	if e.Kind == calls.RangeBegin {
		t.depth++
	}
}

// Names lists the NVTX names, without running numbers. Those that repeat come first, and of those the outermost.
func (c *Cutter) Names() []string {
	rare := func(name string) int { return int(max(fewestTurns-c.names[name].count, 0)) }
	return slices.SortedFunc(maps.Keys(c.names), func(a, b string) int {
		return cmp.Or(
			cmp.Compare(min(rare(a), 1), min(rare(b), 1)),
			cmp.Compare(c.names[a].depth, c.names[b].depth),
			cmp.Compare(c.names[a].count, c.names[b].count),
			cmp.Compare(a, b))
	})
}
