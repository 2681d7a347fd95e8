package causes

import (
	"cmp"
	"slices"
	"time"

	"jetlag/internal/record"
)

const mostIncidents = 1000

// worstIncidents keeps the incidents with the slowest frames.
type worstIncidents struct {
	list        []unnamedIncident // in no order, and up to twice as many as are wanted
	thresholdUS float64           // the latency that an incident must pass to be among them
}

// An unnamedIncident lacks all that depends on the names of series, since those may still change.
type unnamedIncident struct {
	Incident
	account account
	blame   blame // Only a chain's has one.
}

func (w *worstIncidents) add(c *clues, cause *rule, charged cost, peak time.Duration) {
	latency := max(c.Latency(), c.own)
	peak = max(peak, latency)
	if !w.admits(peak) {
		return
	}
	incident := Incident{
		SeriesID:  c.Series,
		Frame:     c.Index,
		Idle:      c.Idle,
		Due:       c.Due.Seconds(),
		Misses:    charged.misses,
		Missing:   charged.missing,
		LatencyUS: record.Microseconds(latency),
		QueuedUS:  record.Microseconds(c.From - c.Due),
		PeakUS:    record.Microseconds(peak),
		Grew:      c.grew.String(),
		Cause:     cause.cause,
	}
	for i, took := range c.stages {
		if took < 0 {
			continue
		}
		incident.Stages = append(incident.Stages, Stage{
			Name:     record.Stages[i].String(),
			US:       record.Microseconds(took),
			NormalUS: record.Microseconds(max(c.normal.stages[i], 0)),
		})
	}
	w.keep(unnamedIncident{Incident: incident, account: cause.account(c)})
}

// admits reports whether an incident whose slowest frame took so long may be among the worst.
func (w *worstIncidents) admits(peak time.Duration) bool {
	return record.Microseconds(peak) > w.thresholdUS
}

func (w *worstIncidents) keep(i unnamedIncident) {
	w.list = append(w.list, i)
	if len(w.list) >= 2*mostIncidents {
		w.trim()
		w.thresholdUS = w.list[len(w.list)-1].PeakUS
	}
}

// trim sorts the incidents, worst first, and drops those that are not wanted.
func (w *worstIncidents) trim() {
	slices.SortStableFunc(w.list, func(a, b unnamedIncident) int { return cmp.Compare(b.PeakUS, a.PeakUS) })
	w.list = w.list[:min(len(w.list), mostIncidents)]
}

// withdrawMissing forgets a series' periods with no frame.
func (w *worstIncidents) withdrawMissing(id int) {
	w.list = slices.DeleteFunc(w.list, func(i unnamedIncident) bool { return i.SeriesID == id && i.Misses == 0 })
	for i := range w.list {
		if w.list[i].SeriesID == id {
			w.list[i].Missing = 0
		}
	}
	w.thresholdUS = 0
}

func (w *worstIncidents) clone() *worstIncidents {
	return &worstIncidents{list: slices.Clone(w.list), thresholdUS: w.thresholdUS}
}

// named returns the incidents of the wanted series.
func (w *worstIncidents) named(wanted func(id int) bool, nameOf func(id int) string) []Incident {
	var list []Incident
	for _, i := range w.list {
		if wanted(i.SeriesID) {
			i.Series = nameOf(i.SeriesID)
			i.Evidence, i.Detail = i.account.tell(nameOf)
			list = append(list, i.Incident)
		}
	}
	return list
}
