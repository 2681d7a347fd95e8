package top

import (
	"cmp"
	"fmt"

	"jetlag/internal/analysis/recent"
	"jetlag/internal/report/live"
	"jetlag/internal/report/wording"
	"jetlag/internal/sys/termtext"
)

// A look is how a state is shown. Present faults are in capitals, so that they stand out with no colour too.
type look struct {
	word       string
	mark, text ink
}

var looks = map[recent.State]look{
	recent.Silent:   {"SILENT", alarm, red},
	recent.Absent:   {"ABSENT", alarm, red},
	recent.Stale:    {"STALE", alarm, red},
	recent.Failing:  {"MISS", alarm, red},
	recent.InDoubt:  {"DOUBT", caution, yellow},
	recent.Missed:   {"missed", yellow, yellow},
	recent.Unknown:  {"?", yellow, yellow},
	recent.Idle:     {"idle", plain, plain},
	recent.Starting: {"start", plain, plain},
	recent.OK:       {"ok", green, green},
	recent.Unjudged: {"-", faint, faint},
	recent.Ended:    {"ended", faint, faint},
}

// lookOf has room for the states of a later version's agent.
func lookOf(state recent.State) look {
	return cmp.Or(looks[state], look{string(state), yellow, yellow})
}

const (
	stateWidth   = 7
	leastName    = 12
	usualName    = 21
	widestName   = 48
	gaugeWidth   = 18
	causeWidth   = 17
	historySteps = int(recent.Span / recent.SlotLength)
	minuteSteps  = 12
)

// A column of figures is left out of a screen that is narrower than it needs.
type column struct {
	title        string
	width, needs int
	cell         func(*recent.Row) line
}

var figureColumns = []column{
	{"Hz", 5, 56, rateCell},
	{"p99", 8, 0, p99Cell},
	{"budget", 8, 50, func(r *recent.Row) line { return inked(plain, live.Span(r.BudgetUS)) }},
	{"missed", 7, 0, func(r *recent.Row) line { return countCell(r, r.Minute.Misses) }},
	{"missing", 8, 0, func(r *recent.Row) line { return countCell(r, r.Minute.Missing) }},
}

func rateCell(r *recent.Row) line {
	switch {
	case r.State == recent.Silent:
		return inked(red, "0")
	case r.RateHz == nil:
		return nil
	case *r.RateHz >= 9999.5:
		return inked(plain, fmt.Sprintf("%.0fk", *r.RateHz/1000))
	case *r.RateHz >= 99.95:
		return inked(plain, fmt.Sprintf("%.0f", *r.RateHz))
	case *r.RateHz < 0.995:
		return inked(plain, fmt.Sprintf("%.2f", *r.RateHz))
	}
	return inked(plain, fmt.Sprintf("%.1f", *r.RateHz))
}

func p99Cell(r *recent.Row) line {
	switch {
	case r.P99US == nil:
		return nil
	case r.UsedShare() > 1:
		return inked(red, live.Span(*r.P99US))
	}
	return inked(bold, live.Span(*r.P99US))
}

// countCell shows a zero only where there were frames, and a budget to hold them to.
func countCell(r *recent.Row, count int64) line {
	switch {
	case count >= 100_000:
		return inked(red, fmt.Sprintf("%dk", count/1000))
	case count > 0:
		return inked(red, termtext.Count(count))
	case r.BudgetUS > 0 && r.P99US != nil:
		return inked(faint, "0")
	}
	return nil
}

// A table lays rows out for a canvas. A wide one has all of a row on one line. In a narrow one, a second line has its
// history and its gauge.
type table struct {
	canvas
	columns              []column
	name, history, cause int // widths; history is zero unless it is wide
}

func (c canvas) newTable(rows []recent.Row) table {
	t := table{canvas: c}
	room := c.width - stateWidth
	for _, col := range figureColumns {
		if c.width >= col.needs {
			t.columns = append(t.columns, col)
			room -= col.width
		}
	}
	longest := usualName
	for i := range rows {
		longest = min(max(longest, c.widthOf(t.title(&rows[i], widestName))+1), widestName)
	}
	switch {
	case room >= usualName+gaugeWidth+minuteSteps+causeWidth+4:
		room -= gaugeWidth + 2
		t.name = min(longest, room-minuteSteps-causeWidth-2)
		t.history = min(max((room-t.name-causeWidth)*2/3, minuteSteps), historySteps)
		t.history -= t.history % minuteSteps
		room -= t.history
	case room >= leastName+causeWidth:
		t.name = min(longest, room-causeWidth+2)
	default:
		t.name = max(room, 1)
	}
	t.cause = room - t.name - 1
	return t
}

func (t table) isWide() bool { return t.history > 0 }

func (t table) heading() line {
	l := inked(cyan, "state  name")
	const span = "last minute:"
	if room := stateWidth + t.name - t.widthOf(l); room > len(span) {
		l = join(l, t.right(inked(faint, span), room))
	}
	l = t.left(l, stateWidth+t.name)
	for _, col := range t.columns {
		l = join(l, t.right(inked(cyan, col.title), col.width))
	}
	if t.isWide() {
		history := inked(cyan, fmt.Sprintf("last %d min", t.history/minuteSteps))
		l = join(l, t.left(inked(cyan, "  p99 of budget"), gaugeWidth+2), t.right(history, t.history))
	}
	if t.cause > 0 {
		l = join(l, inked(cyan, " last cause"))
	}
	return l
}

// title marks a chain's name.
func (t table) title(r *recent.Row, width int) line {
	if r.IsChain {
		return line{{cyan, t.sign("»", ">")}, {bold, t.canvas.name(r.Name, width-1)}}
	}
	return inked(bold, t.canvas.name(r.Name, width))
}

func (t table) row(r *recent.Row) line {
	look := lookOf(r.State)
	l := join(t.left(inked(look.mark, look.word), stateWidth), t.left(t.title(r, t.name-1), t.name))
	for _, col := range t.columns {
		cell := col.cell(r)
		if t.widthOf(cell) == 0 {
			cell = inked(faint, "-")
		}
		l = join(l, spaces(1), t.right(cell, col.width-1))
	}
	if t.isWide() {
		l = join(l, spaces(1), t.left(t.budgetGauge(r), gaugeWidth+1), t.right(t.steps(r, t.history), t.history))
	}
	if t.cause > 0 {
		l = join(l, spaces(1), t.causeCell(r))
	}
	return l
}

func (t table) causeCell(r *recent.Row) line {
	i := faint
	if r.State.IsFault() {
		i = lookOf(r.State).text
	}
	switch {
	case r.EndedS != nil && r.State == recent.Absent:
		return inked(i, "its run ended")
	case r.QuietS > 0 && r.State != recent.Failing:
		return inked(i, "for "+wording.Age(r.QuietS))
	case r.State == recent.InDoubt && r.Doubt != nil:
		return inked(i, r.Doubt.ID)
	case r.EndedS != nil && r.State == recent.Ended:
		return inked(i, wording.Age(*r.EndedS)+" ago")
	case t.widthOf(inked(i, wording.LastCause(r))) <= t.cause:
		return inked(i, wording.LastCause(r))
	}
	return inked(i, r.Cause)
}

func (t table) budgetGauge(r *recent.Row) line {
	share := r.UsedShare()
	if share == 0 {
		return nil
	}
	const figureWidth = len(" 100%")
	figure := inked(plain, fmt.Sprintf("%.0f%%", 100*share))
	if share >= 10 {
		figure = inked(plain, fmt.Sprintf("%.0fx", share))
	}
	i := inkOf(share)
	if i == red && share <= 1 {
		i = yellow
	}
	return join(t.gauge(share, gaugeWidth-figureWidth, i), t.right(figure, figureWidth))
}

// steps draws the end of a row's history.
func (t table) steps(r *recent.Row, width int) (l line) {
	levels := []rune(t.sign("▁▂▃▄▅▆▇█", "_.-=+*#@"))
	calm := green
	if r.BudgetUS <= 0 {
		calm = faint
	}
	for _, step := range []recent.Step(r.History[max(len(r.History)-width, 0):]) {
		next := stroke{calm, " "}
		switch level := int(step) - '0'; {
		case step == recent.WithMiss, step == recent.WithMissing:
			next = stroke{red, string(step)}
		case level >= 0 && level < len(levels):
			next.text = string(levels[level])
		}
		if n := len(l); n > 0 && l[n-1].ink == next.ink {
			l[n-1].text += next.text
		} else {
			l = append(l, next)
		}
	}
	return l
}

// secondLine has what a narrow table has no columns for.
func (t table) secondLine(r *recent.Row) line {
	l := join(spaces(stateWidth), t.right(t.steps(r, t.name-1), t.name-1), spaces(4))
	l = join(l, t.left(t.budgetGauge(r), gaugeWidth), spaces(2))
	var note string
	if r.EndedS != nil && r.State != recent.Failing {
		note = "ended " + wording.Age(*r.EndedS) + " ago"
	} else if r.FaultAgoS != nil && !r.State.IsMute() {
		note = "last fault " + wording.Age(*r.FaultAgoS) + " ago"
	}
	return join(l, inked(faint, note))
}

// explanation says in words what a row's cells cannot. It is nil if they say all.
func (t table) explanation(r *recent.Row) line {
	var text string
	switch {
	case r.Doubt != nil:
		text = r.Doubt.Text
	case r.State.IsMute():
		text = "it " + wording.Quiet(r)
	case r.State == recent.Missed:
		text = "it " + wording.Faults(r.FiveMinutes, wording.UnitOf(r)) + " in the last 5 minutes"
	case r.State == recent.Unknown:
		text = "its run began before the agent, which has yet to be told its budget"
	case r.State == recent.Failing && r.EndedS != nil:
		text = "this was in a run that ended " + wording.Age(*r.EndedS) + " ago"
	case r.State == recent.Failing && r.Hop != "" && !t.isWide():
		text = wording.LastCause(r)
	default:
		return nil
	}
	return join(spaces(stateWidth), inked(lookOf(r.State).text, text))
}
