// Package metrics shows a fleet to Prometheus. The names are a contract, which docs/reference/monitoring.md lists.
package metrics

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"jetlag/internal/hub/fleet"
	"jetlag/internal/record"
	"jetlag/internal/report/metricnames"
	"jetlag/internal/sys/termtext"
)

// Boards choose their own names and labels, so these bound what they can cost Prometheus.
const (
	maxBoards = 10_000
	maxLabels = 16  // of each board, which is as many as jetlag lets it have
	maxText   = 256 // bytes in a label's value
)

func ofHub(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("jetlag_hub_"+name, help, nil, nil)
}

// The families that only a hub has.
var (
	withdrawn  = metricnames.New("missing_withdrawn_total", "Periods in missing_total that were not missing after all.")
	boardEnded = metricnames.New("board_ended", "1 if the board's last run and its agent ended in order, and 0 if not.")
)

var (
	connected       = ofHub("broker_connected", "1 if the hub reaches its broker, and 0 if not.")
	storing         = ofHub("storing", "1 if the hub takes batches, and 0 without its broker or with a full disk.")
	pending         = ofHub("pending_batches", "Batches that the broker has, and no hub has counted yet.")
	setAside        = ofHub("set_aside_batches_total", "Batches that were malformed or too large.")
	boardCount      = ofHub("boards", "Boards that the hub knows.")
	omittedBoards   = ofHub("omitted_boards", "Boards that have no metrics, because of the limits.")
	omittedLabels   = ofHub("omitted_labels", "Boards' labels that have no metric, because of the limits.")
	omittedSubjects = ofHub("omitted_pipelines", "Pipelines and chains that have no metrics, because of the limits.")
)

// Handler reads the fleet at each scrape.
func Handler(f fleet.Fleet) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		collector{f})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

// A collector describes nothing in advance, since only twins have the label twin.
type collector struct{ fleet fleet.Fleet }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) { scrape(out).fleet(c.fleet) }

type scrape chan<- prometheus.Metric

func (s scrape) gauge(d *prometheus.Desc, value float64) {
	s <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value)
}

func (s scrape) counter(d *prometheus.Desc, value float64) {
	s <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, value)
}

func (s scrape) fleet(f fleet.Fleet) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	health := f.Health(ctx)
	s.gauge(connected, metricnames.Truth(health.Connected))
	s.gauge(storing, metricnames.Truth(health.Connected && health.Trouble == ""))
	s.counter(setAside, float64(health.SetAside))
	if health.Connected {
		s.gauge(pending, float64(health.Pending))
	}
	all := f.Boards()
	byName := map[string]map[string]*fleet.Board{}
	for i, b := range all {
		if byName[b.Name] == nil {
			byName[b.Name] = map[string]*fleet.Board{}
		}
		byName[b.Name][b.Twin] = &all[i]
	}
	names := bounded(byName, maxBoards)
	families := families{}
	subjects := selection{now: time.Now()}
	shown := 0
	leftOut := 0
	for _, name := range slices.Sorted(maps.Keys(names)) {
		twins := bounded(names[name], maxBoards-shown)
		for _, twin := range slices.Sorted(maps.Keys(twins)) {
			shown++
			b := twins[twin]
			own := series{scrape: s, families: families, name: name, twin: twin}
			leftOut += own.board(b)
			subjects.offer(own, b, f.History().Counters(b.ID()))
		}
	}
	s.gauge(omittedSubjects, float64(subjects.write()))
	s.gauge(boardCount, float64(len(all)))
	s.gauge(omittedBoards, float64(len(all)-shown))
	s.gauge(omittedLabels, float64(leftOut))
}

// families holds the descriptions that a scrape has made.
type families map[familyKey]*prometheus.Desc

type familyKey struct {
	name    string
	ofTwins bool
}

// series writes the metrics of one board.
type series struct {
	scrape
	families
	name, twin string
}

func (s series) add(f metricnames.Family, kind prometheus.ValueType, value float64, labels ...string) {
	desc, labels := s.describe(f, labels...)
	s.scrape <- prometheus.MustNewConstMetric(desc, kind, value, labels...)
}

// describe adds the board's own labels to the values of a family's others.
func (s series) describe(f metricnames.Family, labels ...string) (*prometheus.Desc, []string) {
	key := familyKey{name: f.Name, ofTwins: s.twin != ""}
	labels = append([]string{s.name}, labels...)
	if key.ofTwins {
		f.Labels = append(slices.Clip(f.Labels), "twin")
		labels = append(labels, s.twin)
	}
	if s.families[key] == nil {
		s.families[key] = prometheus.NewDesc(f.Name, f.Help, f.Labels, nil)
	}
	return s.families[key], labels
}

// board returns how many of the board's labels it has left out.
func (s series) board(b *fleet.Board) (leftOut int) {
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	s.add(metricnames.Frames, counter, float64(b.Frames))
	s.add(metricnames.Misses, counter, float64(b.Misses))
	s.add(metricnames.Missing, counter, float64(b.Missing+b.Withdrawn))
	s.add(withdrawn, counter, float64(b.Withdrawn))
	profile := b.Setting().Profile
	s.add(metricnames.BoardInfo, gauge, 1, labelValue(b.Model), labelValue(b.JetPack), labelValue(profile))
	if !b.LastContact.IsZero() {
		s.add(metricnames.LastContact, gauge, float64(b.LastContact.UnixMilli())/1e3)
	}
	if b.Celsius != nil {
		s.add(metricnames.Temperature, gauge, *b.Celsius)
	}
	s.add(boardEnded, gauge, metricnames.Truth(b.Ended))
	if b.Latest != nil || b.Recent != nil {
		s.add(metricnames.InDoubt, gauge, metricnames.Truth(b.Doubt() != ""))
	}
	if r := b.Latest; r != nil {
		s.add(metricnames.Ended, gauge, metricnames.Truth(r.Ended))
		if r.P99US != nil {
			s.add(metricnames.P99, gauge, *r.P99US/1e6)
		}
		if r.BudgetUS > 0 {
			s.add(metricnames.Budget, gauge, r.BudgetUS/1e6)
		}
		s.chains(r.Chains)
	}
	labels := bounded(b.Labels, maxLabels)
	for label, value := range labels {
		s.add(metricnames.LabelInfo, gauge, 1, label, labelValue(value))
	}
	return len(b.Labels) - len(labels)
}

func (s series) chains(all []record.ChainStanding) {
	for name, c := range bounded(metricnames.WithBudgets(all), record.MaxChainStandings) {
		for _, f := range metricnames.OfChains {
			kind := prometheus.GaugeValue
			if f.IsCounter() {
				kind = prometheus.CounterValue
			}
			if value := f.Value(c); value != nil {
				s.add(f.Family, kind, *value, name)
			}
		}
	}
}

// bounded keeps the first entries by name, so that each scrape has the same. Of two names
// that are spelt alike as labels it keeps one, since a repeated series would fail the scrape.
func bounded[T any](all map[string]T, limit int) map[string]T {
	kept := map[string]T{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		label := labelValue(name)
		if _, taken := kept[label]; !taken && len(kept) < limit {
			kept[label] = all[name]
		}
	}
	return kept
}

// labelValue spells out a text that is not UTF-8 or not printable, and cuts a long one.
func labelValue(text string) string {
	if !utf8.ValidString(text) {
		text = strconv.Quote(text)
	}
	text = termtext.Line(text)
	return strings.ToValidUTF8(text[:min(len(text), maxText)], "")
}
