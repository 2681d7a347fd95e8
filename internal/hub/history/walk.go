package history

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/record"
)

// A piece is a cell or a climate, with all that is known of it by now. It is valid during its visit, except that its
// setting, terms and cell last for as long as its board is locked.
type piece struct {
	board    fleet.ID
	run      *run
	setting  *fleet.Setting
	from, to int64 // in seconds since 1970
	fraction int   // the nanoseconds that its run's origin has beyond its second

	climate *Climate // If this is set, the rest is not.

	*terms
	cell                      *Cell
	misses, missing, unserved int64   // An unserved frame is a frame and a miss, and has no latency.
	received                  float64 // the share of its page's batches
}

// began is in nanoseconds since 1970.
func (p *piece) began() int64 { return p.from*1e9 + int64(p.fraction) }

// isEmpty reports whether it has nothing but causes.
func (p *piece) isEmpty() bool { return p.cell.frames+p.missing+p.unserved == 0 }

// definition is that of a watched program's frames, and 0 where that is not known or there is no program.
func (r *run) definition() int { return cmp.Or(r.Manifest, &Manifest{}).Definition }

// A scope is what a walk visits. It skips the rest early, since most of its time goes into fetching from memory.
type scope struct {
	fleet.Selection
	only      fleet.Subject // or, with no name, all
	noClimate bool
}

// walk visits the pieces of a scope, board by board. After each board's it calls done, if that is not nil.
func (k *Book) walk(within scope, visit func(*piece), done func()) {
	k.each(within.Board.Name, func(b *board) {
		b.walk(within, visit)
		if done != nil {
			done()
		}
	})
}

func (b *board) twinOf(r *run) string {
	if r.Manifest == nil {
		return ""
	}
	return b.book.twinOf(b.name, r.about())
}

func (b *board) walk(within scope, visit func(*piece)) {
	b.eachWalker(within, func(w *walker) {
		w.visit = visit
		w.walk()
	})
}

// eachWalker gives one for each of the board's runs that reach into a scope.
func (b *board) eachWalker(within scope, use func(*walker)) {
	began := b.boots()
	agents := b.agents()
	for _, r := range b.runs {
		id := fleet.ID{Name: b.name, Twin: b.twinOf(r)}
		if r.isApart() || within.Board.Name != "" && id != within.Board {
			continue
		}
		w := walker{run: r, board: id, origin: began.originOf(r), since: within.Since.Unix()}
		w.within = &within
		if w.origin.Unix()+int64(r.Clock.Reached) < w.since {
			continue
		}
		if about := r.about(); about != nil && about.Boot != "" {
			w.agents = agents[about.Boot]
		}
		use(&w)
	}
}

// agents returns the agent's own runs in each boot, in order of time.
func (b *board) agents() map[string][]*run {
	byBoot := map[string][]*run{}
	for _, r := range b.runs {
		if about := r.about(); about != nil && record.KindOfCommand(about.Command) == record.AgentRun {
			byBoot[about.Boot] = append(byBoot[about.Boot], r)
		}
	}
	for _, runs := range byBoot {
		slices.SortFunc(runs, func(x, y *run) int { return cmp.Compare(x.Manifest.OriginUS, y.Manifest.OriginUS) })
	}
	return byBoot
}

// A walker makes the pieces of one run.
type walker struct {
	run    *run
	board  fleet.ID
	origin time.Time
	since  int64
	visit  func(*piece)
	within *scope
	agents []*run
	// setting is the run's, over that of the agent.
	setting *fleet.Setting
	agent   *run
	piece   piece
}

func (w *walker) walk() {
	// Looking each cell's subject up in the map would cost more than all the rest of its visit.
	var subjects [record.MaxChains + 1 + record.MaxSeries]*Subject
	for id, s := range w.run.Subjects {
		named := w.run.termsOf(id).Subject
		if !s.Part && (w.within.only.Name == "" || named == w.within.only) {
			subjects[id+record.MaxChains] = s
		}
	}
	for _, p := range w.run.pages {
		for i := range p.Cells {
			if s := subjects[p.Cells[i].Subject+record.MaxChains]; s != nil {
				w.visitCell(s, &p.Cells[i], p.Seen.share(), 0)
			}
		}
		for i := range p.Climates {
			if c := &p.Climates[i]; !w.within.noClimate && w.begin(c.Interval) {
				w.piece.climate = c
				w.visit(&w.piece)
			}
		}
	}
	end := w.run.Clock.Reached
	for id, s := range w.run.Subjects {
		if missing, unserved := w.run.ending(id); missing+unserved > 0 && subjects[id+record.MaxChains] != nil {
			w.visitCell(s, &Cell{Subject: id, Interval: Interval{end, end}, Missing: missing}, 1, unserved)
		}
	}
}

// begin starts a piece, and reports whether it is selected.
func (w *walker) begin(i Interval) bool {
	if w.origin.Unix()+int64(i.To) < w.since {
		return false
	}
	if agent := w.agentDuring(i); w.setting == nil || agent != w.agent {
		w.agent = agent
		w.setting = new(setting(w.run.about()))
		if agent != nil {
			*w.setting = w.setting.Over(setting(agent.about()))
		}
	}
	w.piece = piece{board: w.board, run: w.run, setting: w.setting, fraction: w.origin.Nanosecond()}
	w.piece.from = w.origin.Unix() + int64(i.From)
	w.piece.to = w.origin.Unix() + int64(i.To)
	return true
}

// agentDuring returns the last agent that began before an interval did, or else the first that began within it.
func (w *walker) agentDuring(i Interval) (agent *run) {
	for _, each := range w.agents {
		began := (each.Manifest.OriginUS - w.run.Manifest.OriginUS) / 1e6
		isEarlier := each.Manifest.OriginUS <= w.run.Manifest.OriginUS+int64(i.From)*1e6
		if isEarlier || agent == nil && began < int64(i.To) {
			agent = each
		}
	}
	return agent
}

func (w *walker) visitCell(s *Subject, c *Cell, received float64, unserved int64) {
	if !w.begin(c.Interval) {
		return
	}
	p := &w.piece
	p.terms = &s.known
	p.cell = c
	p.received = received
	p.unserved = unserved
	p.misses = c.Misses + unserved
	p.missing = c.Missing
	if c.Seldom != nil {
		p.misses += over(c.Unjudged, p.budgetUS)
		if c.RevocableSeq > s.WithdrawnSeq {
			p.missing += c.Revocable
		}
	}
	if !p.countsMissing {
		p.missing = 0
	}
	w.visit(p)
}

// over counts the packed latencies that are over a budget, if there is one.
func over(packed []byte, budgetUS float64) int64 {
	if len(packed) == 0 || budgetUS <= 0 {
		return 0
	}
	h := unpack(packed)
	return h.Count() - h.AtMost(time.Duration(min(budgetUS, 1e15)*1e3))
}
